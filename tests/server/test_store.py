"""The store's contract, on SQLite and on a real PostgreSQL alike."""

import asyncio
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.rig import wait_until
from pronc_server.store import reads, writes
from pronc_server.store.records import (
    Checkpoint,
    Entry,
    Event,
    HistoryBlock,
    Lease,
    RestorePoint,
    Span,
    StoreError,
    Write,
)
from pronc_server.store.store import Store, connector

HOSTILE = "'); DROP TABLE sessions; -- %s ? é"


@pytest.fixture
def database(location):
    Store(location).close()
    with closing(connector(location)()) as database:
        yield database


def write(lease, entries=(), events=(), checkpoint=None):
    rows = [Entry(number, number, b"\0row%d" % number) for number in entries]
    return Write(lease, rows, list(events), "status", checkpoint, False)


def create(database, name="a"):
    first = Checkpoint("config", b"facts", b"first", [], [RestorePoint(0, 1.0, b"blank")])
    return writes.create(database, name, write(Lease(0, 0), checkpoint=first))


def checkpoint(first, last, when):
    block = HistoryBlock(Span(first, first, last, when - 1, when), when, b"summary", b"body")
    return Checkpoint("config", b"facts", b"later", [block], [])


def test_a_claim_returns_the_snapshot_and_the_journal_in_order(database):
    lease = create(database, HOSTILE)
    writes.commit(database, [write(lease, [0, 1], [Event(0, 1.5, "mode", HOSTILE, 0.5, HOSTILE)])])
    writes.commit(database, [write(lease, [2])])
    claim = writes.claim(database, HOSTILE)
    assert claim[1:] == ("config", "status", b"facts", b"first", write(lease, [0, 1, 2]).entries)
    assert reads.events(database, lease.key, limit=9) == [
        Event(0, 1.5, "mode", HOSTILE, 0.5, HOSTILE)
    ]
    assert reads.listing(database, HOSTILE).last_step == 2


def test_large_and_small_commits_make_one_journal(database):
    leases, sizes, count = [create(database, name) for name in "ab"], [1, 20, 1, 1500, 2, 30], 0
    for size in sizes:
        writes.commit(database, [write(lease, range(count, count + size)) for lease in leases])
        count += size
    writes.commit(database, [write(leases[0], checkpoint=checkpoint(0, count - 1, 1.0))])
    assert reads.journal(database, leases[0].key) == []
    assert [entry.number for entry in reads.journal(database, leases[1].key)] == [*range(count)]


def test_a_listing_has_each_session_once(database):
    assert reads.listings(database) == []
    names = [f'{HOSTILE} "{number}" \\' for number in range(5)]
    leases = [create(database, name) for name in names]
    writes.commit(database, [write(leases[3], [0, 1])])
    assert sorted(reads.listings(database)) == [reads.listing(database, name) for name in names]


def test_a_name_is_created_once_and_an_unknown_one_cannot_be_claimed(database):
    assert create(database) is not None
    assert create(database) is None
    assert writes.claim(database, "b") is None


def test_a_lost_lease_commits_nothing_and_does_not_hold_up_the_others(database):
    lost, kept = create(database, "lost"), create(database, "kept")
    assert writes.claim(database, "lost").lease.epoch > lost.epoch
    standing = writes.commit(database, [write(lost, [0]), write(kept, [0])])
    assert (lost in standing, kept in standing) == (False, True)
    assert [len(reads.journal(database, lease.key)) for lease in (lost, kept)] == [0, 1]


def test_a_lone_step_is_stored_only_under_a_standing_lease(database):
    lost = create(database)
    kept = writes.claim(database, "a").lease
    assert writes.commit(database, [write(lost, [0])._replace(status=None)]) == set()
    assert writes.commit(database, [write(kept, [1])._replace(status=None)]) == {kept}
    assert reads.journal(database, kept.key) == [Entry(1, 1, b"\0row1")]


def test_a_failed_transaction_stores_nothing(database):
    one, other = create(database, "one"), create(database, "other")
    with pytest.raises(StoreError):
        writes.commit(database, [write(one, checkpoint=checkpoint(0, 9, 1)), write(other, [0, 0])])
    assert writes.claim(database, "one").snapshot == b"first"


def test_a_checkpoint_moves_the_journal_into_history(database):
    lease = create(database)
    writes.commit(database, [write(lease, [0, 1])])
    writes.commit(database, [write(lease, checkpoint=checkpoint(0, 1, 5.0))])
    assert writes.claim(database, "a")[4:] == (b"later", [])
    assert reads.blocks(database, lease.key, limit=9) == [(Span(0, 0, 1, 4, 5), b"body")]


def test_pruning_takes_only_what_is_older_and_never_the_snapshot(database):
    lease = create(database)
    for first, when in ((0, 10.0), (10, 20.0)):
        writes.commit(database, [write(lease, checkpoint=checkpoint(first, first + 9, when))])
    assert [writes.prune(database, lease.key, 15.0) for _ in range(2)] == [10, 0]
    assert [span.first_step for span, _ in reads.blocks(database, lease.key, limit=9)] == [10]
    assert reads.restore_times(database, lease.key) == {}
    assert reads.snapshot(database, lease.key) == b"later"


def test_a_deleted_sessions_lease_does_not_fit_its_successor(database):
    old = create(database)
    writes.commit(database, [write(old, [0])])
    writes.delete(database, old.key)
    assert create(database).key != old.key
    assert writes.commit(database, [write(old, [1])]) == set()
    assert reads.journal(database, old.key) == []


def test_a_later_format_is_refused(database, location):
    database.execute("UPDATE pronc_format SET version = 99")
    with pytest.raises(StoreError, match=r"format 99 .* upgrade pronc"):
        Store(location)


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE invoices (total)")
    before = (tmp_path / "theirs.db").read_bytes()
    with pytest.raises(StoreError, match="not a pronc store"):
        Store(str(tmp_path / "theirs.db"))
    assert (tmp_path / "theirs.db").read_bytes() == before


def test_a_lone_step_that_meets_a_claim_under_way_waits_and_stores_nothing(postgresql):
    url = postgresql.new_database()
    with (
        closing(Store(url)),
        closing(connector(url)()) as old,
        closing(connector(url)()) as new,
        ThreadPoolExecutor() as threads,
    ):
        lease = create(old)
        with new.transaction():
            new.execute("UPDATE sessions SET lease_epoch = lease_epoch + 1")
            late = threads.submit(writes.commit, old, [write(lease, [0])._replace(status=None)])
            wait_until(lambda: new.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert late.result() == set()
        assert reads.journal(new, lease.key) == []


def test_a_replica_paused_inside_a_transaction_loses_its_lock(postgresql):
    url = postgresql.new_database()
    with closing(Store(url)) as store, closing(connector(url)()) as paused:
        lease = create(paused)

        def stall():
            with paused.transaction():
                paused.execute("SELECT id FROM sessions FOR UPDATE")
                assert asyncio.run(store.write(writes.claim, "a")).lease != lease
                time.sleep(0.1)
                paused.insert("journal", [(lease.key, 0, 0, b"late")])

        with pytest.raises(StoreError):
            stall()
        assert reads.journal(paused, lease.key) == []
