"""The cost of a step as a weighted sum of named terms. Nothing in a file is ever run as code."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pronc.bridge.registers import Register
from pronc_control.settings import Settings

Values = Mapping[str, float]


class Weighted(Settings):
    weight: float = Field(1.0, gt=0)


class Deviation(Weighted):
    """The distance of a signal from `target`, or else from its setpoint."""

    kind: Literal["squared", "absolute"]
    signal: str
    target: float | None = None

    def charge(self, values: Values, setpoints: Values) -> float:
        target = setpoints[self.signal] if self.target is None else self.target
        distance = abs(values[self.signal] - target)
        return distance * distance if self.kind == "squared" else distance


class Band(Weighted):
    """Nothing between `low` and `high`, and beyond them the distance, or its square."""

    kind: Literal["band"]
    signal: str
    low: float | None = None
    high: float | None = None
    squared: bool = False

    def charge(self, values: Values, setpoints: Values) -> float:
        value = values[self.signal]
        inside = value if self.low is None else max(value, self.low)
        distance = abs(value - (inside if self.high is None else min(inside, self.high)))
        return distance * distance if self.squared else distance

    @model_validator(mode="after")
    def _has_edges(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("a band needs low, high or both")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low:g}) must not be above high ({self.high:g})")
        return self


class Energy(Weighted):
    """A signal's size times a price: a number, or the name of a signal that carries the tariff."""

    kind: Literal["energy"]
    signal: str
    price: float | str = 1.0

    def charge(self, values: Values, setpoints: Values) -> float:
        price = values[self.price] if isinstance(self.price, str) else self.price
        return price * abs(values[self.signal])


class Meter(Weighted, Register):
    """A meter's register: a `rate` as it reads, a `counter` by how much it rose in the step."""

    kind: Literal["rate", "counter"]
    rollover: float | None = Field(None, gt=0)
    """Where a counter starts again from zero; by default, where its integer type overflows."""

    def rise(self, before: float, now: float) -> float:
        """Return how far a counter rose, or NaN if it was reset or replaced."""
        if not now < before:
            return now - before
        wrap = self.rollover or (2 ** (16 * self.width) * self.scale if self.is_integer else 0.0)
        wrapped = now - before + wrap
        return wrapped if 0 <= wrapped < wrap / 10 else math.nan


Term = Annotated[Deviation | Band | Energy | Meter, Field(discriminator="kind")]


class Cost:
    """Prices step after step. Any reading that it needs and lacks makes the cost NaN, not zero."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = [term for term in terms if not isinstance(term, Meter)]
        self.meters = [term for term in terms if isinstance(term, Meter)]
        self._last = [math.nan] * len(self.meters)

    def of_step(
        self, values: Values, setpoints: Values, metered: Sequence[float], periods: int = 1
    ) -> float:
        """`metered` has a reading for each of `meters`, taken `periods` after the last."""
        total = sum(term.weight * term.charge(values, setpoints) for term in self._terms)
        for meter, before, now in zip(self.meters, self._last, metered, strict=True):
            used = now if meter.kind == "rate" else meter.rise(before, now) / periods
            total += meter.weight * used
        self._last = list(metered)
        return total if math.isfinite(total) else math.nan
