"""Named trouble. Events, status, metrics, alerts and the page all read this one set."""

import math
from typing import Any, Literal, NamedTuple, get_args

from pronc_control.state import State, Stateful, stored

Kind = Literal[
    "alarm",
    "unresponsive",
    "frozen",
    "missing",
    "flapping",
    "wild",
    "stuck",
    "not_following",
    "dead_meter",
    "no_baseline",
    "irregular",
    "overridden",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The gravest first."""

RELAPSE_STEPS = 32
"""A condition that returns within this many steps of its end is chattering."""
_NOTED = 4
"""The place of the last step noted, in an entry of `Conditions.open`."""


class Condition(NamedTuple):
    """Something that is wrong. It is known by its kind and signal, and stays as it started."""

    kind: Kind
    signal: str
    """The name of the input, output or context signal; empty if it is the whole session's."""
    text: str
    since: float
    """Seconds on the plant's clock."""


class Conditions(Stateful):
    """The set in force. Between `begin_step` and `end_step`, `note` each thing that is wrong.

    A condition ends when it has not been noted for a while. One that keeps coming back lingers
    longer each time, so that chatter is one condition and not a flood of them.
    """

    STATE = stored("step", "open", "ended")

    def __init__(self) -> None:
        self.step = 0
        self.open: dict[str, list[Any]] = {}
        """By key: the `Condition`'s four fields, the last step it was noted, and its linger."""
        self.ended: dict[str, list[int]] = {}
        """By key: the step at which it last ended, and the linger that it had."""
        self.in_force: tuple[Condition, ...] = ()
        self._time = math.nan
        self._changed = False

    def begin_step(self, time: float) -> None:
        """A plant that gives no time has its steps for a clock."""
        self._time = float(self.step if math.isnan(time) else time)
        self.step += 1

    def note(self, kind: Kind, signal: str, text: str, linger: int = 0) -> None:
        """Start a condition, or keep it in force for this step and `linger` more."""
        key = f"{kind} {signal}"
        if key in self.open:
            self.open[key][_NOTED] = self.step
            return
        ended, before = self.ended.pop(key, (-math.inf, 0))
        if self.step - ended <= RELAPSE_STEPS:
            linger = max(linger, min(2 * before + 2, 2 * RELAPSE_STEPS))
        self.open[key] = [kind, signal, text, self._time, self.step, linger]
        self._changed = True

    def end(self, kind: Kind, signal: str) -> None:
        """End a condition now, because another has taken its place."""
        self._changed |= self.open.pop(f"{kind} {signal}", None) is not None

    def end_step(self) -> None:
        if self.open:
            for key, (*_, noted, linger) in list(self.open.items()):
                if self.step > noted + linger:
                    del self.open[key]
                    self.ended[key], self._changed = [self.step, linger], True
        if self._changed:
            self._publish()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._publish()

    def _publish(self) -> None:
        conditions = [Condition(*entry[:_NOTED]) for entry in self.open.values()]
        self.in_force = tuple(sorted(conditions, key=lambda c: (KINDS.index(c.kind), c.signal)))
        self._changed = False
