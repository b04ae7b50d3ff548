"""Builds a session in memory: a new one from a log, or a stored one from its last checkpoint."""

from collections.abc import Sequence

from pronc_api.convert import MODE_CODES, MODES
from pronc_control.clock import GAP_PERIODS
from pronc_control.config import Config
from pronc_control.steps import MAX_HISTORY, Decision, Reading
from pronc_control.warm_start import study
from pronc_server import history, snapshot
from pronc_server.checkpoints import keep_restore_point
from pronc_server.rows import COST, HAS_APPLIED, KIND, MODE, OVERRIDDEN, SKIPPED, STEP, TIME, Kind
from pronc_server.session import Session
from pronc_server.status import Status
from pronc_server.store.records import Claim
from pronc_server.store.store import Store
from pronc_server.turns import in_turns


async def start(name: str, config: Config, log: Sequence[Reading]) -> Session:
    session = Session(name, config)
    await _study(session, log)
    keep_restore_point(session)
    return session


async def recover(store: Store, name: str, claim: Claim) -> Session:
    session = Session(name, Config.model_validate_json(claim.config))
    session.lease = claim.lease
    stored = snapshot.decode(claim.snapshot)
    outdated = stored["version"] != session.failsafe.learner.VERSION
    if outdated:
        stored["session"]["controller"]["failsafe"] = session.failsafe.state()
    session.restore(stored["session"])
    session.last = stored["last"] and Decision(*stored["last"])
    session.journal.last_row = bytes.fromhex(stored["last_row"])
    status = Status.loads(claim.status)
    session.last_seen, session.latency = status.last_seen, status.latency
    if outdated:
        await _study(session, await recent_log(store, session))
        session.journal.note(session.next_step, "config", "a new learner learned from the history")
        session.journal.wants_checkpoint = True
    async for row in in_turns(claim.journal):
        _replay(session, row)
    session.settle()
    return session


def _replay(session: Session, stored: bytes) -> None:
    """Take a journal entry again, ending with the action that it records."""
    journal, layout = session.journal, session.journal.layout
    row = layout.unpack(stored)
    decision = layout.decision(row)
    if row[KIND] != Kind.OVERRULED:
        taken = decision if row[KIND] == Kind.REPORTED else None
        mode = MODES[int(row[MODE])]
        session.advance(int(row[STEP]), layout.reading(row), taken, int(row[SKIPPED]), mode)
    assert session.last is not None
    if session.last[:2] != decision[:2]:  # or another build or CPU, or a learner starting over
        session.overrule(decision)
    session.ledger.regrets = row[layout.regrets]
    journal.rows.append(stored)
    journal.last_row = stored


async def _study(session: Session, log: Sequence[Reading]) -> None:
    async for _ in in_turns(study(session.failsafe, session.config, log)):
        pass


async def recent_log(store: Store, session: Session) -> list[Reading]:
    """Return the latest steps before the session's next, as the plant reported them."""
    layout, first = session.journal.layout, max(session.next_step - MAX_HISTORY, 0)
    log: list[Reading] = []
    before: list[float] | None = None
    async for page in history.pages(store, session.lease.key, layout, first):
        async for row in in_turns(page[page[:, STEP] < session.next_step].tolist()):
            reading = Reading(row[layout.y], setpoint=row[layout.setpoint])
            if before is not None and _explains(before, row, session.config.period):
                # In a page, an action and its cost share a row. A reading has those of the last.
                applied = row[layout.applied] if row[HAS_APPLIED] else before[layout.u]
                reading = reading._replace(applied=applied, cost=before[COST])
            log.append(reading._replace(context=row[layout.context]))
            before = row
    return log


def _explains(before: list[float], row: list[float], period: float | None) -> bool:
    """Whether it is known what the actuators did from one row to the next."""
    paused = period is not None and row[TIME] - before[TIME] > GAP_PERIODS * period
    if paused or before[STEP] + 1 != row[STEP]:
        return False
    driven_elsewhere = row[OVERRIDDEN] or MODE_CODES["shadow"] in (before[MODE], row[MODE])
    return bool(row[HAS_APPLIED]) or not driven_elsewhere
