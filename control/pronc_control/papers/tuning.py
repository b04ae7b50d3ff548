"""A tuning makes the parts of a paper's learner, and gives each its constants."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from pronc_control.config import Config
from pronc_control.papers.barrier import BarrierFTRL, Regularisation
from pronc_control.papers.batches import MiniBatches
from pronc_control.papers.combine import Combine
from pronc_control.papers.descent import Descent
from pronc_control.papers.frame import Frame
from pronc_control.papers.model_source import GivenModel, ModelSource
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.search import Schedule, Search
from pronc_control.papers.select import Episodes, Select


class Tuning(ABC):
    STABILISES: ClassVar[bool]
    """Whether the model stands in for a feedback baseline where a plant needs one."""

    radius: float
    """R, the radius of the ball of decisions."""
    markov_steps: int
    """The length at which the Markov operator is truncated."""

    def __init__(self, config: Config, options: PaperOptions) -> None:
        self.options = options
        self.spans = np.array([signal.span for signal in config.inputs])
        self.nominal = np.array([signal.operating_point for signal in config.inputs])
        self.inputs = len(config.inputs)
        self.outputs = len(config.outputs)
        self.dimension = options.lags * self.inputs * self.outputs

    def model_source(self) -> ModelSource:
        return GivenModel(self.options.model) if self.options.model else self.probes()

    def search(self) -> Search:
        ball = (self.dimension, self.radius)
        match self.options.kind:
            case "bgd":
                return Descent(*ball, self.descent_schedule())
            case "combine" | "pbgd":
                return Combine(*ball, self.combine_schedule(self.options.kind == "combine"))
            case "select":
                return Select(*ball, self.select_schedule(), self.episodes())
            case "curvature":
                return BarrierFTRL(*ball, self.regularisation())

    def exp3_rates(self, arms: int, episodes: float) -> tuple[float, float]:
        """Return Select's meta rate, and the gamma of Exp3-IX (Neu, NeurIPS 2015).

        `meta_scale` leaves gamma alone. An arm is charged rate / (p + gamma) times its loss, so a
        gamma that grew with the rate would cancel it.
        """
        rate = math.sqrt(2 * math.log(arms) / (arms * episodes))
        return self.options.meta_scale * rate, rate / 2 if self.options.meta == "exp3-ix" else 0.0

    @abstractmethod
    def probes(self) -> ModelSource: ...

    @abstractmethod
    def batches(self) -> MiniBatches: ...

    @abstractmethod
    def frame(self) -> Frame: ...

    @abstractmethod
    def descent_schedule(self) -> Schedule: ...

    @abstractmethod
    def combine_schedule(self, charge_switching: bool) -> Schedule: ...

    @abstractmethod
    def select_schedule(self) -> Schedule: ...

    @abstractmethod
    def episodes(self) -> Episodes: ...

    @abstractmethod
    def regularisation(self) -> Regularisation: ...
