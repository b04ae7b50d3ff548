"""A session's configuration: every setting, its default, and the rules between them."""

import math
from collections import Counter
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pronc_control.auto.options import AutoOptions
from pronc_control.papers.options import PaperOptions
from pronc_control.settings import InvalidInputError, Settings

MAX_INPUTS = 16
MAX_OUTPUTS = 16
MAX_CONTEXT = 8
MAX_LEVELS = 64
MAX_NAME_LENGTH = 64

Mode = Literal["learning", "frozen", "shadow", "manual", "off"]


def check_name(name: str, field: str = "") -> str:
    """Return the name of a session, signal or comparator, or raise `InvalidInputError`."""
    where = f"{field}: " if field else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        cause = f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(name)}"
        raise InvalidInputError(where + cause)
    if not name.isprintable() or name != name.strip():
        raise InvalidInputError(f"{where}{name!r} has a control character, or a space at one end")
    return name


Name = Annotated[str, AfterValidator(lambda name: check_name(name))]


class Signal(Settings):
    name: Name
    unit: str = Field("", max_length=MAX_NAME_LENGTH)


class Input(Signal):
    """An actuator."""

    low: float
    high: float
    safe: float | Literal["hold"]
    nominal: float | None = None
    max_rate: float | None = Field(None, gt=0)
    deadband: float = Field(0.0, ge=0)
    hold_steps: int = Field(1, ge=0, le=1_000_000)
    levels: tuple[float, ...] = Field((), max_length=MAX_LEVELS, exclude_if=not_)
    min_on_steps: int = Field(0, ge=0, le=1_000_000, exclude_if=not_)
    min_off_steps: int = Field(0, ge=0, le=1_000_000, exclude_if=not_)

    @property
    def operating_point(self) -> float:
        """Where baselines and learners start: `nominal`, or else `safe`."""
        return float(self.safe) if self.nominal is None else self.nominal

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def slack(self) -> float:
        """By how much the actuator may miss a command and still count as having obeyed."""
        return self.deadband + 0.01 * self.span

    @field_validator("safe", mode="before")
    @classmethod
    def _number_or_hold(cls, safe: object) -> object:
        if safe != "hold" and (safe is None or isinstance(safe, str | bool)):
            raise ValueError(f'must be a number or "hold", not {safe!r}')
        return safe

    @model_validator(mode="after")
    def _limits_can_all_hold(self) -> Self:
        if not 0 < self.span < math.inf:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.safe == "hold" and self.nominal is None:
            raise ValueError('nominal is required when safe is "hold"')
        for key, value in (("safe", self.safe), ("nominal", self.nominal)):
            if isinstance(value, float) and not self.low <= value <= self.high:
                raise ValueError(f"{key} ({value:g}) is outside {self.low:g} to {self.high:g}")
        for key, most in (("max_rate", self.max_rate), ("half the range", self.span / 2)):
            if most is not None and self.deadband > most:
                raise ValueError(
                    f"deadband ({self.deadband:g}) exceeds {key} ({most:g}), "
                    "so the actuator could be left with no move to make"
                )
        return self


class Output(Signal):
    """A sensor. `low` and `high` are its alarm limits."""

    setpoint: float | None = None
    low: float | None = None
    high: float | None = None
    keep_low: float | None = None
    keep_high: float | None = None
    optional: bool = Field(False, exclude_if=not_)

    @field_validator("setpoint", mode="before")
    @classmethod
    def _nan_is_none(cls, value: object) -> object:
        return None if isinstance(value, float) and math.isnan(value) else value

    @model_validator(mode="after")
    def _limits_are_ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self


class ConstantSettings(Settings):
    """Hold every input at its nominal value."""

    kind: Literal["constant"] = "constant"


class Loop(Settings):
    """One PI loop. Without `ti_steps` it is proportional only."""

    input: Name
    output: Name
    kp: float
    ti_steps: float | None = Field(None, gt=0)


class PISettings(Settings):
    kind: Literal["pi"]
    loops: tuple[Loop, ...] = Field(min_length=1, max_length=MAX_INPUTS)


class StateFeedbackSettings(Settings):
    kind: Literal["state_feedback"]
    gain: tuple[tuple[float, ...], ...]


