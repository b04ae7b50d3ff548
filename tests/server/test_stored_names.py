"""The names under which everything but the learners is stored are part of the store's format.

Once a format is released, a change to this list needs a migration. Then write it again with
`python -m tests.server.test_stored_names`.
"""

from pathlib import Path

from pronc_control import trial
from pronc_control.conditions import Condition
from pronc_control.config import Config
from pronc_control.steps import Decision
from pronc_server.fleet.checkpoints import take_write
from pronc_server.sessions.chronicle import Notice
from pronc_server.sessions.session import Session
from pronc_server.steps.rows import CONDITION_BITS, TURN_CODES
from pronc_server.store import snapshot
from pronc_server.store.schema import FORMAT_VERSION
from tests.heater import heater_config

PINNED = Path(__file__).with_name("stored_names.txt")
BY_POSITION = (Decision, Condition, Notice, trial.Standing, trial.Schedule, trial.Result)


def lines_of(path, value):
    """Yield a line for each table of a state, with its names."""
    if isinstance(value, list) and value:
        yield from lines_of(f"{path}[]", value[0])
    elif isinstance(value, dict) and value and not path.endswith("failsafe.learner"):
        yield f"{path}: {' '.join(sorted(value))}"
        for name in sorted(value):
            yield from lines_of(f"{path}.{name}", value[name])


def stored_names():
    session = Session("oven", Config.parse(heater_config(context=[{"name": "door"}])))
    session.journal.secure()
    roles = dict.fromkeys(column.role for column in session.journal.layout.columns)
    lines = [
        f"format: {FORMAT_VERSION}",
        *lines_of("snapshot", snapshot.decode(take_write(session).checkpoint.snapshot)),
        *(f"{kind.__name__}, in order: {' '.join(kind._fields)}" for kind in BY_POSITION),
        f"a row, in order: {' '.join(roles)}",
        f"conditions, by bit: {' '.join(CONDITION_BITS)}",
        f"turns: {TURN_CODES}",
    ]
    return "\n".join(lines) + "\n"


def test_the_stored_names_are_those_of_this_format():
    assert stored_names() == PINNED.read_text(), __doc__


if __name__ == "__main__":
    PINNED.write_text(stored_names())
