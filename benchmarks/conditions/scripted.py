"""A learner that learns nothing, so that what is measured is the controller around it."""

from collections.abc import Callable

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.learner import Learner, Proposal, Report, Sample
from pronc_control.supervisor import Side, Supervisor

Script = Callable[[Sample], Array]


class Scripted(Learner):
    def __init__(self, script: Script) -> None:
        self._script = script
        self.sample: Sample | None = None

    def observe(self, sample: Sample) -> None:
        self.sample = sample

    def propose(self, probing: float) -> Proposal:
        assert self.sample is not None
        return Proposal(np.asarray(self._script(self.sample), dtype=float))

    def report(self) -> Report:
        return Report("scripted", "", 1.0)

    def step_response(self) -> None:
        return None


class Trusting(Supervisor):
    @property
    def trust(self) -> float:
        return 1.0

    @property
    def objection(self) -> str:
        return ""

    def observe(self, sample: Sample, side: Side | None, commanded: list[float]) -> None:
        pass

    def report(self, learner: Report) -> Report:
        return learner


def trusting(controller: Controller) -> Controller:
    """Take the supervisor away, to show what the rest of the controller does alone."""
    controller.supervisor = Trusting(controller.config)
    return controller


def scripted(config: Config, script: Script | None) -> Controller:
    """Return a controller whose learner follows a script, or with None, one that has no learner."""
    return Controller(config, None if script is None else lambda _: Scripted(script))
