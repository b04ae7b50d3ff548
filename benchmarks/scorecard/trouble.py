"""Plants that change in mid-run, and meters that misreport a cost."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from benchmarks.scorecard.plant import TrackingPlant
from benchmarks.scorecard.trial import Meter
from pronc_control.arrays import Array


class Changed:
    """A plant whose gain or cost changes at one step. Gain scales the distance from nominal."""

    def __init__(
        self, plant: TrackingPlant, at: int, gain: float, cost: Callable[..., float] | None
    ):
        self._plant, self._at, self._gain, self._cost = plant, at, gain, cost
        self._t = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plant, name)

    def reset(self, seed: int) -> Array:
        self._t = 0
        return self._plant.reset(seed)

    def step(self, u: Array) -> Array:
        gain = self._gain if self._t >= self._at else 1.0
        self._t += 1
        return self._plant.step(self.u_nominal + gain * (u - self.u_nominal))

    def cost(self, t: int, y: Array, u: Array) -> float:
        return (self._cost if self._cost and t >= self._at else self._plant.cost)(t, y, u)


def changed(
    plant: TrackingPlant, at: int, *, gain: float = 1.0, cost: Callable[..., float] | None = None
) -> TrackingPlant:
    return cast(TrackingPlant, Changed(plant, at, gain, cost))


def other_cost(plant: TrackingPlant, error_size: Array) -> Callable[[int, Array, Array], float]:
    """Return a cost of another shape: errors above the setpoint count four times those below."""
    span = plant.u_high - plant.u_low

    def cost(t: int, y: Array, u: Array) -> float:
        error = np.nan_to_num((y - plant.setpoint(t)) / error_size)
        effort = (u - plant.u_nominal) / span
        return float(np.sum(np.where(error > 0, 2.0, -0.5) * error) + 10 * effort @ effort)

    return cost


def meters(plant: TrackingPlant, typical: float, seed: int) -> dict[str, Meter]:
    """Return ways to report a plant's cost that ought not to matter."""
    noise = 1 + 0.1 * np.random.default_rng(seed).standard_normal(plant.steps)
    return {
        "10% noise": lambda t, y, u, _: plant.cost(t, y, u) * noise[t],
        "times 1e6": lambda t, y, u, _: plant.cost(t, y, u) * 1e6,
        "plus 100 means": lambda t, y, u, _: plant.cost(t, y, u) + 100 * typical,
        "minus 100 means": lambda t, y, u, _: plant.cost(t, y, u) - 100 * typical,
        "from the new y": lambda t, _, u, y: plant.cost(t, y, u),
    }
