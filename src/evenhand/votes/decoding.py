"""From a file's bytes to blocks of UTF-8 lines, which can be read one at a time."""

import codecs
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO
lazy import gzip
lazy import zlib

import numpy as np
lazy from charset_normalizer import from_bytes

from evenhand.errors import EvenhandError
from evenhand.votes.limits import GZIP_ALLOWANCE, GZIP_RATIO
from evenhand.votes.sheet import PIECE_ROWS, unreadable

Opener = Callable[[], BinaryIO]

_CHUNK = 1 << 20
_LARGEST_BLOCK = 1 << 26
# Short files fit many legacy code pages equally well, so only the commonest is ever assumed.
_ASSUMABLE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Block:
    """Whole lines, which do not end within quotes. A text's first block is a small one."""

    open: Opener
    start: int
    size: int
    line: int  # the number of its first line

    def read(self) -> bytes:
        """Without a byte-order mark, and with plain line ends."""
        with self.open() as file:
            file.seek(self.start)
            data = file.read(self.size).removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def unpacked(name: str, packed: Opener) -> Opener:
    out = io.BytesIO()
    try:
        with packed() as file, gzip.open(file) as stream:
            while chunk := stream.read(_CHUNK):
                if out.tell() + out.write(chunk) > max(GZIP_ALLOWANCE, GZIP_RATIO * file.tell()):
                    raise EvenhandError(
                        f"{name} unpacks to over {GZIP_RATIO} times its size, which is the limit. "
                        "If it is sound, unpack it first."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from error
    return partial(io.BytesIO, out.getvalue())


def blocks_of(name: str, opener: Opener, encoding: str | None) -> tuple[list[Block], list[str]]:
    """The text, and what was assumed. UTF-8 is the default, and is left where it is."""
    if encoding is None and (blocks := _utf8_blocks(name, opener)):
        return blocks, []
    with opener() as file:
        data = file.read()
    assumptions = []
    if encoding is None:
        match = from_bytes(data, cp_isolation=_ASSUMABLE, threshold=0.5).best()
        if match is None:
            raise _not_text(name)
        encoding = match.encoding
        assumptions.append(f"{name} was read as {encoding}; --encoding names another encoding.")
    try:
        data = data.decode(encoding).encode()
    except LookupError:
        raise EvenhandError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise EvenhandError(f"{name} is not {encoding} text. Try another --encoding.") from error
    if blocks := _utf8_blocks(name, partial(io.BytesIO, data)):
        return blocks, assumptions
    raise _not_text(name)


def _not_text(name: str) -> EvenhandError:
    return EvenhandError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252. "
        "If it is a text file, name its encoding with --encoding."
    )


def _utf8_blocks(name: str, opener: Opener) -> list[Block]:
    """At least one block, or none if the text is not UTF-8."""
    blocks: list[Block] = []
    start = lines = quotes = 0
    line = 1
    with opener() as file:
        while chunk := file.read(_CHUNK) + file.readline():
            try:
                if not chunk.isascii():
                    chunk.decode()
            except UnicodeDecodeError:
                return []
            if (nul := chunk.find(0)) >= 0:
                if not blocks and nul < 2:  # as in UTF-16
                    return []
                raise EvenhandError(
                    f"{name} line {line + lines + line_ends(chunk[:nul])} holds a NUL byte: "
                    "the file is damaged, or is not text. Remove it, or add --encoding."
                )
            lines += line_ends(chunk)
            quotes += _count(chunk, b'"')
            size = file.tell() - start
            if quotes % 2 == 0 and (not blocks or lines >= PIECE_ROWS or size >= _LARGEST_BLOCK):
                blocks.append(Block(opener, start, size, line))
                start, line, lines = start + size, line + lines, 0
        if file.tell() > start or not blocks:
            blocks.append(Block(opener, start, file.tell() - start, line))
    return blocks


def line_ends(data: bytes) -> int:
    ends = _count(data, b"\n")
    if b"\r" in data:
        codes = np.frombuffer(data, np.uint8)
        ends += int(np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10))) + (data[-1] == 13)
    return ends


def _count(data: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0])) if byte in data else 0