class Stage(Settings):
    """`on` above `off` cools; below it, heats."""

    on: float
    off: float


class ThermostatLoop(Settings):
    """While stage n is the highest that runs, the input stands at `levels[n]`."""

    input: Name
    output: Name
    stages: tuple[Stage, ...] = Field(min_length=1, max_length=MAX_LEVELS - 1)


class ThermostatSettings(Settings):
    kind: Literal["thermostat"]
    loops: tuple[ThermostatLoop, ...] = Field(min_length=1, max_length=MAX_INPUTS)


class ExternalSettings(Settings):
    """The site's own controller, whose action comes with each step."""

    kind: Literal["external"]


BaselineSettings = (
    ConstantSettings | PISettings | StateFeedbackSettings | ThermostatSettings | ExternalSettings
)


class Config(Settings):
    """Everything that a session is told about its plant."""

    period: float | None = Field(None, gt=0)
    deadline: float | None = Field(None, gt=0)
    ride_through: int = Field(5, ge=0, le=1_000_000)
    seed: int = Field(0, ge=0, lt=2**63)
    mode: Mode = "learning"
    cost_unit: str = Field("", max_length=MAX_NAME_LENGTH, exclude_if=not_)
    controller: AutoOptions | PaperOptions = Field(AutoOptions(), discriminator="kind")
    inputs: tuple[Input, ...] = Field(max_length=MAX_INPUTS)
    outputs: tuple[Output, ...] = Field(max_length=MAX_OUTPUTS)
    context: tuple[Signal, ...] = Field((), max_length=MAX_CONTEXT)
    baseline: BaselineSettings = Field(ConstantSettings(), discriminator="kind")

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (*self.inputs, *self.outputs, *self.context)

    @property
    def setpoint(self) -> list[float]:
        """The outputs' targets, NaN where one has none."""
        return [math.nan if signal.setpoint is None else signal.setpoint for signal in self.outputs]

    @property
    def keep_low(self) -> list[float]:
        """The lower ends of the operating ranges, infinite where there is no bound."""
        return [-math.inf if s.keep_low is None else s.keep_low for s in self.outputs]

    @property
    def keep_high(self) -> list[float]:
        return [math.inf if s.keep_high is None else s.keep_high for s in self.outputs]

    @field_validator("controller", mode="before")
    @classmethod
    def _auto_by_default(cls, table: Any) -> Any:
        return {"kind": "auto", **table} if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for key, signals in (("inputs", self.inputs), ("outputs", self.outputs)):
            if not signals:
                raise ValueError(f"{key}: at least one is required")
        if repeated := _repeated([signal.name for signal in self.signals]):
            raise ValueError(f"name: {repeated!r} is used for more than one signal")
        if self.deadline is not None and (self.period is None or self.deadline > self.period):
            raise ValueError("deadline: needs a period, and must not exceed it")
        self._check_baseline()
        self.controller.check_fits(len(self.inputs), len(self.outputs))
        return self

    def _check_baseline(self) -> None:
        inputs = [signal.name for signal in self.inputs]
        setpoints = {signal.name: signal.setpoint for signal in self.outputs}
        if isinstance(self.baseline, StateFeedbackSettings):
            if [len(row) for row in self.baseline.gain] != [len(setpoints)] * len(inputs):
                raise ValueError(
                    f"baseline.gain: needs {len(inputs)} rows (one for each input) "
                    f"of {len(setpoints)} numbers (one for each output)"
                )
        elif isinstance(self.baseline, PISettings):
            for index, loop in enumerate(self.baseline.loops):
                where = f"baseline.loops[{index}]"
                if loop.input not in inputs:
                    raise ValueError(f"{where}.input: {loop.input!r} is not one of {inputs}")
                if loop.output not in setpoints:
                    raise ValueError(
                        f"{where}.output: {loop.output!r} is not one of {[*setpoints]}"
                    )
                if setpoints[loop.output] is None:
                    raise ValueError(f"{where}.output: {loop.output!r} needs a setpoint")
            if repeated := _repeated([loop.input for loop in self.baseline.loops]):
                raise ValueError(f"baseline.loops: input {repeated!r} is in more than one loop")


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
