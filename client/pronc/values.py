"""What a plant's program gives and gets at each step."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from pronc.signals import Forecasts, Values, flags, forecast, number, truth, vector
from pronc_api.convert import reading_to_wire
from pronc_api.limits import MAX_COMPARATORS
from pronc_api.v1.control_pb2 import Step
from pronc_control import steps
from pronc_control.config import Config, Mode, check_name
from pronc_control.settings import InvalidInputError
from pronc_control.steps import Source, Turn


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    """What the actuators are to do. `u` is finite and within every limit of the config."""

    u: NDArray[np.float64]
    """In the order of `inputs`."""
    source: Source
    reason: str
    """Why, when this is not simply the learner's action."""
    step: int
    mode: Mode
    proposal: NDArray[np.float64] | None = None
    """In shadow mode, what the learner would have done."""
    turn: Turn = ""
    """During a trial, whose turn it is."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What a plant reports at one step."""

    y: Values
    """The outputs now."""
    cost: float | None = None
    """The cost of the previous action."""
    setpoint: Values | None = None
    """New targets, from this step on. A missing one stays as it was."""
    applied: Values | None = None
    """What the actuators really did with the previous action; at first, where they stand."""
    context: Values | None = None
    """The measured disturbances now."""
    curvature: float | None = None
    """A lower bound on the curvature of `cost`, for the `curvature` controller."""
    time: float | None = None
    """Seconds since 1970. The default is this machine's clock."""
    comparator_costs: Mapping[str, float | None] | None = None
    """What other controllers would have paid instead of `cost`, by name."""
    flagged: Collection[str] | None = None
    """The outputs whose readings the plant marks as bad. They count as missing."""
    overridden: bool = False
    """Whether something else, such as a local manual switch, drove the plant at the last step."""
    keep_low: Values | None = None
    keep_high: Values | None = None
    """New operating ranges. A missing end stays as it was, and an infinite one is no bound."""
    baseline: Values | None = None
    """What an external baseline would do at this step."""
    forecast: Forecasts | None = None
    """Coming values of "context", "setpoint", "keep_low" or "keep_high", from the next step on."""
    delegated: bool = False
    """Whether the plant's own controller drove at the last step, by arrangement."""


class Details(TypedDict, total=False):
    """The rest of a `Reading`, as the keyword arguments of a step."""

    setpoint: Values | None
    applied: Values | None
    context: Values | None
    curvature: float | None
    time: float | None
    comparator_costs: Mapping[str, float | None] | None
    flagged: Collection[str] | None
    overridden: bool
    keep_low: Values | None
    keep_high: Values | None
    baseline: Values | None
    forecast: Forecasts | None
    delegated: bool


def to_step(
    reading: Reading, config: Config, check: Callable[[steps.PlainReading], None] | None = None
) -> Step:
    """Put a reading in the config's order, and check it: by `check`, or else by the config."""
    y = vector("y", reading.y, config.outputs)
    if reading.flagged is not None and (bad := flags(reading.flagged, config.outputs)):
        y = [math.nan if s.name in bad else v for s, v in zip(config.outputs, y, strict=True)]
    curvature = number("curvature", reading.curvature)
    plain = steps.PlainReading(
        y,
        number("cost", reading.cost),
        vector("applied", reading.applied, config.inputs),
        vector("setpoint", reading.setpoint, config.outputs),
        vector("context", reading.context, config.context),
        0.0 if math.isnan(curvature) else curvature,
        number("time", reading.time),
        truth("overridden", reading.overridden),
        vector("keep_low", reading.keep_low, config.outputs),
        vector("keep_high", reading.keep_high, config.outputs),
        vector("baseline", reading.baseline, config.inputs),
        None if reading.forecast is None else forecast(reading.forecast, config),
        truth("delegated", reading.delegated),
    )
    if check:
        check(plain)
    else:
        plain.check(config)
    step = reading_to_wire(plain)
    if reading.comparator_costs is not None:
        _add_comparators(step, reading.comparator_costs)
    return step


def _add_comparators(step: Step, costs: Mapping[str, float | None]) -> None:
    if not hasattr(costs, "items"):  # a Series has them too, and is no `Mapping`
        raise InvalidInputError(f"comparator_costs: must be a mapping by name, not {costs!r:.60}")
    for name, value in costs.items():
        cost = number(f"comparator_costs[{name!r}]", value)
        if math.isinf(cost) or len(step.comparator_costs) == MAX_COMPARATORS:
            raise InvalidInputError(f"comparator_costs: at most {MAX_COMPARATORS}, none infinite")
        step.comparator_costs[check_name(str(name), "comparator_costs")] = cost
