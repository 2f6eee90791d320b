"""Database URLs: what they point at, and how to show one without its password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

SQLITE_MARK = b"SQLite format 3\x00"

_SCHEME = re.compile(r"(sqlite|postgres(?:ql)?)(?:\+\w+)?://", re.IGNORECASE)
_SECRET_SETTING = re.compile(r"(\w*password\s*=\s*)(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # without the table
    table: str | None  # named after a #
    file: Path | None  # of a SQLite database


def is_database(place: object) -> bool:
    return isinstance(place, str) and _SCHEME.match(place) is not None


def parse(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    is_sqlite = scheme.lower().startswith("sqlite")
    before, mark, table = rest.rpartition("#")
    # A # before the host, or after password=, may be part of a password.
    if mark and (is_sqlite or not ("@" in table or re.search("password=[^&]*$", before))):
        rest = before
    else:
        table = ""
    if is_sqlite:
        file = Path(unquote(rest.removeprefix("/")))
        return Address(f"sqlite://{rest}", unquote(table) or None, file)
    return Address(f"postgresql://{rest}", unquote(table) or None, None)


def shown(url: str) -> str:
    """The address without anything that is, or in a mistyped one may be, a password."""
    if url.lower().startswith("sqlite"):
        return url
    url = _SECRET_SETTING.sub(r"\1***", url) if _setting_comes_first(url) else url
    url = re.sub(r"^(\w[\w+]*:/+[^:/]*):.*@", r"\1@", url, flags=re.DOTALL)
    return _SECRET_SETTING.sub(r"\1***", url)


def _setting_comes_first(url: str) -> bool:
    found = _SECRET_SETTING.search(url)
    return found is not None and re.search(r"[?& ]$", url[: found.start()]) is not None
