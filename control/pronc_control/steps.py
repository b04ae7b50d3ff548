"""What goes into one step and what comes out, as plain floats in the order of the config."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pronc_control.config import LARGEST_SETTING, Config, Output, Signal
from pronc_control.forecast import MAX_FORECAST, Forecast
from pronc_control.settings import InvalidInputError

MAX_HISTORY = 5000
"""The most logged readings that a session may start from."""
LAST_TIME = 253_402_300_799
"""The end of the year 9999. Any time since 1978 is past it, if given in milliseconds."""

Source = Literal["learner", "baseline", "manual", "safe", "fallback"]
Turn = Literal["learner", "baseline", ""]
"""Empty outside a trial."""


class PlainReading(NamedTuple):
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
            if any(map(math.isinf, self.setpoint)):
                raise InvalidInputError("setpoint: must be finite or missing, not infinity")
            _check_targets("setpoint", self.setpoint, config.outputs)
        if len(self.keep_low):
            _check_targets("keep_low", self.keep_low, config.outputs)
        if len(self.keep_high):
            _check_targets("keep_high", self.keep_high, config.outputs)
        if len(self.baseline):
            if config.baseline.kind != "external":
                kind = config.baseline.kind
                raise InvalidInputError(f'baseline: only kind "external" takes it, not "{kind}"')
            check_length("baseline", self.baseline, config.inputs)
            if any(map(math.isinf, self.baseline)):
                raise InvalidInputError("baseline: must be finite or missing, not infinity")
        if self.forecast is not None:
            _check_forecast(self.forecast, config)
        if math.isinf(self.cost):
            raise InvalidInputError("cost: must be finite or missing, not infinity")
        if math.isinf(self.time):
            raise InvalidInputError("time: must be finite, not infinity")
        if self.time > LAST_TIME:
            raise InvalidInputError(
                f"time: {self.time:g} is after the year 9999. Give seconds since 1970, "
                "not milliseconds"
            )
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


def _check_targets(field: str, values: Sequence[float], outputs: Sequence[Output]) -> None:
    check_length(field, values, outputs)
    for value, output in zip(values, outputs, strict=True):
        if math.isfinite(value) and (cause := output.objection(value)):
            raise InvalidInputError(f"{field}: {cause}")


def _check_forecast(forecast: Forecast, config: Config) -> None:
    for key, table in zip(forecast._fields, forecast, strict=True):
        if table is None:
            continue
        field = f"forecast.{key}"
        names = [s.name for s in (config.context if key == "context" else config.outputs)]
        if table.ndim != 2 or (len(table) and table.shape[1] != len(names)):
            raise InvalidInputError(
                f"{field}: wrong shape: expected a row for each step, with {len(names)} values "
                f"for {names}, got {table.shape}"
            )
        if len(table) > MAX_FORECAST:
            raise InvalidInputError(f"{field}: at most {MAX_FORECAST} steps, not {len(table)}")
        if not table.size:
            continue
        if key in ("context", "setpoint") and np.isinf(table).any():
            raise InvalidInputError(f"{field}: must be finite or missing, not infinity")
        bounded = np.where(np.isinf(table), math.nan, table)
        for extreme in (np.fmin.reduce(bounded).tolist(), np.fmax.reduce(bounded).tolist()):
            if key != "context":
                _check_targets(field, extreme, config.outputs)
            elif any(abs(value) > LARGEST_SETTING for value in extreme):
                raise InvalidInputError(f"{field}: has a value beyond ±{LARGEST_SETTING:g}")
