"""The mode in force, and the one rule by which a request changes it.

Requests come from an operator, from the plant's program and from its config file. One may arrive
long after it was made, as when a link returns, and may arrive twice. So each says when it was
made, on the server's clock, and:

1. One that is no later than the last from the same origin is a repeat, or was overtaken.
2. Otherwise a stop holds: whoever asked for something else since did not know of it.
3. Any other holds only if it was made after the request in force, and undoes an operator's stop
   only if it was made in the knowledge of it.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from pronc_control.config import Config, Mode
from pronc_control.settings import InvalidInputError
from pronc_control.state import Stateful, stored
from pronc_control.steps import check_length

Origin = Literal["operator", "plant", "file"]


class Modes(Stateful):
    STATE = stored("mode", "manual", "made", "heard", "filed", "revision", "stopped")

    def __init__(self, config: Config) -> None:
        self._inputs = config.inputs
        self.mode: Mode = config.mode
        self.manual: list[float] | None = None
        """The operator's values, or None to stay where the actuators stand."""
        self.made = 0.0
        """When the latest request that held was made."""
        self.heard: dict[str, float] = {}
        """When each origin made its latest request."""
        self.filed: Mode | None = config.mode
        """What the config said when it was last opened, if that is known."""
        self.revision = 0
        """Counts the requests that have held."""
        self.stopped = 0
        """The revision of an operator's stop, while the mode is still off."""

    def check(self, mode: Mode, u: Sequence[float]) -> None:
        """Raise `InvalidInputError` unless this can be requested."""
        if not len(u):
            return
        if mode != "manual":
            raise InvalidInputError(f"u: only manual mode takes values, not {mode}")
        check_length("u", u, self._inputs)
        for value, signal in zip(u, self._inputs, strict=True):
            signal.check_takes(f"u: {signal.name} = {value:g}", value)

    def request(
        self,
        mode: Mode,
        u: Sequence[float] = (),
        origin: Origin = "operator",
        made: float | None = None,
        known: int | None = None,
    ) -> bool:
        """Apply the rule, and return whether the request holds.

        `known` is the last revision that its maker knew of. By default it is made now, knowing all.
        """
        self.check(mode, u)
        made = self.clock(0.0) if made is None else made
        if self.has_heard(origin, made):
            return False
        self.heard[origin] = made
        unaware = known is not None and known < self.stopped
        if mode != "off" and (made <= self.made or unaware):
            return False
        self.adopt(mode, u)
        self.made = max(self.made, made)
        self.revision += 1
        if mode != "off":
            self.stopped = 0
        elif origin == "operator":
            self.stopped = self.revision
        return True

    def adopt(self, mode: Mode, u: Sequence[float]) -> None:
        """Take a mode that was settled elsewhere, as the client's copy of a session does."""
        self.mode, self.manual = mode, list(u) or None

    def has_heard(self, origin: Origin, made: float) -> bool:
        return made <= self.heard.get(origin, -math.inf)

    def change_writer(self) -> None:
        """Start the plant's order afresh: the last writer's requests can no longer arrive."""
        self.heard.pop("plant", None)

    def refile(self, mode: Mode) -> bool:
        """Note what the config says now. Return whether that has changed, and so is a request."""
        before, self.filed = self.filed, mode
        return before not in (None, mode)

    def clock(self, now: float) -> float:
        """Return `now`, or if the clock was set back, a time just after every request so far."""
        return max(now, math.nextafter(self.made, math.inf))

    @contextmanager
    def recalling(self, mode: Mode) -> Iterator[None]:
        """Stand in the mode of a past step while it is taken in. That is no request."""
        in_force, self.mode = self.mode, mode
        try:
            yield
        finally:
            self.mode = in_force
