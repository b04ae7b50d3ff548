"""The controller that runs the plant today: a constant, PI loops, or state feedback.

All three are one law, u = nominal + gain @ e + integral with e = setpoint - y, in which
the integral of input i grows each step by `reset_rate[i] * (gain @ e)[i]`.
"""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config, PISettings, StateFeedbackSettings
from pronc_control.state import Stateful, stored


class Baseline(Stateful):
    """Each step, first `advance` or `follow` with what was applied, then `see` the new outputs.

    It works on plain floats, which are quicker than arrays at these sizes.
    """

    STATE = stored("integral", "push", "started")

    def __init__(self, config: Config) -> None:
        inputs = [signal.name for signal in config.inputs]
        outputs = [signal.name for signal in config.outputs]
        self.gain = np.zeros((len(inputs), len(outputs)))
        self.reset_rate = [0.0] * len(inputs)
        if isinstance(config.baseline, StateFeedbackSettings):
            self.gain[:] = config.baseline.gain
        elif isinstance(config.baseline, PISettings):
            for loop in config.baseline.loops:
                row = inputs.index(loop.input)
                self.gain[row, outputs.index(loop.output)] = loop.kp
                self.reset_rate[row] = 1 / loop.ti_steps if loop.ti_steps else 0.0
        self.has_feedback = bool(self.gain.any())
        self._terms = [
            (i, j, gain)
            for i, row in enumerate(self.gain.tolist())
            for j, gain in enumerate(row)
            if gain
        ]
        self._integrating = [(i, rate) for i, rate in enumerate(self.reset_rate) if rate]
        self._nominal = [signal.operating_point for signal in config.inputs]
        self._range = [(signal.low, signal.high) for signal in config.inputs]
        self._slack = [signal.slack for signal in config.inputs]
        self.integral = [0.0] * len(inputs)
        self.push = [0.0] * len(inputs)
        self.started = False

    def see(self, y: Sequence[float] | Array, setpoint: Sequence[float] | Array) -> None:
        """Take new outputs. No setpoint counts as zero; a missing output pushes nothing."""
        push = [0.0] * len(self.push)
        for i, j, gain in self._terms:
            target = 0.0 if math.isnan(setpoint[j]) else setpoint[j]
            push[i] += gain * float(target - y[j])
        if not math.isfinite(sum(push)):
            push = [value if math.isfinite(value) else 0.0 for value in push]
        self.push = push

    def action(self) -> list[float]:
        """Return the action for the outputs last seen, within range."""
        action = []
        for i, (low, high) in enumerate(self._range):
            u = self._wanted(i)
            action.append(low if u < low else high if u > high else u)
        return action

    def advance(self, applied: list[float]) -> None:
        """Integrate after a step that this baseline drove, unless that would deepen saturation."""
        self.started = True
        for i, rate in self._integrating:
            wanted, push = self._wanted(i), self.push[i]
            low, high = self._range[i]
            if push > 0:
                saturated = wanted > min(high, applied[i] + self._slack[i])
            else:
                saturated = wanted < max(low, applied[i] - self._slack[i])
            if not saturated:
                self.integral[i] += rate * push

    def follow(self, applied: list[float]) -> None:
        """After a step that something else drove, stay ready to take over (external reset).

        The first value of all is taken for the plant's settled operating point.
        """
        for i, rate in self._integrating:
            share = rate if self.started and rate < 1 else 1.0
            self.integral[i] += share * (applied[i] - self._nominal[i] - self.integral[i])
        self.started = True

    def start_over(self) -> None:
        """Take the next followed value, like the first, for the plant's operating point."""
        self.started = False

    def _wanted(self, i: int) -> float:
        integral = self.integral[i] if self.reset_rate[i] else 0.0
        return self._nominal[i] + self.push[i] + integral
