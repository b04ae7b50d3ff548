"""Mini-batches as printed: when a decision may change, and which cost speaks for it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.model import ImpulseResponse
from pronc_control.papers.search import Round
from pronc_control.state import Stateful, stored

WILD = 100.0
"""A cost is cut off at this many times its stated bound."""


@dataclass(slots=True)
class Step:
    """One action and what came of it."""

    own: bool
    """Whether the decision under test chose the action, while learning was on."""
    cost: float
    """NaN unless the learner may learn from it."""
    curvature: float
    errors: Array
    """The outputs that the action answered, less their targets."""
    applied: Array
    unperturbed: Array
    """What the action would have been with no perturbation and no guards."""


class MiniBatches(Stateful, ABC):
    def adopt(self, response: ImpulseResponse) -> None:
        """Take the plant's model."""

    @abstractmethod
    def record(self, step: Step, rng: np.random.Generator) -> Round | None:
        """Return the mini-batch's outcome if this step ends it."""


class RandomBatches(MiniBatches):
    """Line 4 of PRONC's Algorithm 1: a batch ends at a 1 that follows H - 1 zeros.

    With a memory of 1, every step ends a batch.
    """

    STATE = stored("zeros")

    def __init__(self, memory: int, cost_bound: float, cost_unit: float) -> None:
        self.memory = memory
        self.cost_bound = cost_bound
        self.cost_unit = cost_unit
        self.zeros = 0

    def record(self, step: Step, rng: np.random.Generator) -> Round | None:
        if not step.own:
            self.zeros = 0
            return None
        if not self.ends(rng) or math.isnan(step.cost):
            return None
        return self.outcome(step.cost, step.curvature)

    def ends(self, rng: np.random.Generator) -> bool:
        """Draw one step's bit, and return whether it ends the batch."""
        if rng.random() * self.memory >= 1:
            self.zeros += 1
            return False
        zeros, self.zeros = self.zeros, 0
        return zeros >= self.memory - 1

    def outcome(self, cost: float, curvature: float) -> Round:
        """Return the outcome of a batch whose last step had this cost."""
        cost = min(max(cost, -WILD * self.cost_bound), WILD * self.cost_bound)
        loss = min(max(cost / self.cost_bound, 0.0), 1.0)
        curvature = min(curvature, WILD * self.cost_bound)
        return Round(cost / self.cost_unit, loss, curvature / self.cost_unit)
