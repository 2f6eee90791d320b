"""The container of a saved model: a ZIP file of JSON, NumPy arrays and Parquet tables."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Archive:
    """Members by name. Each is read to its end, which is when its checksum is compared."""

    file: zipfile.ZipFile

    def revision(self) -> int:
        """Tells this file's content from another's, within one process."""
        return hash(tuple((member.CRC, member.file_size) for member in self.file.infolist()))

    def _new(self, name: str) -> IO[bytes]:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        return self.file.open(zipfile.ZipInfo(name), "w", force_zip64=True)

    def put_json(self, name: str, value: Any) -> None:
        with self._new(f"{name}.json") as member:
            member.write(json.dumps(value).encode())

    def json(self, name: str) -> Any:
        return json.loads(self.file.read(f"{name}.json"))

    def put_array(self, name: str, values: NDArray[Any]) -> None:
        with self._new(f"{name}.npy") as member:
            np.lib.format.write_array(member, values, allow_pickle=False)

    def array(self, name: str) -> NDArray[Any]:
        with self.file.open(f"{name}.npy") as member:
            values: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):
                raise ValueError(f"{name} is longer than its header says")
        return values

    def put_table(self, name: str, table: pl.DataFrame) -> None:
        packed = io.BytesIO()
        table.write_parquet(packed, statistics=False)
        with self._new(f"{name}.parquet") as member:
            member.write(packed.getbuffer())

    def table(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.file.read(f"{name}.parquet")).rechunk()
