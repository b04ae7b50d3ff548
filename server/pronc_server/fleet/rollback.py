"""Puts a session's learner back at an earlier step."""

from grpc import StatusCode

from pronc_control.settings import InvalidInputError
from pronc_server.fleet import checkpoints, relearning
from pronc_server.fleet.fleet import Fleet
from pronc_server.refusal import RefusedError
from pronc_server.sessions.session import Session
from pronc_server.store import reads, snapshot


async def roll_back(fleet: Fleet, name: str, step: int, *, by: str) -> int:
    """Go back to the latest restore point at or before a step. Return that point's step.

    If today's learner cannot take that point up, it learns from the history up to it.
    """
    before = await fleet.load(name)
    key, config, signals = before.lease.key, before.config, before.journal.layout.signature
    point = await fleet.store.read(reads.restore_point, key, step)
    if point is None:
        raise InvalidInputError(f"step: there is no snapshot at or before {step}")
    saved = checkpoints.usable_learner(config, snapshot.decode(point.body)) if point.body else None
    learner = saved or await relearning.learn(
        config, await relearning.recent_log(fleet.store, key, config, 0, point.step)
    )

    def change(session: Session) -> None:
        journal = session.journal
        if (session.lease.key, journal.layout.signature) != (key, signals):
            raise RefusedError(StatusCode.ABORTED, "the session changed meanwhile: ask again")
        if not point.body:
            text = f"damage to the snapshot of step {point.step}: it was learned from the history"
            journal.note(session.next_step, "damage", text)
        checkpoints.keep_restore_point(session)
        session.revert(learner, point.step, by)
        journal.lineage, journal.wants_relearning = [point.step, session.next_step], False

    await fleet.change(name, change)
    return point.step
