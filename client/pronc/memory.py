"""What a client remembers of a session across its own restart, and its form in a `StateFile`."""

import json
import logging
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from pronc.state_file import StateFile
from pronc_api.convert import reading_from_wire
from pronc_api.v1.config_pb2 import MODE_OFF
from pronc_api.v1.control_pb2 import ChangeMode, Opened, Step
from pronc_control.config import Config, Mode
from pronc_control.settings import InvalidInputError

FORMAT = 1
KINDS = ("inputs", "outputs", "context")

log = logging.getLogger(__name__)


class Memory(NamedTuple):
    opened: Opened
    """The session as it stood before `steps`, but with the latest mode and targets."""
    steps: Sequence[Step] = ()
    """From the last that the server is known to have, each with its `taken`."""
    pending: ChangeMode | None = None
    config_mode: Mode | None = None
    """The config's `mode` at the last open."""
    offset: float = 0.0
    """The server's clock, less this computer's."""

    @property
    def whole(self) -> bool:
        """Whether it is enough to start from. Otherwise it holds only a stop."""
        return bool(self.opened.identity)

    def head(self, config: Config) -> list[bytes]:
        facts = {kind: _names(config, kind) for kind in KINDS}
        facts_text = json.dumps([FORMAT, facts, self.config_mode, self.offset])
        session = Opened(identity=self.opened.identity, in_force=self.opened.in_force)
        pending = (self.pending or ChangeMode()).SerializeToString()
        return [facts_text.encode(), session.SerializeToString(), pending]

    def tail(self) -> list[bytes]:
        return [message.SerializeToString() for message in (self.opened, *self.steps)]

    @classmethod
    def load(cls, file: StateFile, name: str, config: Config) -> Self | None:
        """Return what the file holds that is whole, and fits the config as it is now."""
        memory = cls._parse(file.read(), config)
        if memory is None and file.exists:
            log.warning("session %r ignores %s: damaged, or of another plant", name, file.path)
        if file.stopped and not (memory and memory.pending and memory.pending.mode == MODE_OFF):
            stop = ChangeMode(session=name, mode=MODE_OFF)
            return (memory or cls(Opened()))._replace(pending=stop)
        return memory

    @classmethod
    def _parse(cls, records: list[bytes], config: Config) -> Self | None:
        if len(records) < 3 or (facts := json.loads(records[0]))[0] != FORMAT:
            return None
        _, names, config_mode, offset = facts
        if names["inputs"] != _names(config, "inputs"):
            return None
        opened = Opened.FromString(b"".join(records[3:4]))
        session = Opened.FromString(records[1])
        opened.identity = session.identity
        opened.in_force.CopyFrom(session.in_force)
        _fit(opened, names, config)
        steps: list[Step] = []
        for step in map(Step.FromString, records[4:]):
            if step.number != opened.next_step + len(steps):
                break  # left over from a longer tail
            steps.append(_fit_step(step, names, config))
        pending = ChangeMode.FromString(records[2])
        return cls(opened, steps, pending if pending.mode else None, config_mode, offset)


def _fit(message: Opened | Step, names: dict[str, list[str]], config: Config) -> None:
    """Match a message's columns by name to the config's signals, which may have changed."""
    for field in ("y", "setpoint", "keep_low", "keep_high", "context"):
        kind = "context" if field == "context" else "outputs"
        if values := getattr(message, field, None):
            by_name = dict(zip(names[kind], values, strict=True))
            values[:] = [by_name.get(name, math.nan) for name in _names(config, kind)]


def _fit_step(step: Step, names: dict[str, list[str]], config: Config) -> Step:
    if any(names[kind] != _names(config, kind) for kind in KINDS):
        _fit(step, names, config)
        step.ClearField("forecast")
    try:
        reading_from_wire(step, step.time).check(config)
    except InvalidInputError:  # what was measured and done stays true under any limits
        for field in ("setpoint", "keep_low", "keep_high", "baseline", "forecast"):
            step.ClearField(field)
    return step


def _names(config: Config, kind: str) -> list[str]:
    return [signal.name for signal in getattr(config, kind)]
