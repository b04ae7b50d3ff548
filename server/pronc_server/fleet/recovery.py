"""Builds a session in memory: a new one from a log, or a stored one from what is sound of it."""

from collections.abc import Sequence
from functools import partial

from pronc_api.convert import MODES
from pronc_control.config import Config
from pronc_control.steps import PlainReading
from pronc_server.fleet import checkpoints, relearning
from pronc_server.loop import aside
from pronc_server.loop.slices import in_slices
from pronc_server.refusal import no_such_session
from pronc_server.sessions.journal import NO_LINEAGE
from pronc_server.sessions.session import Session
from pronc_server.sessions.status import Status
from pronc_server.steps import history
from pronc_server.steps.rows import KIND, MODE, SKIPPED, STEP, Kind
from pronc_server.store import reads, snapshot
from pronc_server.store.database import Database
from pronc_server.store.records import Claim, DamageError, Entry, Listing
from pronc_server.store.store import Store


async def start(name: str, config: Config, log: Sequence[PlainReading]) -> Session:
    session = Session(name, config)
    if log:
        session.controller.roll_back(await relearning.learn(config, log))
    checkpoints.keep_restore_point(session)
    return session


async def recover(store: Store, name: str, claim: Claim) -> Session:
    """Bring a claimed session to its last stored step. It may still want a learner."""
    if claim.snapshot:
        session = checkpoints.restore(name, snapshot.decode(claim.snapshot))
    elif claim.facts:
        session = checkpoints.rebuild(name, snapshot.decode(claim.facts))
    else:
        session = await _salvage(store, name, claim)
    session.lease = claim.lease
    if claim.status:
        status = Status.loads(claim.status)
        session.last_seen, session.latency = status.last_seen, status.latency
    parts = ("config", "status", "facts", "snapshot")
    damaged = [part for part in parts if not getattr(claim, part)]
    if not await _replay(session, claim.journal):
        damaged.append("latest steps")
        session.controller.rejoin()
    if damaged:
        outcome = "repaired" if claim.snapshot else "rebuilt from its history"
        text = f"damage to the stored {' and '.join(damaged)}: the session was {outcome}"
        session.note_change("damage", text)
    session.settle()
    return session


async def peek(store: Store, listing: Listing) -> Session:
    """Return a throwaway copy as of the last checkpoint, as a claim would end another's lease."""

    def read(database: Database) -> Session:
        if body := reads.snapshot(database, listing.lease.key):
            return checkpoints.restore(listing.name, snapshot.decode(body))
        return Session(listing.name, stored_config(database, listing))

    return await store.read(read)


async def follow(store: Store, listing: Listing) -> Session:
    """`peek`, and bring the copy to the last stored step."""
    entries = await store.read(reads.journal, listing.lease.key)
    session = await peek(store, listing)
    await _replay(session, [e for e in entries if e.number >= session.journal.first_entry])
    return session


def stored_config(database: Database, listing: Listing) -> Config:
    """Return a session's config from the first of its copies that is sound."""
    key = listing.lease.key
    if (text := reads.config(database, key)) is None:
        raise no_such_session(listing.name)
    if not text and (facts := reads.facts(database, key)):
        text = snapshot.decode(facts)["config"]
    if not text and (body := reads.snapshot(database, key)):
        text = snapshot.decode(body)["facts"]["config"]
    if not text:
        raise _beyond_repair(listing.name)
    return checkpoints.parse_config(text)


async def _salvage(store: Store, name: str, claim: Claim) -> Session:
    """Make a session of its config and history alone. It is off, as it may have been."""
    if not claim.config:
        raise _beyond_repair(name)
    session, key = Session(name, checkpoints.parse_config(claim.config)), claim.lease.key
    journal, layout = session.journal, session.journal.layout
    if span := await store.read(reads.last_block, key):
        session.next_step, journal.first_entry = span.last_step + 1, span.first_entry + 1
        async for page in history.pages(store, key, layout, span.last_step, span.last_step):
            row, journal.last_row = page[-1].tolist(), page[-1].tobytes()
            session.last = layout.decision(row)
            session.controller.resume(session.last, **layout.targets(row))
    if claim.journal:
        journal.first_entry = max(journal.first_entry, claim.journal[0].number)
    journal.wants_relearning, journal.lineage = True, NO_LINEAGE
    session.set_mode("off", [])
    session.modes.filed = None  # or an earlier edit of the file would seem new, and undo the stop
    return session


async def _replay(session: Session, entries: list[Entry]) -> bool:
    """Take the sound entries again. Return whether none is damaged or missing."""
    journal = session.journal
    sound = [entry for entry in entries if journal.layout.row_of(entry.body)]
    numbers = range(journal.first_entry, journal.first_entry + len(sound))
    whole = [entry.number for entry in entries] == [*numbers]
    exact = whole and not journal.wants_checkpoint
    if journal.wants_relearning:
        session.controller.await_learner()
    async for entry in in_slices(sound):
        await aside.run(session, partial(_take_again, session, entry, exact=exact))
    if not exact:
        session.controller.take_over()
    return whole


def _take_again(session: Session, entry: Entry, *, exact: bool) -> None:
    """Take a journal entry again, ending with the action that it records."""
    journal, layout = session.journal, session.journal.layout
    stored = layout.row_of(entry.body)
    assert stored is not None
    row = layout.unpack(stored)
    step, decision = int(row[STEP]), layout.decision(row)
    if step >= session.next_step:
        if not exact:  # the step that set a target may be missing
            session.controller.resume(**layout.targets(row))
        skipped = max(int(row[SKIPPED]), step - session.next_step)
        taken = None if row[KIND] == Kind.DECIDED else decision
        session.advance(
            step, layout.reading(row, entry.body), taken, skipped, MODES[int(row[MODE])]
        )
    # They differ after a late action, on another build or CPU, and with a learner that is new.
    if session.last is None or session.last[:2] != decision[:2]:
        session.overrule(decision)
    session.ledger.regrets = row[layout.regrets]
    journal.rows.append(stored)
    journal.last_row = stored


def _beyond_repair(name: str) -> DamageError:
    return DamageError(
        f"every copy of the config of session {name!r} is damaged: restore a backup, or delete it"
    )
