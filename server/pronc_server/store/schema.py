"""The tables, the same in both databases, and the store's format version."""

import logging

from pronc_server.store.database import Database
from pronc_server.store.migrations import MIGRATIONS
from pronc_server.store.records import StoreError

log = logging.getLogger(__name__)

FORMAT_VERSION = len(MIGRATIONS) + 1
"""Covers the tables, `rows`, `blocks`, `snapshot` and the state of everything but the learners."""

_OWNER = "session BIGINT NOT NULL"
_ENTRY = f"{_OWNER}, entry BIGINT NOT NULL, step BIGINT NOT NULL, body {{bytes}} NOT NULL"
TABLES = {
    "sessions": """(
        id {key}, name TEXT NOT NULL UNIQUE, lease_epoch BIGINT NOT NULL,
        status TEXT NOT NULL, config TEXT NOT NULL)""",
    "snapshots": f"({_OWNER} PRIMARY KEY, body {{bytes}} NOT NULL)",
    "facts": f"({_OWNER} PRIMARY KEY, body {{bytes}} NOT NULL)",
    "journal": f"({_ENTRY}, PRIMARY KEY (session, entry)) {{clustered}}",
    "inbox": f"({_ENTRY})",
    "history": f"""(
        {_OWNER}, first_entry BIGINT NOT NULL, first_step BIGINT NOT NULL,
        last_step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL,
        earliest DOUBLE PRECISION NOT NULL, latest DOUBLE PRECISION NOT NULL,
        summary {{bytes}} NOT NULL, body {{bytes}} NOT NULL, PRIMARY KEY (session, first_entry))""",
    "restore_points": f"""(
        {_OWNER}, step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL, body {{bytes}} NOT NULL,
        PRIMARY KEY (session, step))""",
    "events": f"""(
        {_OWNER}, step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL,
        plant_time DOUBLE PRECISION NOT NULL, asked_by TEXT NOT NULL)""",
    "sign_ins": """(
        digest TEXT NOT NULL PRIMARY KEY, token TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL)""",
}
SESSION_TABLES = [name for name in TABLES if name not in ("sessions", "sign_ins")]


def prepare(database: Database) -> None:
    """Create the tables in an empty database, or bring an older store up to date.

    It is all one transaction, so a kill at any point leaves the store as it was.
    """
    with database.transaction(durable=True, long=True):
        database.lock_schema()
        if not database.tables():
            _create(database)
        for old in range(version(database), FORMAT_VERSION):
            log.warning("upgrading the store from format %d to %d", old, old + 1)
            MIGRATIONS[old](database)
            database.execute("UPDATE pronc_format SET version = ?", old + 1)
    database.adopt()


def version(database: Database) -> int:
    """Return a store's format, and refuse a database that this pronc cannot read."""
    if "pronc_format" not in (tables := database.tables()):
        found = f"the table {min(tables)!r}" if tables else "no tables"
        raise StoreError(f"this is not a pronc store: it has {found}")
    match database.execute("SELECT version FROM pronc_format"):
        case [(int(found_version),)] if found_version > FORMAT_VERSION:
            raise StoreError(
                f"the store has format {found_version} and this pronc reads format "
                f"{FORMAT_VERSION}: upgrade pronc"
            )
        case [(int(found_version),)] if found_version > 0:
            return found_version
    raise StoreError("the record of its format is damaged: restore a backup")


def _create(database: Database) -> None:
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE {name} {columns.format_map(database.DIALECT)}")
    database.execute("CREATE INDEX events_by_step ON events (session, step, time)")
    database.execute("CREATE TABLE pronc_format (version INTEGER NOT NULL)")
    database.insert("pronc_format", [(FORMAT_VERSION,)])
