"""Connections to SQLite and PostgreSQL, and votes read from them."""

import io
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import unquote

import polars as pl
lazy from psycopg import Connection

from evenhand.errors import EvenhandError
from evenhand.votes import addresses
from evenhand.votes.addresses import Address
from evenhand.votes.header import distinct
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import Sheet, listed, sheet_of

WRITTEN_BY_EVENHAND = "Written by evenhand, which replaces it on each run"

_BATCH = 20_000
_WAIT_SECONDS = 30
_POSTGRES_INTEGERS, _POSTGRES_BOOLEAN = (20, 21, 23), 16


def identifier(*parts: str) -> str:
    """A quoted name, which can be nothing but a name."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def postgres_name(table: str) -> str:
    """A table, or schema.table."""
    parts = table.split(".", 1)
    if any(len(part.encode()) > 63 or not part for part in parts):  # it would be cut silently
        raise EvenhandError(f"A PostgreSQL name has 1 to 63 bytes, unlike {table!r}.")
    return identifier(*parts)


@contextmanager
def sqlite_connection(address: Address, mode: str) -> Iterator[sqlite3.Connection]:
    """`mode` is ro or rwc. Whatever is not committed is rolled back."""
    assert address.file is not None
    uri = f"{address.file.absolute().as_uri()}?mode={mode}"
    try:
        connection = sqlite3.connect(uri, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(connection):
            yield connection
    except sqlite3.Error as error:
        raise EvenhandError(f"{address.url}: {error}.") from error


@contextmanager
def postgres_connection(address: Address) -> Iterator[Connection[Any]]:
    """One transaction, committed if the block succeeds. No error repeats the password."""
    try:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise EvenhandError('PostgreSQL needs: pip install "evenhand[postgres]"') from None
    shown = addresses.shown(address.url)
    try:
        settings: dict[str, Any] = conninfo_to_dict(address.url)
    except psycopg.Error, UnicodeError:
        settings = {}
    # With a bare @ or / in the password, the driver takes part of it for the host, and prints it.
    place = address.url.removeprefix("postgresql://").partition("?")[0]
    is_garbled = re.search(r"[@/].*@", place) or not re.fullmatch(
        r"[\d,]*", settings.get("port", "")
    )
    if is_garbled or (not settings and address.url != "postgresql://"):
        raise EvenhandError(
            f"Cannot make out the URL {shown}. In a password, write @ as %40, / as %2F, "
            "? as %3F and % as %25, or set PGPASSWORD instead."
        )
    settings = {"connect_timeout": _WAIT_SECONDS, "client_encoding": "utf8", **settings}
    try:
        with psycopg.connect(**settings) as connection:
            yield connection
    except psycopg.Error as error:
        reason = " ".join((error.diag.message_primary or str(error)).split())
        if password := settings.get("password"):
            reason = re.sub(rf"(?<!\w){re.escape(unquote(password))}(?!\w)", "***", reason)
        raise EvenhandError(f"{shown}: {reason}.") from None


def read_database(url: str, options: ReadOptions) -> Sheet:
    address = addresses.parse(url)
    table = address.table or options.table
    if table and options.query:
        raise EvenhandError("Give either a table or --query, not both.")
    query = options.query and options.query.strip().rstrip(";")
    frame, table = (_from_sqlite if address.file else _from_postgres)(address, table, query)
    return sheet_of(f"{addresses.shown(address.url)} ({table or 'a query'})", frame)


def _only_table(address: Address, found: list[Any]) -> str:
    """From each table's name, and whether evenhand wrote it. Those it wrote come second."""
    tables: list[str] = [name for name, is_ours in found if not is_ours] or [n for n, _ in found]
    if len(tables) != 1:
        holds = f"has the tables {listed(tables)}" if tables else "has no table"
        raise EvenhandError(f"{addresses.shown(address.url)} {holds}. Add --table or --query.")
    return tables[0]


def _from_sqlite(
    address: Address, table: str | None, query: str | None
) -> tuple[pl.DataFrame, str | None]:
    with sqlite_connection(address, "ro") as connection:
        connection.execute("PRAGMA query_only = ON")
        if not query:
            tables = connection.execute(
                "SELECT name, instr(sql, ?) FROM sqlite_master WHERE type IN ('table', 'view') "
                "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name",
                [WRITTEN_BY_EVENHAND],
            ).fetchall()
            table = table or _only_table(address, tables)
            query = f"SELECT * FROM {identifier(table)}"
        cursor = connection.execute(f"SELECT * FROM ({query}\n)")
        names = distinct([described[0] for described in cursor.description])
        batches = [pl.DataFrame(schema=dict.fromkeys(names, pl.Null))]
        while rows := cursor.fetchmany(_BATCH):
            columns = [_sqlite_column(n, [row[k] for row in rows]) for k, n in enumerate(names)]
            batches.append(pl.DataFrame(columns))
    return pl.concat(batches, how="vertical_relaxed"), table


def _sqlite_column(name: str, cells: Sequence[Any]) -> pl.Series:
    """SQLite lets one column hold values of several types."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1 or bytes in kinds:
        cells = [c.hex() if isinstance(c, bytes) else None if c is None else str(c) for c in cells]
    return pl.Series(name, cells)


def _from_postgres(
    address: Address, table: str | None, query: str | None
) -> tuple[pl.DataFrame, str | None]:
    with postgres_connection(address) as connection:
        connection.read_only = True
        connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC")
        if not query:
            tables = connection.execute(
                "SELECT relname, obj_description(oid, 'pg_class') = %s FROM pg_class "
                "WHERE relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition "
                "AND relnamespace = current_schema()::regnamespace ORDER BY 1",
                [WRITTEN_BY_EVENHAND],
            ).fetchall()
            table = table or _only_table(address, tables)
            query = f"SELECT * FROM {postgres_name(table)}"
        # A prepared statement cannot hold a second one, which might end the read-only transaction.
        probe = f"SELECT * FROM ({query}\n) AS votes LIMIT 0"
        described = connection.execute(probe.encode(), prepare=True).description or []
        text = io.BytesIO()
        with connection.cursor().copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv)".encode()) as copy:
            text.writelines(copy)
    names = distinct([column.name for column in described])
    kinds = dict(zip(names, (column.type_code for column in described), strict=True))
    schema = {n: pl.Int64 if kind in _POSTGRES_INTEGERS else pl.String for n, kind in kinds.items()}
    if not text.tell():
        return pl.DataFrame(schema=schema), table
    frame = pl.read_csv(text.getvalue(), has_header=False, schema=schema)
    truths = [name for name, kind in kinds.items() if kind == _POSTGRES_BOOLEAN]
    return frame.with_columns([frame[name] == "t" for name in truths]), table
