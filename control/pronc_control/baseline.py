"""The law of the controller that runs the plant today.

A constant, PI loops and state feedback are one law, u = nominal + gain @ e + integral with
e = setpoint - y, in which the integral of input i grows each step by
`reset_rate[i] * (gain @ e)[i]`. A thermostat has no gain. An external baseline has no law at all,
so here it holds nominal, and `Standby` puts each step's action in its place.
"""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.clock import steps_in_day
from pronc_control.config import Config, PISettings, StateFeedbackSettings, ThermostatSettings
from pronc_control.state import Stateful, stored
from pronc_control.thermostat import Thermostat

FASTEST_RESET = 100.0
"""No new config asks for more. A stored one may, and must not overflow."""
LED_STEPS = 32
"""A learner's action draws an integral after it over no fewer steps. The trust region is centred on
the baseline's action, so a quicker loop would carry it off. A plan for a day is meant to."""


class Baseline(Stateful):
    """Each step, first `advance` or `follow` with what was applied, then `see` the new outputs.

    It works on plain floats, which are quicker than arrays at these sizes.
    """

    STATE = stored("integral", "push", "started")

    def __init__(self, config: Config) -> None:
        inputs = [signal.name for signal in config.inputs]
        outputs = [signal.name for signal in config.outputs]
        settings = config.baseline
        self.gain = np.zeros((len(inputs), len(outputs)))
        self.reset_rate = [0.0] * len(inputs)
        self._thermostats: list[tuple[int, int, Thermostat]] = []
        if isinstance(settings, StateFeedbackSettings):
            self.gain[:] = settings.gain
        elif isinstance(settings, PISettings):
            for loop in settings.loops:
                i = inputs.index(loop.input)
                self.gain[i, outputs.index(loop.output)] = loop.kp
                self.reset_rate[i] = min(1 / (loop.ti_steps or math.inf), FASTEST_RESET)
        elif isinstance(settings, ThermostatSettings):
            for switch in settings.loops:
                i, j = inputs.index(switch.input), outputs.index(switch.output)
                self._thermostats.append((i, j, Thermostat(switch, config.inputs[i])))
        quickest = 1.0 if steps_in_day(config.period) else 1 / LED_STEPS
        self.led_rate = [min(rate, quickest) for rate in self.reset_rate]
        """The share of a learner's departure that each integral takes in, in a step."""
        self._terms = [
            (i, j, gain)
            for i, row in enumerate(self.gain.tolist())
            for j, gain in enumerate(row)
            if gain
        ]
        self.needs = [(i, j) for i, j, _ in (*self._terms, *self._thermostats)]
        """Each pair of an input and an output that its action depends on."""
        self.has_feedback = bool(self.needs) or settings.kind == "external"
        self.integrating = [i for i, rate in enumerate(self.reset_rate) if rate]
        self._nominal = [signal.operating_point for signal in config.inputs]
        self._range = [(signal.low, signal.high) for signal in config.inputs]
        # Being rounded to a level is not saturation.
        self._slack = [max([s.slack, *np.diff(s.levels).tolist()]) for s in config.inputs]
        self.integral = [0.0] * len(inputs)
        """Where each input has settled, from nominal. For a thermostat, where it stands."""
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
        for i, j, thermostat in self._thermostats:
            u = self._nominal[i] + self.integral[i]
            push[i] = (u if math.isnan(y[j]) else thermostat.action(y[j], u)) - self._nominal[i]
        self.push = push

    def action(self) -> list[float]:
        """Return the action for the outputs last seen, within range."""
        action = []
        for i, (low, high) in enumerate(self._range):
            u = self.wanted(i)
            action.append(low if u < low else high if u > high else u)
        return action

    def wanted(self, i: int) -> float:
        """Return one input's action, before its range limits it."""
        integral = self.integral[i] if self.reset_rate[i] else 0.0
        return self._nominal[i] + self.push[i] + integral

    def advance(self, applied: list[float]) -> None:
        """Integrate after a step that this baseline drove."""
        for i in self.integrating:
            self.integrate(i, applied[i])
        self.close_step(applied)

    def follow(self, applied: list[float]) -> None:
        """After a step that something else drove, stay ready to take over."""
        for i in self.integrating:
            self.track(i, applied[i])
        self.close_step(applied)

    def start_over(self) -> None:
        """Take the next followed value, like the first, for the plant's operating point."""
        self.started = False

    def integrate(self, i: int, reached: float) -> None:
        """Integrate one loop, unless its action fell short and that would deepen saturation."""
        wanted, push = self.wanted(i), self.push[i]
        low, high = self._range[i]
        if push > 0:
            saturated = wanted > min(high, reached + self._slack[i])
        else:
            saturated = wanted < max(low, reached - self._slack[i])
        if not saturated:
            self.integral[i] += self.reset_rate[i] * push

    def track(self, i: int, applied: float) -> None:
        """Move one loop's integral towards the applied value (external reset).

        The first value of all is taken for the plant's settled operating point.
        """
        share = min(self.reset_rate[i], 1.0) if self.started else 1.0
        self.integral[i] += share * (applied - self._nominal[i] - self.integral[i])

    def rewind(self, i: int, integral: float) -> None:
        self.integral[i] = integral

    def close_step(self, applied: list[float]) -> None:
        self.started = True
        for i, _, _ in self._thermostats:
            self.integral[i] = applied[i] - self._nominal[i]
