"""Copies a store: into another, or into a file as a backup."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pronc_server.store import checksums, reads, schema, writes
from pronc_server.store.database import Database
from pronc_server.store.records import StoreError
from pronc_server.store.sqlite import SQLite, drafting, refuse_if_emptied, reserve
from pronc_server.store.store import connector, file_of, is_url, opened

PAGE_ROWS = {"snapshots": 1, "restore_points": 4, "history": 64}


def copy_store(path: Path, location: str) -> int:
    """Copy every session of an idle SQLite store, all or none. Return how many there are."""
    _require(path)
    with closing(SQLite(path)) as database:
        outdated = schema.version(database) < schema.FORMAT_VERSION
    with ExitStack() as stack:
        if outdated:  # opening upgrades it, and it may be the backup that an earlier release needs
            stack.enter_context(closing(reserve(path)))
            spare = Path(stack.enter_context(TemporaryDirectory()), path.name)
            back_up(str(path), spare)
            path = spare
        with opened(str(path)) as source, opened(location) as target:
            return _copy_sessions(source, target)


def back_up(location: str, path: Path) -> int:
    """Write a store, as of one moment, to a new SQLite file. Return how many sessions it has."""
    if path.exists():
        raise StoreError(f"{path} exists already, and is left as it is")
    if not path.parent.is_dir():
        raise StoreError(f"there is no folder {path.parent}")
    if not is_url(location):
        _require(file_of(location))
    with closing(connector(location)()) as source, drafting(path) as draft:
        version = schema.version(source)
        if not is_url(location):
            source.execute("VACUUM INTO ?", str(draft))
        elif version != schema.FORMAT_VERSION:
            raise StoreError(f"it has format {version}: use pg_dump until a server has upgraded it")
        with closing(SQLite(draft)) as target:
            if is_url(location):
                schema.prepare(target)
                with source.transaction(long=True):
                    source.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                    _copy_sessions(source, target)
            return reads.count(target)


def _require(path: Path) -> None:
    if not path.is_file():
        raise StoreError(f"there is no store at {path}")
    refuse_if_emptied(path)


def _copy_sessions(source: Database, target: Database) -> int:
    sessions = source.execute("SELECT id, name, lease_epoch, status, config FROM sessions")
    with target.transaction(durable=True, long=True):
        for key, name, *values in sessions:
            if (new_key := writes.add_session(target, name, *values)) is None:
                raise StoreError(f"the target has a session named {name!r}: nothing copied")
            copy_rows(source, target, key, new_key)
    return len(sessions)


def copy_rows(source: Database, target: Database, key: int, new_key: int) -> None:
    """Copy all that a session has in the other tables."""

    def moved(value: object) -> object:
        return checksums.move(value, key, new_key) if isinstance(value, bytes) else value

    for table in schema.SESSION_TABLES:
        query = f"SELECT * FROM {table} WHERE session = ?"
        for page in source.pages(query, key, size=PAGE_ROWS.get(table, 1000)):
            target.insert(table, [(new_key, *map(moved, row[1:])) for row in page])
