"""Puts a session's learner back at an earlier step."""

from grpc import StatusCode

from pronc_control.settings import InvalidInputError
from pronc_server import snapshot
from pronc_server.checkpoints import keep_restore_point
from pronc_server.fleet import Fleet
from pronc_server.refusal import RefusedError
from pronc_server.session import Session
from pronc_server.store import reads


async def roll_back(fleet: Fleet, name: str, step: int, *, by: str) -> int:
    """Go back to the latest restore point at or before a step. Return that point's step."""
    key = (await fleet.listing(name)).lease.key
    point = await fleet.store.read(reads.restore_point, key, step)
    if point is None:
        raise InvalidInputError(f"step: there is no snapshot at or before {step}")
    stored = snapshot.decode(point.body)

    def change(session: Session) -> None:
        if stored["version"] != session.failsafe.learner.VERSION:
            message = f"the snapshot of step {point.step} is from another version of the learner"
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
        keep_restore_point(session)
        session.revert(stored["learner"], point.step, by)

    await fleet.change(name, change)
    return point.step
