"""The settings of a plant's actuators, sensors and measured disturbances."""

import math
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from pronc_control.settings import InvalidInputError, Settings, is_stored

MAX_INPUTS = 16
MAX_OUTPUTS = 16
MAX_CONTEXT = 8
MAX_LEVELS = 64
MAX_NAME_LENGTH = 64
MAX_STEPS = 1_000_000
"""The longest that a setting may make anything wait."""
LARGEST_SETTING = 1e15
RESOLUTION = 1e-9
"""The least share of a number that a range or a rate may be. Less would be lost in rounding."""


def check_name(name: str, field: str = "") -> str:
    """Return the name of a session, signal or comparator, or raise `InvalidInputError`."""
    where = f"{field}: " if field else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        cause = f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(name)}"
        raise InvalidInputError(where + cause)
    if not name.isprintable() or name != name.strip():
        raise InvalidInputError(f"{where}{name!r} has a control character, or a space at one end")
    return name


def _check_unit(unit: str, info: ValidationInfo) -> str:
    if is_stored(info):  # it has to open, and must not reach a terminal as it is
        return "".join(char if char.isprintable() else " " for char in unit)
    if not unit.isprintable():
        raise ValueError(f"{unit!r} has a control character")
    return unit


def _check_size(value: float, info: ValidationInfo) -> float:
    if abs(value) > LARGEST_SETTING and not is_stored(info):
        raise ValueError(f"{value:g} is beyond ±{LARGEST_SETTING:g}")
    return value


def within(least: float, most: float) -> AfterValidator:
    """Limit a setting at both ends."""

    def check(value: float, info: ValidationInfo) -> float:
        if not least <= value <= most and not is_stored(info):
            raise ValueError(f"must be from {least:g} to {most:g}, not {value:g}")
        return value

    return AfterValidator(check)


Name = Annotated[str, AfterValidator(lambda name: check_name(name))]
Unit = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_check_unit)]
Quantity = Annotated[float, AfterValidator(_check_size)]


class Signal(Settings):
    name: Name
    unit: Unit = ""


class Input(Signal):
    """An actuator."""

    low: Quantity
    high: Quantity
    safe: float | Literal["hold"]
    nominal: float | None = None
    max_rate: float | None = Field(None, gt=0)
    deadband: float = Field(0.0, ge=0)
    hold_steps: int = Field(1, ge=0, le=MAX_STEPS)
    levels: tuple[float, ...] = Field((), max_length=MAX_LEVELS)
    min_on_steps: int = Field(0, ge=0, le=MAX_STEPS)
    min_off_steps: int = Field(0, ge=0, le=MAX_STEPS)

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

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value that it takes."""
        return (self.levels[0], self.levels[-1]) if self.levels else (self.low, self.high)

    @property
    def off(self) -> float:
        """The value at which it counts as off: 0 if it takes that, and otherwise its lowest."""
        takes_zero = 0 in self.levels if self.levels else self.low <= 0 <= self.high
        return 0.0 if takes_zero else self.ends[0]

    def check_takes(self, key: str, value: float) -> None:
        """Raise `InvalidInputError` unless the actuator can stand at this value."""
        if not self.low <= value <= self.high:
            raise InvalidInputError(f"{key} is outside {self.low:g} to {self.high:g}")
        if self.levels and value not in self.levels:
            raise InvalidInputError(f"{key} is not one of the levels {list(self.levels)}")

    @field_validator("safe", mode="before")
    @classmethod
    def _number_or_hold(cls, safe: object) -> object:
        if safe != "hold" and (safe is None or isinstance(safe, str | bool)):
            raise ValueError(f'must be a number or "hold", not {safe!r}')
        return safe

    @model_validator(mode="after")
    def _limits_can_all_hold(self, info: ValidationInfo) -> Self:
        if not 0 < self.span < math.inf:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if not is_stored(info):
            self._check_resolution()
        if self.levels:
            self._check_levels()
        if self.safe != "hold":
            self.check_takes(f"safe ({self.safe:g})", self.safe)
        elif self.nominal is None:
            raise ValueError('nominal is required when safe is "hold"')
        if self.nominal is not None and not self.low <= self.nominal <= self.high:
            raise ValueError(f"nominal ({self.nominal:g}) is outside {self.low:g} to {self.high:g}")
        for key, most in (("max_rate", self.max_rate), ("half the range", self.span / 2)):
            if most is not None and self.deadband > most:
                raise ValueError(
                    f"deadband ({self.deadband:g}) exceeds {key} ({most:g}), "
                    "so the actuator could be left with no move to make"
                )
        return self

    def _check_resolution(self) -> None:
        least = max(RESOLUTION * max(-self.low, self.high), 1 / LARGEST_SETTING)
        if self.span < least:
            raise ValueError(f"low and high must be at least {least:g} apart, not {self.span:g}")
        if self.max_rate is not None and self.max_rate < least:
            raise ValueError(f"max_rate must be at least {least:g}, not {self.max_rate:g}")

    def _check_levels(self) -> None:
        gaps = [above - below for below, above in pairwise(self.levels)]
        if not gaps or min(gaps) <= 0:
            raise ValueError(f"levels {list(self.levels)} must be two or more rising values")
        if self.levels[0] < self.low or self.levels[-1] > self.high:
            raise ValueError(f"levels must lie within {self.low:g} to {self.high:g}")
        if self.max_rate is not None and max(gaps) > self.max_rate * (1 + RESOLUTION):
            raise ValueError(
                f"max_rate ({self.max_rate:g}) is less than a gap between levels ({max(gaps):g}), "
                "so the actuator could never cross it"
            )
        if self.deadband > min(gaps):
            raise ValueError(
                f"deadband ({self.deadband:g}) exceeds a gap between levels ({min(gaps):g})"
            )


class Output(Signal):
    """A sensor. `low` and `high` are its alarm limits, and its operating range lies within them."""

    setpoint: Quantity | None = None
    low: Quantity | None = None
    high: Quantity | None = None
    keep_low: Quantity | None = None
    keep_high: Quantity | None = None
    optional: bool = False

    @property
    def limits(self) -> tuple[float, float]:
        """The alarm limits, infinite where there is none."""
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )

    def objection(self, target: float) -> str:
        """Say why the plant must not be steered to this value, or return ""."""
        if self.low is not None and target < self.low:
            return f"{target:g} is below the low alarm limit of {self.name} ({self.low:g})"
        if self.high is not None and target > self.high:
            return f"{target:g} is above the high alarm limit of {self.name} ({self.high:g})"
        if abs(target) > LARGEST_SETTING:
            return f"{target:g}, for {self.name}, is beyond ±{LARGEST_SETTING:g}"
        return ""

    @field_validator("setpoint", mode="before")
    @classmethod
    def _nan_is_none(cls, value: object) -> object:
        return None if isinstance(value, float) and math.isnan(value) else value

    @model_validator(mode="after")
    def _limits_are_ordered(self, info: ValidationInfo) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        keep_low, keep_high = self.keep_low, self.keep_high
        if keep_low is not None and keep_high is not None and keep_low > keep_high:
            raise ValueError(f"keep_low ({keep_low:g}) is above keep_high ({keep_high:g})")
        for key in () if is_stored(info) else ("setpoint", "keep_low", "keep_high"):
            target = getattr(self, key)
            if target is not None and (cause := self.objection(target)):
                raise ValueError(f"{key}: {cause}")
        return self
