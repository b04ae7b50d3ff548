"""The contract between the service and every learning algorithm.

A learner has two calls. `observe` takes what really happened, and learns from it; `propose` answers
with an action, and changes nothing. Shadow mode, manual mode and a warm start from a log are all
the first call without the second. Limits, modes and faults are `Controller`'s concern.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.forecast import Forecast
from pronc_control.settings import Settings
from pronc_control.state import Stateful

Driver = Literal["learner", "other", "log"]


@dataclass(slots=True)
class Sample:
    """One step of the plant, in engineering units. NaN is "missing", and is never learned from."""

    y: Array
    """The outputs now."""
    setpoint: Array
    """Their targets now; NaN where an output has none."""
    context: Array
    """The measured disturbances now."""
    applied: Array
    """What the actuators did since the previous sample. Always finite."""
    cost: float
    """The cost of `applied`, charged at the previous sample's outputs or at these."""
    curvature: float = 0.0
    """A lower bound on that cost's curvature; zero when unknown."""
    driver: Driver = "learner"
    """Who chose `applied`: this learner (before the guards), something else, or a log's author."""
    skipped: int = 0
    """Steps that passed unseen before this one. If any did, `applied` and `cost` explain nothing
    about `y`. The first sample, and the first after a log, come after a long gap."""
    learn: bool = True
    """When false, keep up with the plant's recent history but leave models and policy alone."""
    keep_low: Array = field(default_factory=lambda: np.empty(0))
    keep_high: Array = field(default_factory=lambda: np.empty(0))
    """The outputs' operating ranges now; infinite where there is no bound."""
    baseline: Array = field(default_factory=lambda: np.empty(0))
    """What the baseline would do now. Always finite."""
    forecast: Forecast = field(default_factory=Forecast)
    """What is left of the standing forecasts. Its tables are shared, so never write to them."""
    time: float = float("nan")
    """Seconds on the plant's clock."""
    trust: float = 1.0
    """How far this step's action may be from `baseline`, as a share of each input's range."""
    refuted: bool = False
    """Whether the supervisor has again measured the learner to do worse than the baseline."""


class Proposal(NamedTuple):
    u: Array
    deferral: str = ""
    """If not empty, `u` is the baseline's action, and this says why the learner stands back."""
    unsolved: bool = False
    """Whether that is because its solver failed."""


class Report(NamedTuple):
    """What an operator is told about a learner."""

    phase: str
    """One lower-case word, such as "probing"."""
    reason: str
    authority: float
    """The learner's share of the action, from 0 to 1."""
    solve_failures: int = 0
    """How many plans could not be solved, so that the baseline acted."""


class Plan(NamedTuple):
    """What a learner means to do, in engineering units, with a row for each step of its horizon.

    Row k of `u` is applied k steps from now. Row k of the others is for the step after that.
    """

    u: Array
    y: Array
    deviation: Array
    """The standard deviation of each predicted output."""
    keep_low: Array
    keep_high: Array
    setpoint: Array
    context: Array
    binding: str
    """What limits the plan now, such as "inlet is held at its upper limit"."""


class LearnerOptions(Settings):
    """The `[controller]` table of one kind."""

    def check_fits(self, inputs: int, outputs: int) -> None:
        """Raise `ValueError` if these options cannot serve a plant of this size."""


class Learner(Stateful, ABC):
    """The same config and samples give the same proposals, bit for bit, also across a restore.

    `observe`, `propose` and `catch_up` run with numpy's floating-point errors raised.
    """

    VERSION: ClassVar[int] = 1
    """Raise this when `STATE` changes meaning: stored sessions then learn again from history."""

    @abstractmethod
    def observe(self, sample: Sample) -> None:
        """Take in one step. Draw here any randomness that the next proposal needs."""

    @abstractmethod
    def propose(self, probing: float) -> Proposal:
        """Return the action for the last sample, whose `y` was complete. Change nothing.

        `probing`, from 0 to 1, scales the exploration: 0 when frozen or close to an alarm limit.
        """

    def catch_up(self) -> None:
        """Do any work that `observe` put off because this step's proposal does not depend on it.

        The next `observe` starts with this, so when it is called changes no action.
        """

    @property
    def has_long_work(self) -> bool:
        """Whether the next `catch_up` may take much longer than one refit."""
        return False

    def plan(self) -> Plan | None:
        """Return the plan behind the last proposal, if this kind makes one. Change nothing."""
        return None

    @abstractmethod
    def report(self) -> Report:
        """Describe the learner's standing. Cheap, and changes nothing."""

    @abstractmethod
    def step_response(self) -> Array | None:
        """Return the outputs' response to a unit step of each input, or None with no model yet.

        The shape is (steps, outputs, inputs), in engineering units; row k is k steps after it.
        """
