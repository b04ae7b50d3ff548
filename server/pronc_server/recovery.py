"""Builds a session in memory: a new one from a log, or a stored one from what is sound of it."""

import asyncio
import time
from collections.abc import Sequence

from pronc_api.convert import MODES
from pronc_control.config import Config
from pronc_control.steps import Reading
from pronc_server import checkpoints, history, relearning, snapshot
from pronc_server.refusal import no_such_session
from pronc_server.rows import KIND, MODE, SKIPPED, STEP, Kind
from pronc_server.session import Session
from pronc_server.status import Status
from pronc_server.store import reads, writes
from pronc_server.store.database import Database
from pronc_server.store.records import Claim, DamageError, Entry, Listing
from pronc_server.store.store import Store
from pronc_server.turns import in_turns

CONCURRENT_REPLAYS = 4


async def start(name: str, config: Config, log: Sequence[Reading]) -> Session:
    session = Session(name, config)
    if log:
        session.controller.roll_back(await relearning.learn(config, log))
    checkpoints.keep_restore_point(session)
    return session


class Recovery:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._replays = asyncio.Semaphore(CONCURRENT_REPLAYS)
        self._studies = asyncio.Lock()
        """One at a time, so that the first plants come back soon, and apart from the replays."""

    async def take_over(self, name: str) -> Session | None:
        """Claim a session and bring it to its last stored step. Return None if there is none."""
        async with self._replays:
            claim = await self._store.write(writes.claim, name)
            if claim is None:
                return None
            session, has_learner = await self._restore(name, claim)
            if has_learner:
                return await _replay(session, claim)
        async with self._studies:
            await self._relearn(session)
            return await _replay(session, claim)

    async def _restore(self, name: str, claim: Claim) -> tuple[Session, bool]:
        if claim.snapshot:
            session, has_learner = checkpoints.restore(name, snapshot.decode(claim.snapshot))
        elif claim.facts:
            facts = snapshot.decode(claim.facts)
            session, has_learner = Session(name, checkpoints.parse_config(facts["config"])), False
            checkpoints.rebuild(session, facts)
        else:
            session, has_learner = await self._salvage(name, claim), False
        session.lease = claim.lease
        if claim.status:
            status = Status.loads(claim.status)
            session.last_seen, session.latency = status.last_seen, status.latency
        parts = ("config", "status", "facts", "snapshot")
        if damaged := [part for part in parts if not getattr(claim, part)]:
            outcome = "repaired" if claim.snapshot else "rebuilt from its history"
            _note_damage(session, f"damage to the stored {' and '.join(damaged)}", outcome)
        return session, has_learner

    async def _salvage(self, name: str, claim: Claim) -> Session:
        """Make a session of its config and history alone. It is off, as it may have been."""
        if not claim.config:
            raise _beyond_repair(name)
        session, key = Session(name, checkpoints.parse_config(claim.config)), claim.lease.key
        journal, layout = session.journal, session.journal.layout
        if span := await self._store.read(reads.last_block, key):
            session.next_step, journal.first_entry = span.last_step + 1, span.first_entry + 1
            async for page in history.pages(self._store, key, layout, *[span.last_step] * 2):
                row, journal.last_row = page[-1].tolist(), page[-1].tobytes()
                session.last = layout.decision(row)
                session.controller.resume(session.last, **layout.targets(row))
        session.controller.modes.request("off", made=time.time())
        journal.note(session.next_step, "mode", "the mode is off, as the stored one is lost")
        return session

    async def _relearn(self, session: Session) -> None:
        """Go on from the restore point that the learner descends from, or else start anew."""
        key, journal = session.lease.key, session.journal
        step, since = journal.lineage
        point, start = await self._store.read(reads.restore_point, key, step), None
        if point and point.step == step and point.body:
            start = checkpoints.usable_learner(session, snapshot.decode(point.body))
        first = since if start else 0
        log = await relearning.recent_log(
            self._store, key, session.config, first, session.next_step
        )
        session.controller.roll_back(await relearning.learn(session.config, log, start))
        journal.wants_relearning = False
        checkpoints.keep_restore_point(session)
        journal.note(session.next_step, "config", "a new learner learned from the history")
        journal.secure()


async def peek(store: Store, listing: Listing) -> Session:
    """Return a throwaway copy as of the last checkpoint, as a claim would end another's lease."""

    def read(database: Database) -> Session:
        if body := reads.snapshot(database, listing.lease.key):
            return checkpoints.restore(listing.name, snapshot.decode(body))[0]
        return Session(listing.name, stored_config(database, listing))

    return await store.read(read)


async def follow(store: Store, listing: Listing) -> Session:
    """`peek`, and bring the copy to the last stored step."""
    entries = await store.read(reads.journal, listing.lease.key)
    session = await peek(store, listing)
    journal = session.journal
    async for entry in in_turns(entries):
        if entry.number >= journal.first_entry and journal.layout.row_of(entry.body):
            _take_again(session, entry, exact=True)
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


async def _replay(session: Session, claim: Claim) -> Session:
    journal = session.journal
    sound = [entry for entry in claim.journal if journal.layout.row_of(entry.body)]
    numbers = [entry.number for entry in claim.journal]
    whole = numbers == [*range(journal.first_entry, journal.first_entry + len(sound))]
    exact = whole and not journal.wants_checkpoint
    async for entry in in_turns(sound):
        _take_again(session, entry, exact=exact)
    if not whole:
        session.controller.rejoin()
        journal.secure()
    if len(sound) < len(numbers) or (not whole and (claim.snapshot or claim.facts)):
        _note_damage(session, "damage to the latest steps", "replayed without the damaged ones")
    session.settle()
    return session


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


def _note_damage(session: Session, what: str, outcome: str) -> None:
    session.journal.note(session.next_step, "damage", f"{what}: the session was {outcome}")
    session.journal.secure()


def _beyond_repair(name: str) -> DamageError:
    return DamageError(
        f"every copy of the config of session {name!r} is damaged: restore a backup, or delete it"
    )
