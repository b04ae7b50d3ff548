"""What a simulated plant offers, and the fixed policies that it is compared with."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError

MAX_STEPS = 5_000_000
"""A run's disturbances are held in memory."""

Policy = Callable[[int, Array], Array]
"""From the step number and the outputs to an action within range."""


@dataclass(frozen=True)
class Comparator:
    """A policy to measure regret against."""

    policy: Policy
    path_length: float = 0.0
    """P_T of PRONC (1.3): how far its parameters move over the run."""


class Plant(ABC):
    """At step t a controller sees `measure()`, is charged `cost(u)`, and `advance(u)` follows.

    The seed fixes the disturbances whatever the controller does. After `steps` steps they repeat.
    """

    name: ClassVar[str]
    DEFAULT_STEPS: ClassVar[int]

    def __init__(self, steps: int | None, seed: int) -> None:
        self.steps = self.DEFAULT_STEPS if steps is None else steps
        self.seed = seed
        if not 1 <= self.steps <= MAX_STEPS:
            raise InvalidInputError(f"steps: must be from 1 to {MAX_STEPS:,}, not {steps}")
        if seed < 0:
            raise InvalidInputError(f"seed: must not be negative, not {seed}")
        self.t = 0

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """Return a session's config for this plant, without the `[controller]` table."""

    @abstractmethod
    def measure(self) -> Array:
        """Return the outputs now. Reading them again gives the same values."""

    @abstractmethod
    def cost(self, u: Array) -> float:
        """Return the cost of taking this action now."""

    @abstractmethod
    def _move(self, u: Array) -> None:
        """Replace the state with the next. Never change it in place: clones share it."""

    def context(self) -> tuple[float, ...]:
        """Return the measured disturbances now."""
        return ()

    def curvature(self) -> float:
        """Return the curvature that the plant reports for the cost now; zero for none."""
        return 0.0

    def details(self) -> dict[str, Any]:
        """Return what goes with the outputs and the cost, as the keywords of a session's `step`."""
        return {"context": self.context()}

    def out_of_range(self) -> bool | None:
        """Return whether an output is outside its operating range; None if there are no ranges."""
        return None

    def advance(self, u: Array) -> None:
        self._move(u)
        self.t += 1

    def resume(self, step: int) -> None:  # noqa: B027
        """Join a session at this step. A plant with a clock sets it, lest time go back."""

    def clone(self) -> Self:
        """Return a plant in the same state that will meet the same disturbances."""
        return copy.copy(self)

    def comparators(self) -> dict[str, Comparator]:
        """Return fresh comparators for a run from the start, the baseline first."""
        return {"baseline": self.baseline()}

    def baseline(self) -> Comparator:
        return Comparator(baseline_policy(Config.parse(self.config())))

    def random(self, stream: int, *more: int) -> np.random.Generator:
        """Return one of the plant's independent random streams, from its start."""
        return np.random.default_rng([self.seed, stream, *more])


def baseline_policy(config: Config, schedule: Array | None = None) -> Policy:
    """Return the config's baseline, running alone. A `schedule` has each step's setpoints."""
    baseline = Baseline(config)
    setpoints = [config.setpoint] if schedule is None else schedule.tolist()
    if not baseline.has_feedback:
        nominal = np.array(baseline.action())
        return lambda t, y: nominal

    def act(t: int, y: Array) -> Array:
        baseline.see(y.tolist(), setpoints[t % len(setpoints)])
        action = baseline.action()
        baseline.advance(action)
        return np.array(action)

    return act


class Run:
    """A clone of a plant as it stands now, and the totals of what happens to it from here."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant.clone()
        self.steps, self.total_cost, self.steps_out_of_range = 0, 0.0, 0

    def take(self, u: Array) -> float:
        """Take one step, and return its cost."""
        cost = self.plant.cost(u)
        self.plant.advance(u)
        self.steps += 1
        self.total_cost += cost
        self.steps_out_of_range += bool(self.plant.out_of_range())
        return cost

    def follow(self, policy: Policy) -> float:
        """Take the step that a policy chooses, and return its cost."""
        return self.take(policy(self.plant.t, self.plant.measure()))

    def figures(self) -> dict[str, float]:
        """Return the mean cost and, if the plant has ranges, the share of steps outside them."""
        totals = {"mean_cost": self.total_cost}
        if self.plant.out_of_range() is not None:
            totals["out_of_range"] = self.steps_out_of_range
        return {key: total / max(self.steps, 1) for key, total in totals.items()}


def replay(plant: Plant, policy: Policy) -> Array:
    """Return a policy's cost at each step of the run, leaving the plant as it is."""
    run = Run(plant)
    return np.array([run.follow(policy) for _ in range(plant.steps)])
