"""The tables, the same in both databases, and the store's format version."""

from pronc_server.store.database import Database
from pronc_server.store.records import StoreError

FORMAT_VERSION = 1
"""Covers the tables, `rows`, `snapshot`, `Status` and the state of everything but the learners."""

_OWNER = "session BIGINT NOT NULL"
_ENTRY = f"{_OWNER}, entry BIGINT NOT NULL, step BIGINT NOT NULL, body {{bytes}} NOT NULL"
TABLES = {
    "sessions": """(
        id {key}, name TEXT NOT NULL UNIQUE, epoch BIGINT NOT NULL,
        status TEXT NOT NULL, config TEXT NOT NULL)""",
    "snapshots": f"({_OWNER} PRIMARY KEY, body {{bytes}} NOT NULL)",
    "journal": f"({_ENTRY}, PRIMARY KEY (session, entry)) {{clustered}}",
    "inbox": f"({_ENTRY})",
    "history": f"""(
        {_OWNER}, first_entry BIGINT NOT NULL, first_step BIGINT NOT NULL,
        last_step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL,
        summary {{bytes}} NOT NULL, body {{bytes}} NOT NULL, PRIMARY KEY (session, first_entry))""",
    "restore_points": f"""(
        {_OWNER}, step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL, body {{bytes}} NOT NULL,
        PRIMARY KEY (session, step))""",
    "events": f"""(
        {_OWNER}, step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL)""",
}


def prepare(database: Database) -> None:
    """Create the tables in an empty database, and refuse one that this version cannot read."""
    with database.transaction(durable=True):
        database.lock_schema()
        existing = database.tables()
        if not existing:
            _create(database)
        elif "pronc_format" not in existing:
            raise StoreError(f"this is not a pronc store: it has the table {min(existing)!r}")
        [(version,)] = database.execute("SELECT version FROM pronc_format")
    if version != FORMAT_VERSION:
        raise StoreError(
            f"the store has format {version} and this pronc reads format {FORMAT_VERSION}: "
            "upgrade pronc"
        )
    database.adopt()


def _create(database: Database) -> None:
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE {name} {columns.format_map(database.DIALECT)}")
    database.execute("CREATE INDEX events_by_step ON events (session, step, time)")
    database.execute("CREATE TABLE pronc_format (version INTEGER NOT NULL)")
    database.insert("pronc_format", [(FORMAT_VERSION,)])
