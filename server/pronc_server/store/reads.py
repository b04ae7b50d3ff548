"""Every query that leaves the store as it is. None needs a lease."""

import json

from pronc_server.store.database import Database, Row
from pronc_server.store.records import Block, Entry, Event, Lease, Listing, RestorePoint

LAST_STEP = 2**62
LISTINGS_AT_ONCE = 200

_LISTING = """
    SELECT id, epoch, name, status,
        (SELECT step FROM journal WHERE session = id ORDER BY entry DESC LIMIT 1) AS last_step
    FROM sessions"""


def listings(database: Database) -> list[Listing]:
    """A page comes as one JSON value, as each row would take the GIL from the steps again."""
    gather = database.DIALECT["json_rows"].format("id, epoch, name, status, last_step")
    query = f"SELECT {gather} FROM ({_LISTING} WHERE id > ? ORDER BY id LIMIT ?) AS page"
    found: list[Listing] = []
    after = 0
    while page := json.loads(database.execute(query, after, LISTINGS_AT_ONCE)[0][0] or "[]"):
        found += map(_listed, page)
        after = max(page)[0]
    return found


def listing(database: Database, name: str) -> Listing | None:
    rows = database.execute(f"{_LISTING} WHERE name = ?", name)
    return _listed(rows[0]) if rows else None


def count(database: Database) -> int:
    return int(database.execute("SELECT count(*) FROM sessions")[0][0])


def config(database: Database, key: int) -> str | None:
    rows = database.execute("SELECT config FROM sessions WHERE id = ?", key)
    return rows[0][0] if rows else None


def snapshot(database: Database, key: int) -> bytes | None:
    rows = database.execute("SELECT body FROM snapshots WHERE session = ?", key)
    return rows[0][0] if rows else None


def journal(database: Database, key: int) -> list[Entry]:
    """Return the entries that are not yet in a block. Read these first, so as to miss none."""
    query = (
        "SELECT entry, step, body FROM journal WHERE session = ? UNION ALL "
        "SELECT entry, step, body FROM inbox WHERE session = ? ORDER BY entry"
    )
    return list(map(Entry._make, database.execute(query, key, key)))


def blocks(
    database: Database, key: int, *, from_entry: int = 0, from_step: int = 0, limit: int
) -> list[Block]:
    """Return the first blocks that start at `from_entry` or later and reach `from_step`."""
    query = (
        "SELECT first_entry, first_step, last_step, time, summary, body FROM history "
        "WHERE session = ? AND first_entry >= ? AND last_step >= ? ORDER BY first_entry LIMIT ?"
    )
    return list(map(Block._make, database.execute(query, key, from_entry, from_step, limit)))


def summaries(database: Database, key: int, first: int = 0, last: int = LAST_STEP) -> list[bytes]:
    """Return the summary of each block with a step from `first` to `last`."""
    query = (
        "SELECT summary FROM history WHERE session = ? AND last_step >= ? AND first_step <= ? "
        "ORDER BY first_entry"
    )
    return [summary for (summary,) in database.execute(query, key, first, last)]


def events(
    database: Database, key: int, first: int = 0, last: int = LAST_STEP, *, limit: int
) -> list[Event]:
    """Return the latest events from step `first` to `last`, oldest first."""
    query = (
        "SELECT step, time, kind, text, time, '' FROM events "
        "WHERE session = ? AND step BETWEEN ? AND ? "
        "ORDER BY step DESC, time DESC LIMIT ?"
    )
    return list(map(Event._make, reversed(database.execute(query, key, first, last, limit))))


def events_of_kind(
    database: Database, key: int, kind: str, first: int, last: int, *, limit: int
) -> list[Event]:
    """Return the latest events of one kind from step `first` to `last`, newest first."""
    query = (
        "SELECT step, time, kind, text, time, '' FROM events "
        "WHERE session = ? AND kind = ? AND step BETWEEN ? AND ? ORDER BY step DESC LIMIT ?"
    )
    return list(map(Event._make, database.execute(query, key, kind, first, last, limit)))


def restore_times(database: Database, key: int) -> dict[int, float]:
    """Return the time of each restore point, by step."""
    query = "SELECT step, time FROM restore_points WHERE session = ? ORDER BY step"
    return dict(database.execute(query, key))


def restore_point(database: Database, key: int, step: int) -> RestorePoint | None:
    """Return the latest restore point at or before a step."""
    rows = database.execute(
        "SELECT step, time, body FROM restore_points WHERE session = ? AND step <= ? "
        "ORDER BY step DESC LIMIT 1",
        key,
        min(step, LAST_STEP),
    )
    return RestorePoint(*rows[0]) if rows else None


def _listed(row: Row) -> Listing:
    return Listing(Lease(*row[:2]), *row[2:])
