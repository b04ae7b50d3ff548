"""Sees an output heading for an alarm limit, from its readings alone."""

import math

from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.sensors.alarms import NEAR
from pronc_control.state import Stateful, stored

WARNING = 5.0
"""An output is in danger if its slope would take it to a limit within this many steps."""
GRACE = 0.9
"""But not with this share of its room left: a plan may come to its range's edge at speed."""
UNAIDED_DRIFT = 0.1
"""An output that uses up this share of that room with its inputs at rest does so of itself."""
SLOPE_STEPS, SETTLING_STEPS, USUAL_STEPS = 3, 32, 500


class Lookout(Stateful):
    """An output is safe within its range or, with none, within half of the way to a limit.

    It is in danger when it moves on from there too fast, or has gone half of the rest of the way.
    """

    STATE = stored("last", "slope", "usual", "drift", "steps", "excused", "urgent")

    def __init__(self, config: Config, *, aided: bool) -> None:
        self._aided = aided
        self.limited = [
            (j, signal.name, signal.limits)
            for j, signal in enumerate(config.outputs)
            if any(map(math.isfinite, signal.limits))
        ]
        self.last = [math.nan] * len(config.outputs)
        self.slope = [0.0] * len(config.outputs)
        self.usual = [math.nan] * len(config.outputs)
        self.drift = [0.0] * len(config.outputs)
        """How far each output has moved since the learner last had any room."""
        self.steps = 0
        self.excused: list[list[int]] = []
        """Each output and side whose limit the plant nears when it is left alone."""
        self.urgent = False
        """Whether an output in danger is still closing in, and the baseline may stop it."""

    def see(self, sample: Sample, *, held: bool, timid: bool) -> str:
        """Take a step. Say what is in danger, if going back towards the baseline could help.

        With no feedback, it is `held` if its action was the baseline's, and `timid` if near it.
        """
        if not self.limited:
            return ""
        self.steps, self.urgent = min(self.steps + 1, USUAL_STEPS), False
        readings, danger = sample.y.tolist(), ""
        for j, name, (low, high) in self.limited:
            y, change = readings[j], readings[j] - self.last[j]
            if math.isnan(change) or sample.skipped:
                self.slope[j] = 0.0
                continue
            setpoint = float(sample.setpoint[j])
            tracked = not math.isnan(setpoint)
            aim, steps = (setpoint, SETTLING_STEPS) if tracked else (y, self.steps)
            usual = aim if math.isnan(self.usual[j]) else self.usual[j]
            self.usual[j] = usual = usual + (aim - usual) / steps
            self.slope[j] = slope = self.slope[j] + (change - self.slope[j]) / SLOPE_STEPS
            self.drift[j] = self.drift[j] + change if held else 0.0
            side = 1 if high - y < y - low else -1
            limit, keep = (high, sample.keep_high[j]) if side > 0 else (low, sample.keep_low[j])
            room, speed = side * (limit - y), min(side * slope, side * change)
            if math.isfinite(keep):
                zone = abs(limit - keep)
            elif tracked:  # just after a change of setpoint, the output is still near the old one
                zone = min(abs(limit - setpoint), abs(limit - usual)) / 2
            else:
                zone = abs(limit - usual) / 2 if math.isinf(high - low) else NEAR * (high - low)
            safe = room >= min(GRACE * zone, max(WARNING * speed, zone / 2))
            if safe or [j, side] in self.excused:
                continue
            # Nothing holds an output at its setpoint but the learner, if the baseline is constant.
            adrift = timid if tracked else side * self.drift[j] > UNAIDED_DRIFT * zone
            if adrift:
                self.excused.append([j, side])
                continue
            self.urgent |= bool(speed > 0 and (self._aided or not tracked))
            danger = _describe(name, room, speed)
        self.last = readings
        return danger


def _describe(name: str, room: float, speed: float) -> str:
    if room < 0:
        return f"{name} is {-room:.3g} beyond its alarm limit"
    pace = f", and moves towards it by {speed:.2g} a step" if speed > 0 else ""
    return f"{name} is {room:.3g} from its alarm limit{pace}"
