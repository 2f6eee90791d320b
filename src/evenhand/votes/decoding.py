"""From a file's bytes to UTF-8."""

import codecs
import io

from evenhand.errors import EvenhandError
from evenhand.votes.limits import GZIP_ALLOWANCE, GZIP_RATIO
from evenhand.votes.sheet import unreadable

_BLOCK = 1 << 22
# Short files fit many legacy code pages equally well, so only the commonest is ever assumed.
_ASSUMABLE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def unpacked(name: str, data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    import gzip
    import zlib

    most = max(GZIP_ALLOWANCE, GZIP_RATIO * len(data))
    out = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while block := stream.read(_BLOCK):
                if out.tell() + out.write(block) > most:
                    raise EvenhandError(
                        f"{name} unpacks to over {GZIP_RATIO} times its size, which is the limit. "
                        "If it is sound, unpack it first."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from error
    return out.getvalue()


def as_utf8(name: str, data: bytes, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The text without a byte-order mark and with plain line ends, and what was assumed."""
    assumptions: tuple[str, ...] = ()
    if encoding is None and not _is_utf8(data):
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=_ASSUMABLE, threshold=0.5).best()
        if match is None:
            raise EvenhandError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252. "
                "If it is a text file, name its encoding with --encoding."
            )
        encoding = match.encoding
        assumptions = (f"{name} was read as {encoding}; --encoding names another encoding.",)
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except LookupError:
            raise EvenhandError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1252.") from None
        except UnicodeError as error:
            raise unreadable(name, error) from error
    if b"\x00" in data:
        raise EvenhandError(f"{name} holds NUL bytes: it is damaged, or is not a text file.")
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data, assumptions


def _is_utf8(data: bytes) -> bool:
    """Checked in blocks, since a large log would not fit in memory twice."""
    if b"\x00" in data[:4096]:
        return False
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _BLOCK):
            decoder.decode(data[start : start + _BLOCK], final=start + _BLOCK >= len(data))
    except UnicodeDecodeError:
        return False
    return True
