"""The cost of a step as a weighted sum of named terms. Nothing in a file is ever run as code."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pronc.bridge.counter import Counter
from pronc.bridge.registers import Register
from pronc.bridge.sources import AnyPoint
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


class Priced(Weighted):
    price: float | str = 1.0
    """A number, or the name of a signal that carries the tariff."""

    def price_at(self, values: Values) -> float:
        return values[self.price] if isinstance(self.price, str) else self.price


class Energy(Priced):
    """A signal's size times a price."""

    kind: Literal["energy"]
    signal: str


class MeterTerm(Priced):
    """A meter's point: a `rate` as it reads, a `counter` by how much it rose in the step."""

    kind: Literal["rate", "counter"]
    point: AnyPoint
    """Its keys stand in the term's own table."""
    rollover: float | None = Field(None, gt=0)
    """Where a counter starts again from zero; by default, where a register's integer overflows."""

    @property
    def wrap(self) -> float:
        point = self.point
        if self.rollover is None and isinstance(point, Register) and point.is_integer:
            return float(2 ** (16 * point.width) * abs(point.scale))
        return self.rollover or 0.0

    @model_validator(mode="before")
    @classmethod
    def _gather_the_point(cls, table: dict[str, Any]) -> dict[str, Any]:
        own = {k: v for k, v in table.items() if k in cls.model_fields and k != "point"}
        return own | {"point": {k: v for k, v in table.items() if k not in own}}


Term = Annotated[Deviation | Band | Energy | MeterTerm, Field(discriminator="kind")]


class Cost:
    """Prices step after step. Any reading that it needs and lacks makes the cost NaN, not zero."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = [term for term in terms if not isinstance(term, MeterTerm)]
        self.meters = [term for term in terms if isinstance(term, MeterTerm)]
        self._counters = [Counter(meter.wrap) for meter in self.meters]
        self._before: Values = {}

    def of_step(
        self, values: Values, setpoints: Values, metered: Sequence[float], periods: int = 1
    ) -> float:
        """`metered` has a reading for each of `meters`, taken `periods` after the last."""
        # What was used during a step is bought at the price that held when the step began.
        prices, self._before, total = self._before or values, dict(values), 0.0
        for term in self._terms:
            if isinstance(term, Energy):
                total += term.weight * term.price_at(prices) * abs(values[term.signal])
            else:
                total += term.weight * term.charge(values, setpoints)
        for meter, counter, now in zip(self.meters, self._counters, metered, strict=True):
            used = now if meter.kind == "rate" else counter.rise(now, periods)
            total += meter.weight * meter.price_at(prices) * used
        return total if math.isfinite(total) else math.nan
