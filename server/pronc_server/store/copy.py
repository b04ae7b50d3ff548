"""Copies a store, such as a SQLite file into PostgreSQL."""

from contextlib import ExitStack, closing
from pathlib import Path

from pronc_server.store import schema
from pronc_server.store.database import Database
from pronc_server.store.records import StoreError
from pronc_server.store.sqlite import SQLite, reserve
from pronc_server.store.store import connector

PAGE_ROWS = {"snapshots": 1, "restore_points": 4, "history": 64}


def copy_store(path: Path, location: str) -> list[str]:
    """Copy every session of an idle SQLite store, all or none. Return their names."""
    if not path.is_file():
        raise StoreError(f"there is no store at {path}")
    with ExitStack() as stack:
        stack.enter_context(closing(reserve(path)))
        source = stack.enter_context(closing(SQLite(path)))
        target = stack.enter_context(closing(connector(location)()))
        schema.prepare(source)
        schema.prepare(target)
        sessions = source.execute("SELECT id, name, epoch, status, config FROM sessions")
        with target.transaction(durable=True):
            for key, name, *values in sessions:
                created = target.execute(
                    "INSERT INTO sessions (name, epoch, status, config) VALUES (?, ?, ?, ?) "
                    "ON CONFLICT (name) DO NOTHING RETURNING id",
                    name,
                    *values,
                )
                if not created:
                    raise StoreError(f"the target has a session named {name!r}: nothing copied")
                for table in schema.TABLES.keys() - {"sessions"}:
                    _copy_rows(source, target, table, key, created[0][0])
    return [name for _, name, *_ in sessions]


def _copy_rows(source: SQLite, target: Database, table: str, key: int, new_key: int) -> None:
    query = f"SELECT * FROM {table} WHERE session = ?"
    for page in source.pages(query, key, size=PAGE_ROWS.get(table, 1000)):
        target.insert(table, [(new_key, *row[1:]) for row in page])
