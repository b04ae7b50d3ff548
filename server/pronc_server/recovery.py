"""Builds a session in memory: a new one from a log, or a stored one from its last checkpoint."""

from collections.abc import Sequence

from pronc_control.config import Config
from pronc_control.steps import MAX_HISTORY, Decision, Reading
from pronc_control.warm_start import study
from pronc_server import history, snapshot
from pronc_server.condition import condition_of
from pronc_server.rows import COST, STEP
from pronc_server.session import Session
from pronc_server.status import Status
from pronc_server.store.records import Claim
from pronc_server.store.store import Store
from pronc_server.turns import in_turns


async def start(name: str, config: Config, log: Sequence[Reading]) -> Session:
    session = Session(name, config)
    await _study(session, log)
    session.keep_restore_point()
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
    session.last_row = bytes.fromhex(stored["last_row"])
    status = Status.loads(claim.status)
    session.last_seen, session.latency = status.last_seen, status.latency
    if outdated:
        await _study(session, await _recent_readings(store, session))
        session.journal.note(session.next_step, "config", "a new learner learned from the history")
        session.wants_checkpoint = True
    async for row in in_turns(claim.journal):
        session.replay(row)
    session.condition = condition_of(session.controller)
    return session


async def _study(session: Session, log: Sequence[Reading]) -> None:
    async for _ in in_turns(study(session.failsafe, session.config, log)):
        pass


async def _recent_readings(store: Store, session: Session) -> list[Reading]:
    """Return the latest steps before the checkpoint, as a log."""
    layout, readings = session.layout, []
    first = max(session.next_step - MAX_HISTORY, 0)
    before: list[float] | None = None
    async for page in history.pages(store, session.lease.key, layout, first):
        for row in page[page[:, STEP] < session.next_step].tolist():
            reading = Reading(row[layout.y], setpoint=row[layout.setpoint])
            if before is not None and before[STEP] + 1 == row[STEP]:
                reading = reading._replace(applied=before[layout.u], cost=before[COST])
            readings.append(reading._replace(context=row[layout.context]))
            before = row
    return readings
