"""Every transaction that changes the store."""

import time
from collections.abc import Sequence

from pronc_server.store import reads
from pronc_server.store.checksums import seal, seal_text, unseal_text
from pronc_server.store.database import Database, Row
from pronc_server.store.records import Checkpoint, Claim, Entry, HistoryBlock, Lease, Write
from pronc_server.store.schema import SESSION_TABLES

PRUNED_BLOCKS = 32
"""In one transaction, which the steps wait for."""


def create(database: Database, name: str, write: Write) -> Lease | None:
    """Store a new session. Return its lease, or None if the name is taken."""
    with database.transaction(durable=True):
        epoch = _clock_epoch()
        if (key := add_session(database, name, epoch, "", "")) is None:
            return None
        lease = Lease(key, epoch)
        _apply(database, [write._replace(lease=lease)])
        return lease


def add_session(database: Database, name: str, epoch: int, status: str, config: str) -> int | None:
    """Within a transaction, add a session's own row. Return its key, unless the name is taken."""
    statement = (
        "INSERT INTO sessions (name, lease_epoch, status, config) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (name) DO NOTHING"
    )
    if not database.change(statement, name, epoch, status, config):
        return None
    return int(database.execute("SELECT id FROM sessions WHERE name = ?", name)[0][0])


def claim(database: Database, name: str) -> Claim | None:
    """Take a session over, which ends any other server's lease on it."""
    with database.transaction():
        now = _clock_epoch()
        statement = (
            "UPDATE sessions SET lease_epoch = "
            "CASE WHEN lease_epoch < ? THEN ? ELSE lease_epoch + 1 END WHERE name = ?"
        )
        if not database.change(statement, now, now, name):
            return None
        query = "SELECT id, lease_epoch, config, status FROM sessions WHERE name = ?"
        [(key, epoch, config, status)] = database.execute(query, name)
        return Claim(
            Lease(key, epoch),
            unseal_text(config),
            unseal_text(status),
            reads.facts(database, key),
            reads.snapshot(database, key),
            reads.journal(database, key),
        )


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
        old = (
            "FROM history WHERE session = ? AND time < ? AND first_entry IN "
            "(SELECT first_entry FROM history WHERE session = ? ORDER BY first_entry LIMIT ?)"
        )
        values = key, before, key, PRUNED_BLOCKS
        blocks = database.execute(f"SELECT last_step - first_step + 1 {old}", *values)
        database.execute(f"DELETE {old}", *values)
        if not blocks:
            for table in ("events", "restore_points"):
                database.execute(f"DELETE FROM {table} WHERE session = ? AND time < ?", key, before)
    return sum(steps for (steps,) in blocks)


def delete(database: Database, key: int) -> None:
    with database.transaction(durable=True, long=True):
        database.execute("DELETE FROM sessions WHERE id = ?", key)
        for table in SESSION_TABLES:
            database.execute(f"DELETE FROM {table} WHERE session = ?", key)


def probe(database: Database) -> None:
    """Commit a write that changes nothing."""
    with database.transaction():
        database.execute("UPDATE pronc_format SET version = version")


def _append_alone(database: Database, lease: Lease, entry: Entry) -> bool:
    """Check the lease, hold it, and store the entry, in a statement that is its own transaction."""
    leased = f"FROM sessions WHERE id = ? AND lease_epoch = ? {database.DIALECT['lock']}"
    row = _entry_row(lease.key, entry)
    return database.change(f"INSERT INTO journal SELECT ?, ?, ?, ? {leased}", *row, *lease) > 0


def _standing(database: Database, leases: set[Lease]) -> set[Lease]:
    """Return those of the leases that stand, and hold them until the transaction ends."""
    keys = [lease.key for lease in leases]
    marks, lock = ",".join("?" * len(keys)), database.DIALECT["lock"]
    query = f"SELECT id, lease_epoch FROM sessions WHERE id IN ({marks}) ORDER BY id {lock}"
    return leases & set(map(Lease._make, database.execute(query, *keys)))


def _apply(database: Database, writes: Sequence[Write]) -> None:
    entries, events = [], []
    for write in writes:
        key = write.lease.key
        if write.checkpoint:
            _checkpoint(database, key, write.checkpoint)
        if write.status:
            status = seal_text(write.status)
            database.execute("UPDATE sessions SET status = ? WHERE id = ?", status, key)
        for entry in write.entries:
            entries.append(_entry_row(key, entry))
        for event in write.events:
            events.append((key, *event))
    database.append(entries)
    database.insert("events", events)


def _checkpoint(database: Database, key: int, checkpoint: Checkpoint) -> None:
    config = seal_text(checkpoint.config)
    database.execute("UPDATE sessions SET config = ? WHERE id = ?", config, key)
    # What goes is deleted first, so that what comes takes its pages.
    for table in ("journal", "inbox", "snapshots", "facts"):
        database.execute(f"DELETE FROM {table} WHERE session = ?", key)
    database.insert("snapshots", [(key, seal(checkpoint.snapshot, key, "snapshot"))])
    database.insert("facts", [(key, seal(checkpoint.facts, key, "facts"))])
    database.insert("history", [_block_row(key, block) for block in checkpoint.blocks])
    for step, when, body in checkpoint.restore_points:
        query = "INSERT INTO restore_points VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        database.execute(query, key, step, when, seal(body, key, "restore point", step))


def _entry_row(key: int, entry: Entry) -> Row:
    number, step, body = entry
    return key, number, step, seal(body, key, "entry", number, step)


def _block_row(key: int, block: HistoryBlock) -> Row:
    place, times = block.span[:3], block.span[3:]
    summary = seal(block.summary, key, "summary", *place)
    return key, *place, block.time, *times, summary, seal(block.body, key, "block", *place)


def _clock_epoch() -> int:
    """Epochs keep up with the clock, so they still grow after a power cut or a restored backup."""
    return time.time_ns() // 1_000_000
