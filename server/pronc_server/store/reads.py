"""Every query that leaves the store as it is. None needs a lease, and damage is read as empty."""

from pronc_server.store.checksums import unseal, unseal_text
from pronc_server.store.database import Database, Row
from pronc_server.store.records import Entry, Event, Lease, Listing, RestorePoint, Span

LAST_STEP = 2**62

_LISTING = """
    SELECT id, lease_epoch, name, CAST(status AS TEXT) AS status,
        (SELECT step FROM journal WHERE session = id ORDER BY entry DESC LIMIT 1) AS last_step
    FROM sessions"""


def listings(database: Database) -> list[Listing]:
    return [*map(_listed, database.execute(f"{_LISTING} ORDER BY id"))]


def listing(database: Database, name: str) -> Listing | None:
    rows = database.execute(f"{_LISTING} WHERE name = ?", name)
    return _listed(rows[0]) if rows else None


def count(database: Database) -> int:
    return int(database.execute("SELECT count(*) FROM sessions")[0][0])


def name(database: Database, key: int) -> str:
    rows = database.execute("SELECT name FROM sessions WHERE id = ?", key)
    return rows[0][0] if rows else ""


def config(database: Database, key: int) -> str | None:
    rows = database.execute("SELECT config FROM sessions WHERE id = ?", key)
    return unseal_text(rows[0][0]) if rows else None


def facts(database: Database, key: int) -> bytes:
    rows = database.execute("SELECT body FROM facts WHERE session = ?", key)
    return unseal(rows[0][0], key, "facts") if rows else b""


def snapshot(database: Database, key: int) -> bytes:
    rows = database.execute("SELECT body FROM snapshots WHERE session = ?", key)
    return unseal(rows[0][0], key, "snapshot") if rows else b""


def journal(database: Database, key: int) -> list[Entry]:
    """Return the entries that are not yet in a block. Read these first, so as to miss none."""
    query = (
        "SELECT entry, step, body FROM journal WHERE session = ? UNION ALL "
        "SELECT entry, step, body FROM inbox WHERE session = ? ORDER BY entry"
    )
    return [
        Entry(number, step, unseal(body, key, "entry", number, step))
        for number, step, body in database.execute(query, key, key)
    ]


def blocks(
    database: Database, key: int, *, from_entry: int = 0, from_step: int = 0, limit: int
) -> list[tuple[Span, bytes]]:
    """Return the first blocks that start at `from_entry` or later and reach `from_step`."""
    query = (
        "SELECT first_entry, first_step, last_step, earliest, latest, body FROM history "
        "WHERE session = ? AND first_entry >= ? AND last_step >= ? ORDER BY first_entry LIMIT ?"
    )
    return [
        (Span(*span), unseal(body, key, "block", *span[:3]))
        for *span, body in database.execute(query, key, from_entry, from_step, limit)
    ]


def last_block(database: Database, key: int) -> Span | None:
    rows = database.execute(
        "SELECT first_entry, first_step, last_step, earliest, latest FROM history "
        "WHERE session = ? ORDER BY first_entry DESC LIMIT 1",
        key,
    )
    return Span(*rows[0]) if rows else None


def steps_between(database: Database, key: int, since: float, until: float) -> list[int]:
    """Return the first and last step of the blocks that reach between two times, if any do."""
    query = (
        "SELECT min(first_step), max(last_step) FROM history "
        "WHERE session = ? AND latest >= ? AND earliest < ?"
    )
    return [step for step in database.execute(query, key, since, until)[0] if step is not None]


def summaries(
    database: Database, key: int, first: int = 0, last: int = LAST_STEP
) -> list[tuple[int, bytes]]:
    """Return the first entry and the summary of each block with a step from `first` to `last`."""
    query = (
        "SELECT first_entry, first_step, last_step, summary FROM history "
        "WHERE session = ? AND last_step >= ? AND first_step <= ? ORDER BY first_entry"
    )
    return [
        (place[0], unseal(summary, key, "summary", *place))
        for *place, summary in database.execute(query, key, first, last)
    ]


def events(
    database: Database,
    key: int,
    first: int = 0,
    last: int = LAST_STEP,
    *,
    kind: str = "",
    limit: int,
) -> list[Event]:
    """Return the latest events from step `first` to `last`, of one kind or any, oldest first."""
    query = (
        "SELECT step, time, kind, text, plant_time, asked_by FROM events "
        "WHERE session = ? AND step BETWEEN ? AND ? AND ? IN ('', kind) "
        "ORDER BY step DESC, time DESC LIMIT ?"
    )
    return [*map(Event._make, reversed(database.execute(query, key, first, last, kind, limit)))]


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
    for found, when, body in rows:
        return RestorePoint(found, when, unseal(body, key, "restore point", found))
    return None


def _listed(row: Row) -> Listing:
    key, epoch, name, status, last_step = row
    return Listing(Lease(key, epoch), name, unseal_text(status), last_step)
