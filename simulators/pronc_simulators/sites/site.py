"""What a site offers: its signals, its scenario, and the two controllers to compare with."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_simulators.plant import Policy, baseline_policy

START = 1_704_067_200.0
"""The plant's clock at step 0: Monday 1 January 2024, at midnight in UTC."""
FORECAST_EVERY = 4
"""Steps from one forecast to the next."""

Table = Mapping[str, Any]
Way = Literal["declared", "unforecast", "priced"]
"""How an owner connects a site. Declared: the bare bill, with ranges and forecasts. Unforecast:
the same without forecasts. Priced: the penalty is in the cost, and nothing else is said."""


class Site(ABC):
    """At step t a controller sees y and picks u. `step(u)` sets `bill` and returns the next y."""

    steps: int
    period: float
    """Seconds."""
    horizon: int
    """The steps of forecast that the site has."""
    penalty: float
    """What the score charges for each step and unit that an output is outside its range."""
    cost_unit: str
    inputs: Sequence[Table]
    outputs: Sequence[Table]
    loops: Sequence[Table] = ()
    """These three are as in a config. The loops run the site today; with none, nothing moves."""
    baseline_kind = "pi"
    context_errors: Mapping[str, float | None] = {}
    """For each context signal, its forecast's error at the horizon; None if it has no forecast."""

    context: Array
    keep_low: Array
    keep_high: Array
    setpoint: Array
    """`reset` sets these four, with `steps + horizon + 1` rows. Row t goes with the y of step t.
    An infinite bound is none, and so is a NaN setpoint. Setpoints are for the baseline."""
    applied: Array
    """What the actuators did in the last step."""
    bill: float | None
    """The last step's, in `cost_unit`."""
    trips = 0
    """How often it has shut itself down, which may be over before a reading shows it."""

    def config(self) -> dict[str, Any]:
        """Return a session's config, without the `[controller]` table."""
        loops = {"kind": self.baseline_kind, "loops": [dict(loop) for loop in self.loops]}
        return {
            "period": self.period,
            "cost_unit": self.cost_unit,
            "inputs": [dict(signal) for signal in self.inputs],
            "outputs": [dict(signal) for signal in self.outputs],
            "context": [{"name": name} for name in self.context_errors],
            "baseline": loops if self.loops else {"kind": "constant"},
        }

    def reset(self, seed: int) -> Array:
        """Start a run. The seed fixes its noise and disturbances, whatever the controller does."""
        self.t, self.time, self.bill = 0, START, None
        self._noise, self._forecasts, scenario = np.random.default_rng(seed).spawn(3)
        shape = (self.steps + self.horizon + 1, len(self.outputs))
        self.elapsed = np.arange(shape[0]) * self.period / 3600
        self.hour = self.elapsed % 24
        self.context = np.empty((shape[0], 0))
        self.keep_low, self.keep_high = np.full(shape, -np.inf), np.full(shape, np.inf)
        self.setpoint = np.tile(column(self.outputs, "setpoint"), (shape[0], 1))
        self.low, self.high = column(self.inputs, "low"), column(self.inputs, "high")
        self.applied = column(self.inputs, "nominal")
        self._max_rate = column(self.inputs, "max_rate", np.inf)
        self._errors = np.array(list(self.context_errors.values()), dtype=float)
        self._start(scenario)
        return self._measure()

    def step(self, u: Array) -> Array:
        self.act(u)
        return self._measure()

    def act(self, u: Array) -> float:
        """Move on by one step without reading the sensors, and return its bill."""
        if not np.isfinite(u).all():
            raise ValueError(f"an input is not finite: {u}")
        lowest = np.maximum(self.applied - self._max_rate, self.low)
        highest = np.minimum(self.applied + self._max_rate, self.high)
        self.applied = np.minimum(np.maximum(u, lowest), highest)
        self.bill = bill = float(self._advance(self.t, self.applied))
        self.t += 1
        self.time += self.period
        return bill

    def forecast(self) -> dict[str, Array]:
        """Return the next `horizon` rows of each table. The context's errors grow; NaN is none."""
        ahead = slice(self.t + 1, self.t + 1 + self.horizon)
        walk = self._forecasts.normal(size=(self.horizon, len(self._errors))).cumsum(axis=0)
        return {
            "context": self.context[ahead] + self._errors * walk / np.sqrt(self.horizon),
            "setpoint": self.setpoint[ahead],
            "keep_low": self.keep_low[ahead],
            "keep_high": self.keep_high[ahead],
        }

    def outside(self, y: Array) -> float:
        """Return by how much, in sum, the present outputs are outside their ranges."""
        beyond = np.maximum(self.keep_low[self.t] - y, y - self.keep_high[self.t])
        return float(np.maximum(beyond, 0.0).sum())

    def cost(self, y: Array, way: Way = "declared") -> float | None:
        """Return the cost that a controller is told with the present outputs."""
        if way == "priced" and self.bill is not None:
            return self.bill + self.penalty * self.outside(y)
        return self.bill

    def details(self, way: Way = "declared") -> dict[str, Any]:
        """Return the rest of what it is told, as the keywords of a session's `step`."""
        details: dict[str, Any] = {
            "time": self.time,
            "applied": self.applied.tolist(),
            "context": self.context[self.t].tolist(),
            "setpoint": self.setpoint[self.t].tolist(),
        }
        if way != "priced":
            details["keep_low"] = self.keep_low[self.t].tolist()
            details["keep_high"] = self.keep_high[self.t].tolist()
        if way == "declared" and self.t % FORECAST_EVERY == 0:
            details["forecast"] = self.forecast()
        return details

    def conventional(self) -> Policy:
        """Return what runs the site today: its baseline. Call this after `reset`."""
        return baseline_policy(Config.parse(self.config()), self.setpoint[: self.steps])

    @abstractmethod
    def reference(self) -> Policy:
        """Return a controller that knows the plant. It may plan from the present state."""

    def close(self) -> None:  # noqa: B027
        """Release the simulator."""

    def _rest_of_run(self) -> tuple[slice, slice]:
        """Return the rows of the steps still to take, and those of the outputs that follow them."""
        return slice(self.t, self.steps), slice(self.t + 1, self.steps + 1)

    @abstractmethod
    def _start(self, rng: np.random.Generator) -> None:
        """Build the simulator, and fill in the context, ranges and setpoints."""

    @abstractmethod
    def _advance(self, t: int, u: Array) -> float:
        """Move on by one step, and return its bill. Set `applied` if that is not u."""

    @abstractmethod
    def _measure(self) -> Array:
        """Read the noisy sensors."""


def column(signals: Sequence[Table], key: str, default: float = np.nan) -> Array:
    """Return one setting of each signal."""
    return np.array([signal.get(key, default) for signal in signals], dtype=float)
