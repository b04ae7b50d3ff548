"""Every transaction that changes the store."""

import time
from collections.abc import Sequence

from pronc_server.store import reads
from pronc_server.store.database import Database
from pronc_server.store.records import Checkpoint, Claim, Entry, Lease, Write
from pronc_server.store.schema import TABLES


def create(database: Database, name: str, write: Write) -> Lease | None:
    """Store a new session. Return its lease, or None if the name is taken."""
    with database.transaction(durable=True):
        rows = database.execute(
            "INSERT INTO sessions (name, epoch, status, config) VALUES (?, ?, '', '') "
            "ON CONFLICT (name) DO NOTHING RETURNING id, epoch",
            name,
            _clock_epoch(),
        )
        if not rows:
            return None
        lease = Lease(*rows[0])
        _apply(database, [write._replace(lease=lease)])
        return lease


def claim(database: Database, name: str) -> Claim | None:
    """Take a session over, which ends any other server's lease on it."""
    with database.transaction():
        now = _clock_epoch()
        rows = database.execute(
            "UPDATE sessions SET epoch = CASE WHEN epoch < ? THEN ? ELSE epoch + 1 END "
            "WHERE name = ? RETURNING id, epoch, config, status",
            now,
            now,
            name,
        )
        if not rows:
            return None
        [(key, epoch, config, status)] = rows
        [(snapshot,)] = database.execute("SELECT body FROM snapshots WHERE session = ?", key)
        journal = [entry.row for entry in reads.journal(database, key)]
    return Claim(Lease(key, epoch), config, status, snapshot, journal)


def commit(database: Database, writes: Sequence[Write]) -> set[Lease]:
    """Store the writes whose leases still stand, in one transaction. Return those leases."""
    match writes:
        case [(lease, [entry], [], None, None, False)]:  # one step, and nothing else
            return {lease} if _append_alone(database, lease, entry) else set()
    with database.transaction(durable=any(write.durable for write in writes)):
        standing = _standing(database, {write.lease for write in writes})
        _apply(database, [write for write in writes if write.lease in standing])
    return standing


def prune(database: Database, key: int, before: float) -> int:
    """Delete a little of the history older than `before`. Return how many steps went."""
    with database.transaction():
        blocks = database.execute(
            "DELETE FROM history WHERE session = ? AND time < ? AND first_entry IN "
            "(SELECT first_entry FROM history WHERE session = ? ORDER BY first_entry LIMIT 32) "
            "RETURNING last_step - first_step + 1",
            key,
            before,
            key,
        )
        if not blocks:
            for table in ("events", "restore_points"):
                database.execute(f"DELETE FROM {table} WHERE session = ? AND time < ?", key, before)
    return sum(steps for (steps,) in blocks)


def delete(database: Database, key: int) -> None:
    with database.transaction(durable=True):
        database.execute("DELETE FROM sessions WHERE id = ?", key)
        for table in TABLES.keys() - {"sessions"}:
            database.execute(f"DELETE FROM {table} WHERE session = ?", key)


def _append_alone(database: Database, lease: Lease, entry: Entry) -> bool:
    """Check the lease, hold it, and store the entry, in a statement that is its own transaction."""
    leased = f"FROM sessions WHERE id = ? AND epoch = ? {database.DIALECT['lock']}"
    return database.change(f"INSERT INTO journal SELECT id, ?, ?, ? {leased}", *entry, *lease) > 0


def _standing(database: Database, leases: set[Lease]) -> set[Lease]:
    """Return those of the leases that stand, and hold them until the transaction ends."""
    keys, epochs = zip(*leases, strict=True)
    marks, lock = ",".join("?" * len(keys)), database.DIALECT["lock"]
    query = f"SELECT id, epoch FROM sessions WHERE id IN ({marks}) ORDER BY id {lock}"
    # Epochs only grow, so one row tells whether any has changed.
    totals = database.execute(f"SELECT count(*), sum(epoch) FROM ({query}) AS leased", *keys)
    if totals == [(len(keys), sum(epochs))]:
        return leases
    return leases & set(map(Lease._make, database.execute(query, *keys)))


def _apply(database: Database, writes: Sequence[Write]) -> None:
    entries, events = [], []
    for write in writes:
        key = write.lease.key
        if write.checkpoint:
            _checkpoint(database, key, write.checkpoint)
        if write.status:
            database.execute("UPDATE sessions SET status = ? WHERE id = ?", write.status, key)
        for entry in write.entries:
            entries.append((key, *entry))
        for event in write.events:
            events.append((key, *event[:4]))
    database.append(entries)
    database.insert("events", events)


def _checkpoint(database: Database, key: int, checkpoint: Checkpoint) -> None:
    database.execute("UPDATE sessions SET config = ? WHERE id = ?", checkpoint.config, key)
    database.execute(
        "INSERT INTO snapshots VALUES (?, ?) "
        "ON CONFLICT (session) DO UPDATE SET body = excluded.body",
        key,
        checkpoint.snapshot,
    )
    if checkpoint.block:
        database.insert("history", [(key, *checkpoint.block)])
        for table in ("journal", "inbox"):
            database.execute(f"DELETE FROM {table} WHERE session = ?", key)
    for point in checkpoint.restore_points:
        query = "INSERT INTO restore_points VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        database.execute(query, key, *point)


def _clock_epoch() -> int:
    """Epochs keep up with the clock, so they still grow after a power cut or a restored backup."""
    return time.time_ns() // 1_000_000
