"""The stabilising controller under a paper's learner, which adds v to its action."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config, Output
from pronc_control.learner import Sample
from pronc_control.papers.model import Response, StateSpace, respond
from pronc_control.state import Stateful

LARGEST_ERROR = 1e30
"""A reading further than this from its target counts as missing."""


class InnerLoop(Stateful):
    """The baseline, and for a plant that needs one and has none, a gain from the model.

    It works on plain floats, which are quicker than arrays at these sizes.
    """

    STATE = ("baseline", "gain", "errors", "action")

    def __init__(self, config: Config) -> None:
        self.baseline = Baseline(config)
        self.nominal = [signal.operating_point for signal in config.inputs]
        self._ranges = [(signal.low, signal.high) for signal in config.inputs]
        self._targets = [_default_target(signal) for signal in config.outputs]
        self.gain: Array | None = None
        self.errors = [0.0] * len(config.outputs)
        """The outputs less their targets, when they were last complete."""
        self.action = self.baseline.action()

    def step(self, sample: Sample, applied: list[float], added: list[float]) -> Array | None:
        """Take a sample, after the learner asked to add `added`. Return the errors, if complete."""
        if sample.driver == "learner" and not sample.skipped:
            self.baseline.advance([u - v for u, v in zip(applied, added, strict=True)])
        else:
            self.baseline.follow(applied)
        y, setpoint = sample.y.tolist(), sample.setpoint.tolist()
        self.baseline.see(y, setpoint)
        self.action = self.baseline.action()
        errors = [
            value - (default if math.isnan(target) else target)
            for value, target, default in zip(y, setpoint, self._targets, strict=True)
        ]
        if not sum(map(abs, errors)) < LARGEST_ERROR:
            return None
        self.errors = errors
        vector = np.array(errors)
        if self.gain is not None and not self.baseline.has_feedback:
            self.action = self.within_range((self.action - self.gain.dot(vector)).tolist())
        return vector

    def within_range(self, action: list[float]) -> list[float]:
        return [
            low if u < low else high if u > high else u
            for u, (low, high) in zip(action, self._ranges, strict=True)
        ]

    def respond(self, model: StateSpace, steps: int) -> Response:
        """Return the plant's response to v with this loop closed."""
        baseline = self.baseline
        gain = baseline.gain if self.gain is None or baseline.has_feedback else self.gain
        return respond(model, steps, gain, np.array(baseline.reset_rate)[:, None] * gain)


def _default_target(output: Output) -> float:
    """The papers regulate to zero; an output with alarm limits is better kept between them."""
    if output.low is None or output.high is None:
        return 0.0
    return output.low / 2 + output.high / 2
