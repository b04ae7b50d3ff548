"""What goes into one step and what comes out, as plain floats in the order of the config."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pronc_control.config import Config, Signal
from pronc_control.forecast import Forecast
from pronc_control.settings import InvalidInputError

MAX_HISTORY = 5000
"""The most logged readings that a session may start from."""

Source = Literal["learner", "baseline", "manual", "safe", "fallback"]
Turn = Literal["learner", "baseline", ""]


class Reading(NamedTuple):
    """What a plant reports at one step. NaN is "missing"; an empty sequence is "not given"."""

    y: Sequence[float]
    cost: float = math.nan
    """The cost of the previous action."""
    applied: Sequence[float] = ()
    """What the actuators did with the previous action. If not given, they did as told."""
    setpoint: Sequence[float] = ()
    """New targets. A missing one stays as it was."""
    context: Sequence[float] = ()
    curvature: float = 0.0
    time: float = math.nan
    """Seconds on the plant's clock."""
    overridden: bool = False
    """Whether something else drove the plant in place of the previous action."""
    keep_low: Sequence[float] = ()
    keep_high: Sequence[float] = ()
    """New operating ranges. A missing end stays as it was, and an infinite one is no bound."""
    baseline: Sequence[float] = ()
    """What an external baseline would do at this step."""
    forecast: Forecast | None = None
    """Each table given replaces the one that stood."""
    delegated: bool = False
    """Whether the plant's own controller drove in place of the previous action, as arranged."""

    def check(self, config: Config) -> None:
        """Raise `InvalidInputError` unless this can be a reading of the configured plant."""
        check_length("y", self.y, config.outputs)
        if len(self.applied):
            check_length("applied", self.applied, config.inputs)
        if len(self.context):
            check_length("context", self.context, config.context)
        if len(self.setpoint):
            check_length("setpoint", self.setpoint, config.outputs)
            if any(map(math.isinf, self.setpoint)):
                raise InvalidInputError("setpoint: must be finite or missing, not infinity")
        if math.isinf(self.cost):
            raise InvalidInputError("cost: must be finite or missing, not infinity")
        if math.isinf(self.time):
            raise InvalidInputError("time: must be finite, not infinity")
        if not 0 <= self.curvature < math.inf:
            raise InvalidInputError(f"curvature: must be finite and >= 0, not {self.curvature}")


class Decision(NamedTuple):
    """An action, and where it came from."""

    u: list[float]
    source: Source
    reason: str = ""
    proposal: list[float] | None = None
    """In shadow mode, what the learner would have done."""
    turn: Turn = ""
    """Whose turn it was, during a trial."""


def check_length(field: str, values: Sequence[float], signals: Sequence[Signal]) -> None:
    if len(values) != len(signals):
        names = [signal.name for signal in signals]
        raise InvalidInputError(
            f"{field}: wrong length: expected {len(names)} values, for {names}, got {len(values)}"
        )
