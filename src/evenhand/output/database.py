"""A table written to a database in one transaction, so that readers see the old or the new.

A table of ours with the same columns is emptied and refilled, which keeps its indexes, grants
and views. Ours are known by a comment.
"""

from collections.abc import Iterator

import polars as pl
import polars.selectors as cs

from evenhand.errors import EvenhandError
from evenhand.output.formats import flattened
from evenhand.output.options import WriteOptions
from evenhand.votes import addresses
from evenhand.votes.addresses import Address
from evenhand.votes.database import (
    WRITTEN_BY_EVENHAND,
    identifier,
    postgres_connection,
    postgres_name,
    sqlite_connection,
)


def write_database(frame: pl.DataFrame, url: str, name: str, options: WriteOptions) -> None:
    address = addresses.parse(url)
    frame = flattened(frame).with_columns(cs.float().fill_nan(None), cs.temporal().cast(pl.String))
    (_to_sqlite if address.file else _to_postgres)(frame, address, address.table or name, options)


def _type_of(kind: pl.DataType) -> str:
    if kind.is_integer():
        return "bigint"
    return "double precision" if kind.is_float() else "boolean" if kind == pl.Boolean else "text"


def _columns(frame: pl.DataFrame) -> list[tuple[str, str]]:
    return [(name, _type_of(kind)) for name, kind in frame.schema.items()]


def _definition(frame: pl.DataFrame) -> str:
    return ", ".join(f"{identifier(name)} {kind}" for name, kind in _columns(frame))


def _slices(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(50_000)


def _check_ours(is_ours: bool, address: Address, table: str, options: WriteOptions) -> None:
    if not is_ours and not options.replace_table:
        raise EvenhandError(
            f"{addresses.shown(address.url)} has a table {table!r} that evenhand did not make. "
            "End the URL in #NAME to write another, or add --replace-table."
        )


def _to_sqlite(frame: pl.DataFrame, address: Address, table: str, options: WriteOptions) -> None:
    name = identifier(table)
    create = f"CREATE TABLE {name} (/* {WRITTEN_BY_EVENHAND} */ {_definition(frame)})"
    with sqlite_connection(address, "rwc") as connection:
        connection.execute("BEGIN IMMEDIATE")
        found = connection.execute(
            "SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", [table]
        ).fetchone()
        if found and found[0] == create:
            connection.execute(f"DELETE FROM {name}")
        else:
            if found:
                _check_ours(WRITTEN_BY_EVENHAND in (found[0] or ""), address, table, options)
                connection.execute(f"DROP TABLE {name}")
            connection.execute(create)
        marks = ", ".join("?" * frame.width)
        for rows in _slices(frame):
            cells = zip(*(column.to_list() for column in rows), strict=True)
            connection.executemany(f"INSERT INTO {name} VALUES ({marks})", cells)
        connection.execute("COMMIT")


def _to_postgres(frame: pl.DataFrame, address: Address, table: str, options: WriteOptions) -> None:
    name = postgres_name(table)
    with postgres_connection(address) as connection:
        # Two runs at once would each delete the old rows and keep their own.
        connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [WRITTEN_BY_EVENHAND])
        found = connection.execute(
            "SELECT oid, obj_description(oid, 'pg_class') FROM pg_class "
            "WHERE oid = to_regclass(%s)",
            [name],
        ).fetchone()
        steps = [
            f"CREATE TABLE {name} ({_definition(frame)})",
            f"COMMENT ON TABLE {name} IS '{WRITTEN_BY_EVENHAND}'",
        ]
        if found:
            is_ours = found[1] == WRITTEN_BY_EVENHAND
            _check_ours(is_ours, address, table, options)
            columns = connection.execute(
                "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute "
                "WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                [found[0]],
            ).fetchall()
            # Not TRUNCATE, after which a reader in mid-transaction would see no rows at all.
            is_alike = is_ours and columns == _columns(frame)
            steps = [f"DELETE FROM {name}"] if is_alike else [f"DROP TABLE {name}", *steps]
        for step in steps:
            connection.execute(step.encode())
        with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)".encode()) as copy:
            for rows in _slices(frame):
                copy.write(rows.write_csv(include_header=False, quote_style="non_numeric"))
