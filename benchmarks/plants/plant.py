"""What the tracking plants share: seeding, limits, disturbances and setpoint schedules."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array


class SimulatedPlant(ABC):
    """A plant as `benchmarks.scorecard.plant.TrackingPlant` describes one."""

    name: str
    steps: int
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    u_low: Array
    u_high: Array
    u_nominal: Array
    y_low: Array
    y_high: Array
    stable: bool

    def reset(self, seed: int) -> Array:
        """Start a run; the seed fixes its noise and disturbances. Return y_0."""
        self._t = 0
        self._noise, scenario = np.random.default_rng(seed).spawn(2)
        self._start(scenario)
        return self._measure()

    def step(self, u: Array) -> Array:
        """Hold u, clipped to its limits, for one step. Return the next y."""
        u = np.asarray(u, dtype=float).reshape(len(self.inputs))
        if not np.isfinite(u).all():
            raise ValueError(f"{self.name}: input is not finite: {u}")
        self._advance(self._t % self.steps, np.clip(u, self.u_low, self.u_high))
        self._t += 1
        return self._measure()

    @abstractmethod
    def setpoint(self, t: int) -> Array:
        """Return each output's target (nan for none), the same for every seed."""

    @abstractmethod
    def cost(self, t: int, y: Array, u: Array) -> float:
        """Return the operator's cost for step t."""

    @abstractmethod
    def _start(self, rng: np.random.Generator) -> None:
        """Build the simulator and draw the run's disturbances."""

    @abstractmethod
    def _advance(self, t: int, u: Array) -> None:
        """Move the simulator on by one step."""

    @abstractmethod
    def _measure(self) -> Array:
        """Read the noisy sensors."""


def disturbance(
    rng: np.random.Generator,
    steps: int,
    *,
    wave: float,
    period: float,
    jump: float,
    hold: float,
    drift: float,
) -> Array:
    """Draw a sine of random phase, plus random levels, plus a ramp of random sign.

    `wave`, `jump` and `drift` bound the three parts; a level lasts `hold` steps on average.
    """
    t = np.arange(steps)
    sine = wave * np.sin(2 * np.pi * (t / period + rng.random()))
    levels = rng.uniform(-jump, jump, steps + 1)[np.cumsum(rng.random(steps) < 1 / hold)]
    return sine + levels + rng.choice([-drift, drift]) * t / steps


def schedule(t: int, levels: Sequence[float], hold: int, ramp: int = 1) -> float:
    """Cycle through `levels`, `hold` steps each, moving between them over `ramp` steps."""
    index, age = divmod(t, hold)
    old, new = levels[max(index - 1, 0) % len(levels)], levels[index % len(levels)]
    return old + (new - old) * min(1.0, (age + 1) / ramp)
