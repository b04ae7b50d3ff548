"""Where the plant's model comes from: the config, or random probes (PRONC, Algorithm 5)."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.model import StateSpace
from pronc_control.papers.options import ModelSettings
from pronc_control.papers.regression import LagRegression
from pronc_control.state import Stateful, stored


class Evidence(NamedTuple):
    """An action, and the outputs after it: None if they are missing or follow a gap."""

    applied: Array
    added: Array
    """v: the action less the inner loop's."""
    y: Array | None
    errors: Array | None
    own: bool
    """Whether the learner chose the action, while learning was on."""
    learn: bool


class ModelSource(Stateful, ABC):
    CLOSED_LOOP: ClassVar[bool] = False
    """Whether the model takes v, and so includes the baseline, instead of u."""

    @abstractmethod
    def model(self) -> StateSpace | None:
        """Return the model, or None while the plant is still being probed."""

    def record(self, seen: Evidence) -> bool:
        """Take one step. Return whether that completed the model."""
        return False

    def probe(self, rng: np.random.Generator) -> Array:
        """Draw the next probe."""
        raise NotImplementedError("a model that is known needs no probes")


class GivenModel(ModelSource):
    def __init__(self, given: ModelSettings) -> None:
        self._model = StateSpace(np.array([given.A]), np.array([given.B]), np.array(given.C))

    def model(self) -> StateSpace:
        return self._model


class GaussianProbes(ModelSource):
    """Algorithm 5: T0 Gaussian actions, then the least squares of (4.14)."""

    STATE = stored("regression")
    CLOSED_LOOP = True
    SIZE = 0.05
    """The probes' standard deviation as a share of the range: the paper's, for -10 to 10."""

    def __init__(self, spans: Array, outputs: int, memory: int, steps: int) -> None:
        self.spans = spans
        self.steps = steps
        self.regression = LagRegression(len(spans), outputs, input_lags=memory, output_lags=0)

    def model(self) -> StateSpace | None:
        return self.regression.model() if self.regression.count >= self.steps else None

    def record(self, seen: Evidence) -> bool:
        grew = self.regression.record(seen.added, seen.errors, seen.own)
        return grew and self.regression.count >= self.steps

    def probe(self, rng: np.random.Generator) -> Array:
        return self.SIZE * self.spans * rng.standard_normal(len(self.spans))


class GrowingProbes(ModelSource):
    """Probes that grow from almost nothing until each input's effect stands out from the noise.

    The regression includes past outputs, which absorb slow and periodic disturbances, and takes
    the applied action, so it learns the plant itself whoever drives it.
    """

    STATE = stored("regression", "sizes", "signs", "felt", "done")
    ALTERNATIVES = 9
    """Models drawn beside the best one, whose spread shows how far to believe it."""
    SMALLEST = 3e-4
    LARGEST = 0.1
    """Probe sizes, as shares of the range."""
    GROWTH = 1.5
    RATIO = 3.0
    """No input is probed more than this many times as hard as another: a weak one matters less."""
    EVIDENCE = 75.0
    """Probing ends when the average input explains this many noise variances."""
    PACE = 800
    """A probe grows while it lags the pace that would gather the evidence in this many steps."""
    PATIENCE = 800
    """It ends after this many more probes whatever the evidence: an input may have no effect."""

    def __init__(self, spans: Array, outputs: int, steps: int | None) -> None:
        inputs = len(spans)
        lags = min(max(24 // (inputs + outputs), 3), 10)
        self.spans = spans
        self.fewest = steps or max(5 * lags * (inputs + outputs), 160)
        self.most = steps or self.fewest + self.PATIENCE
        self.regression = LagRegression(inputs, outputs, input_lags=lags, output_lags=lags)
        self.sizes = np.full(inputs, self.SMALLEST)
        self.signs = np.ones(inputs)
        self.felt = 0
        """Steps on which a probe reached the plant."""
        self.done = False

    def model(self) -> StateSpace | None:
        return self.regression.model(self.ALTERNATIVES) if self.done else None

    def record(self, seen: Evidence) -> bool:
        if seen.own and seen.y is not None:
            self.felt += bool((np.abs(seen.added) > self.sizes * self.spans / 2).any())
        if not self.regression.record(seen.applied, seen.y, seen.learn):
            return False
        count = self.regression.count
        evidence = self.regression.evidence()
        behind = seen.own & (evidence < self.EVIDENCE * min(count / self.PACE, 1.0))
        sizes = np.where(behind, self.GROWTH, 1.0) * self.sizes
        self.sizes = np.minimum(sizes, min(self.LARGEST, self.RATIO * sizes.min()))
        convinced = count >= self.fewest and bool(evidence.mean() >= self.EVIDENCE)
        self.done = convinced or self.felt >= self.most
        return self.done

    def probe(self, rng: np.random.Generator) -> Array:
        # Signs that last three steps on average reach slow plants, and actuators that must rest.
        self.signs = np.where(rng.random(len(self.signs)) < 1 / 3, -self.signs, self.signs)
        probe: Array = self.sizes * self.spans * self.signs
        return probe
