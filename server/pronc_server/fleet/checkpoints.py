"""What the store keeps of a session, and the session that can be made of that again.

A snapshot has three parts:

- `facts`, the little that must never be lost. They are stored a second time on their own.
- `controller`, its whole state, from which it goes on bit for bit.
- `learner`, which says what kind of state the learner has. After a migration there is no
  `controller`, and this holds the learner's state as a restore point does.

A restore point is the learner's state alone, kept for a rollback. The manual and the commands call
that a snapshot, and this one a checkpoint.
"""

import json
import time

from pronc_control.config import Config
from pronc_control.kinds import build_learner
from pronc_control.learner import Learner
from pronc_control.state import State
from pronc_control.steps import Decision
from pronc_server.sessions.session import Session
from pronc_server.steps.rows import TARGETS, Layout
from pronc_server.store import snapshot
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
    """Keep the learner's state for a rollback, unless it is only standing in for a study."""
    learner, journal = session.recovery.learner, session.journal
    if not journal.wants_relearning:
        body = snapshot.encode(_learner_tag(learner, journal.layout) | {"state": learner.state()})
        if not session.large:  # its megabytes would hold up the loop
            body = snapshot.compress(body)
        journal.keep(RestorePoint(session.next_step, time.time(), body))


def parse_config(text: str) -> Config:
    return Config.parse(json.loads(text), stored=True)


def restore(name: str, stored: State) -> Session:
    """Return the session of a snapshot. Its journal says whether it still wants a learner."""
    facts, saved = stored["facts"], stored["learner"]
    if "controller" not in stored:
        return rebuild(name, facts, saved)
    session = Session(name, parse_config(facts["config"]))
    if saved != _learner_tag(session.recovery.learner, session.journal.layout):
        return rebuild(name, facts)
    _restore_session(session, facts, stored["controller"])
    return session


def rebuild(name: str, facts: State, saved_learner: State | None = None) -> Session:
    """Return a new session that has the facts of an old one."""
    session = Session(name, parse_config(facts["config"]))
    controller, journal = session.controller, session.journal
    _restore_session(session, facts, controller.state())
    controller.modes.restore(_completed(facts["modes"], controller.modes.state()))
    controller.trial.restore(_completed(facts["trial"], controller.trial.state()))
    controller.resume(session.last, **facts["targets"])
    learner = usable_learner(session.config, saved_learner) if saved_learner else None
    controller.roll_back(learner)
    journal.wants_relearning = learner is None
    journal.secure()
    return session


def usable_learner(config: Config, saved: State) -> State | None:
    """Return a saved learner's state, unless it is of another version or of other signals."""
    learner = build_learner(config)
    if any(saved[name] != value for name, value in _learner_tag(learner, Layout(config)).items()):
        return None
    try:
        learner.restore(saved["state"])
    except KeyError:  # it stores more than it did then
        return None
    return learner.state()


def _checkpoint(session: Session) -> Checkpoint:
    journal, controller = session.journal, session.controller
    if journal.restore_point_due(session.next_step):
        keep_restore_point(session)
    journal.seal(session.last_seen or time.time())
    config, state = session.config.model_dump_json(), session.state()
    tag = _learner_tag(session.recovery.learner, journal.layout)
    whole = {"controller": state.pop("controller"), "learner": tag}
    facts = {
        "config": config,
        "session": state,
        "last": session.last,
        "targets": {name: getattr(controller, name) for name in TARGETS},
        "modes": controller.modes.state(),
        "trial": controller.trial.state(),
    }
    bodies = snapshot.encode(facts), snapshot.encode(whole | {"facts": facts})
    checkpoint = Checkpoint(config, *bodies, journal.blocks, journal.restore_points)
    journal.blocks, journal.restore_points = [], []
    return checkpoint


def _restore_session(session: Session, facts: State, controller: State) -> None:
    session.restore(_completed(facts["session"], session.state()) | {"controller": controller})
    session.last = facts["last"] and Decision(*facts["last"])


def _completed(stored: State, new: State) -> State:
    """What an earlier format did not store starts as it does in a new session."""
    return new | {
        name: _completed(value, new[name]) if _are_states(value, new.get(name)) else value
        for name, value in stored.items()
    }


def _are_states(*values: object) -> bool:
    return all(isinstance(value, dict) for value in values)


def _learner_tag(learner: Learner, layout: Layout) -> State:
    return {"version": learner.VERSION, "signals": layout.signature.hex()}
