"""The setpoints, operating ranges and forecasts that stand from one step to the next."""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config, Signal
from pronc_control.forecast import Forecast
from pronc_control.settings import InvalidInputError
from pronc_control.state import Stateful, stored
from pronc_control.steps import PlainReading

NO_FORECAST = Forecast()


class Targets(Stateful):
    STATE = stored("setpoint", "keep_low", "keep_high", forecast="_tables")

    def __init__(self, config: Config) -> None:
        self._config = config
        self.setpoint, self.keep_low = config.setpoint, config.keep_low
        self.keep_high = config.keep_high
        self._tables: dict[str, Array] = {}
        """What is left of each table of the forecast. None is ever written to."""

    @property
    def forecast(self) -> Forecast:
        return Forecast(**self._tables) if self._tables else NO_FORECAST

    def check(self, reading: PlainReading) -> None:
        """Raise `InvalidInputError` if a checked reading would leave a range upside down."""
        if len(reading.keep_low) or len(reading.keep_high):
            lows = _revised(self.keep_low, reading.keep_low, -math.inf)
            self._check_order("", lows, _revised(self.keep_high, reading.keep_high, math.inf))
        if reading.forecast is not None:
            tables = self._coming(reading.forecast, 1)
            if "keep_low" in tables and "keep_high" in tables:
                rows = min(len(tables["keep_low"]), len(tables["keep_high"]))
                low, high = tables["keep_low"][:rows], tables["keep_high"][:rows]
                for row in np.flatnonzero((low > high).any(axis=1))[:1]:
                    self._check_order("forecast.", low[row].tolist(), high[row].tolist())

    def advance(self, reading: PlainReading, steps: int) -> None:
        """Move on by some steps, to this reading."""
        if len(reading.setpoint):
            self.setpoint = _revised(self.setpoint, reading.setpoint, math.nan)
        if len(reading.keep_low):
            self.keep_low = _revised(self.keep_low, reading.keep_low, -math.inf)
        if len(reading.keep_high):
            self.keep_high = _revised(self.keep_high, reading.keep_high, math.inf)
        if self._tables or reading.forecast is not None:
            self._tables = self._coming(reading.forecast or NO_FORECAST, steps)

    def resume(
        self, setpoint: Sequence[float], keep_low: Sequence[float], keep_high: Sequence[float]
    ) -> None:
        """Take up targets from before. The config's stand in for any that are not allowed now."""
        outputs = self._config.outputs
        allowed = [
            [
                math.nan if math.isfinite(value) and output.objection(value) else value
                for value, output in zip(values, outputs, strict=False)
            ]
            for values in (setpoint, keep_low, keep_high)
        ]
        self.advance(
            PlainReading((), setpoint=allowed[0], keep_low=allowed[1], keep_high=allowed[2]), 0
        )
        for j, (low, high) in enumerate(zip(self.keep_low, self.keep_high, strict=True)):
            if low > high:
                self.keep_low[j] = self._config.keep_low[j]
                self.keep_high[j] = self._config.keep_high[j]

    def inherit(self, old: "Targets") -> None:
        """Go on from another config. What a step sent stands, unless the config has changed it."""
        before = {signal.name: (j, signal) for j, signal in enumerate(old._config.outputs)}

        def standing(key: str) -> list[float]:
            values = [math.nan] * len(self.setpoint)
            for j, signal in enumerate(self._config.outputs):
                was, earlier = before.get(signal.name, (0, None))
                if earlier and getattr(earlier, key) == getattr(signal, key):
                    values[j] = getattr(old, key)[was]
            return values

        self.resume(standing("setpoint"), standing("keep_low"), standing("keep_high"))
        for key, table in old._tables.items():
            kind = "context" if key == "context" else "outputs"
            table = _by_name(table, getattr(old._config, kind), getattr(self._config, kind))
            if kind == "outputs":
                low, high = np.array([signal.limits for signal in self._config.outputs]).T
                table[np.isfinite(table) & ((table < low) | (table > high))] = math.nan
            if table.size:
                self._tables[key] = table

    def _coming(self, given: Forecast, steps: int) -> dict[str, Array]:
        tables = {key: table[steps:] for key, table in self._tables.items()}
        for key, table in zip(given._fields, given, strict=True):
            if table is not None:
                unbounded = -math.inf if key == "keep_low" else math.inf
                tables[key] = np.where(np.isinf(table), unbounded, table)
        return {key: table for key, table in tables.items() if table.size}

    def _check_order(self, prefix: str, lows: list[float], highs: list[float]) -> None:
        for output, low, high in zip(self._config.outputs, lows, highs, strict=True):
            if low > high:
                raise InvalidInputError(
                    f"{prefix}keep_low: {low:g} is above keep_high ({high:g}) for {output.name}"
                )


def _revised(standing: list[float], given: Sequence[float], unbounded: float) -> list[float]:
    """NaN leaves a value as it stands, and an infinity of either sign is no bound."""
    if not len(given):
        return standing
    return [
        old if math.isnan(new) else unbounded if math.isinf(new) else float(new)
        for old, new in zip(standing, given, strict=True)
    ]


def _by_name(table: Array, old: Sequence[Signal], new: Sequence[Signal]) -> Array:
    columns = {signal.name: column for signal, column in zip(old, table.T, strict=True)}
    unknown = np.full(len(table), math.nan)
    return np.array([columns.get(signal.name, unknown) for signal in new]).T.copy()
