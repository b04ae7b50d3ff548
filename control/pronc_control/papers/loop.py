"""The stabilising controller under a paper's learner, which adds v to its action."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config, Output
from pronc_control.learner import Sample
from pronc_control.papers.model import ImpulseResponse, StateSpace, respond, stabilising_gain
from pronc_control.papers.rescue import Rescue
from pronc_control.state import State, Stateful, stored

LARGEST_ERROR = 1e30
"""A reading further than this from its target counts as missing."""
LEEWAY = 0.1
"""The share of its range by which a loop here may stray from the session's baseline."""


class InnerLoop(Stateful):
    """The baseline; or with none, whatever the model says the plant needs to stay in bounds."""

    STATE = stored("baseline", "gain", "rescue", "trim", "errors", "action")

    def __init__(self, config: Config) -> None:
        self.baseline = Baseline(config)
        self._is_external = config.baseline.kind == "external"
        self.gain: Array | None = None
        self.rescue = Rescue(config.outputs)
        self.trim = np.zeros(len(config.inputs))
        """How far rescues have moved the operating point."""
        self.errors = np.zeros(len(config.outputs))
        """The outputs less their targets, when they were last complete."""
        self.action = self._nominal = np.array(self.baseline.action())
        self._resting = self._nominal
        """The nominal action plus the trim."""
        self._low = np.array([signal.low for signal in config.inputs])
        self._high = np.array([signal.high for signal in config.inputs])
        self._defaults = np.array([_default_target(signal) for signal in config.outputs])
        self._targets, self._setpoint = self._defaults, b""

    def restore(self, state: State) -> None:
        super().restore(state)
        self._resting = self._nominal + self.trim

    def step(self, sample: Sample) -> bool:
        """Take a sample. Return whether y is complete."""
        if (setpoint := sample.setpoint.tobytes()) != self._setpoint:
            self._setpoint = setpoint
            self._targets = np.where(np.isnan(sample.setpoint), self._defaults, sample.setpoint)
        errors = sample.y - self._targets
        complete = bool(sum(map(abs, errors.tolist())) < LARGEST_ERROR)
        if complete:
            self.errors = errors
        if self._is_external:
            self.action = sample.baseline
        elif self.baseline.has_feedback:
            self._run_baseline(sample)
        else:
            self._run_alone(sample, complete)
        return complete

    def within_range(self, action: Array) -> Array:
        limited: Array = np.minimum(np.maximum(action, self._low), self._high)
        return limited

    def stabilise(self, model: StateSpace, steps: int) -> None:
        """Stand in for a feedback baseline, if there is none."""
        if not self.baseline.has_feedback:
            self.gain = stabilising_gain(model)
            self.rescue.adopt(self.respond(model, steps).y)

    def respond(self, model: StateSpace, steps: int) -> ImpulseResponse:
        """Return the plant's response to v with this loop closed."""
        baseline = self.baseline
        gain = baseline.gain if self.gain is None or baseline.has_feedback else self.gain
        return respond(model, steps, gain, np.array(baseline.reset_rate)[:, None] * gain)

    def _run_alone(self, sample: Sample, complete: bool) -> None:
        if complete and sample.driver == "learner":
            change = self.rescue.correction(sample.y, self._targets)
            if change is not None:
                reach = sample.trust * (self._high - self._low)  # a trim beyond it would wind up
                trim = self.within_range(self._resting + change) - self._nominal
                self.trim = trim.clip(-reach, reach)
                self._resting = self._nominal + self.trim
        self.action = self._resting
        if self.gain is not None:
            self.action = self.within_range(self.action - self.gain.dot(self.errors))

    def _run_baseline(self, sample: Sample) -> None:
        baseline = self.baseline
        if sample.driver == "learner" and not sample.skipped:
            baseline.advance(self.action.tolist())
        else:
            baseline.follow(sample.applied.tolist())
        baseline.see(sample.y.tolist(), sample.setpoint.tolist())
        # The session's own baseline knows what the actuators can do, and centres the trust region.
        for i in baseline.integrating if len(sample.baseline) else ():
            leeway = min(sample.trust, LEEWAY) * (self._high[i] - self._low[i])
            gap = baseline.action()[i] - sample.baseline[i]
            baseline.rewind(i, float(baseline.integral[i] - gap + min(max(gap, -leeway), leeway)))
        self.action = np.array(baseline.action())


def _default_target(output: Output) -> float:
    """The papers regulate to zero; an output with alarm limits is better kept between them."""
    if output.low is None or output.high is None:
        return 0.0
    return output.low / 2 + output.high / 2
