"""Turns a session into what the store keeps of it. `recovery` is the way back."""

import time

from pronc_server import snapshot
from pronc_server.session import Session
from pronc_server.store.records import Checkpoint, RestorePoint, Write


def take_write(session: Session) -> Write:
    """Hand over everything that is not yet stored."""
    journal, checkpoint, status = session.journal, None, None
    if journal.checkpoint_due(session.lease.key, timed=session.config.period is not None):
        checkpoint = _checkpoint(session)
    if checkpoint or journal.wants_status:
        status, journal.unpublished = session.status().dumps(), False
    write = Write(
        session.lease, journal.entries, journal.events, status, checkpoint, journal.wants_durability
    )
    journal.entries, journal.events = [], []
    journal.wants_status = journal.wants_checkpoint = journal.wants_durability = False
    return write


def keep_restore_point(session: Session) -> None:
    learner = session.failsafe.learner
    body = snapshot.encode({"version": learner.VERSION, "learner": learner.state()})
    session.journal.keep(RestorePoint(session.next_step, time.time(), body))


def _checkpoint(session: Session) -> Checkpoint:
    journal = session.journal
    if journal.restore_point_due(session.next_step):
        keep_restore_point(session)
    points, journal.restore_points = journal.restore_points, []
    block = journal.seal(session.last_seen or time.time())
    state = {
        "version": session.failsafe.learner.VERSION,
        "session": session.state(),
        "last": session.last,
        "last_row": journal.last_row.hex(),
    }
    return Checkpoint(session.config.model_dump_json(), snapshot.encode(state), block, points)
