"""Sees an output heading for an alarm limit, from its readings alone."""

import math

from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored

WARNING = 5.0
"""An output is in danger if its slope would take it to a limit within this many steps."""
SLOPE_STEPS, USUAL_STEPS = 3, 500


class Lookout(Stateful):
    """An output is safe within its range or, with none, within half of the way to a limit.

    It is in danger when it moves on from there too fast, or has gone half of the rest of the way.
    """

    STATE = stored("last", "slope", "usual", "steps", "excused")

    def __init__(self, config: Config) -> None:
        self._limited = [
            (j, signal.name, signal.limits)
            for j, signal in enumerate(config.outputs)
            if any(map(math.isfinite, signal.limits))
        ]
        self.last = [math.nan] * len(config.outputs)
        self.slope = [0.0] * len(config.outputs)
        self.usual = [math.nan] * len(config.outputs)
        self.steps = 0
        self.excused: list[list[int]] = []
        """Each output and side whose limit the plant nears when it is left alone."""

    def see(self, sample: Sample, *, left_alone: bool) -> str:
        """Take a step. Say what is in danger, if going back towards the baseline could help."""
        if not self._limited:
            return ""
        self.steps = min(self.steps + 1, USUAL_STEPS)
        readings, danger = sample.y.tolist(), ""
        for j, name, (low, high) in self._limited:
            y, change = readings[j], readings[j] - self.last[j]
            if math.isnan(change) or sample.skipped:
                self.slope[j] = 0.0
                continue
            usual = y if math.isnan(self.usual[j]) else self.usual[j]
            self.usual[j] = usual = usual + (y - usual) / self.steps
            self.slope[j] = slope = self.slope[j] + (change - self.slope[j]) / SLOPE_STEPS
            home = usual if math.isnan(sample.setpoint[j]) else sample.setpoint[j]
            side = 1 if y > high or (slope > 0 and y >= low) else -1
            limit, keep = (high, sample.keep_high[j]) if side > 0 else (low, sample.keep_low[j])
            room = side * (limit - y)
            zone = abs(limit - keep) if math.isfinite(keep) else abs(limit - home) / 2
            if room >= min(zone, max(WARNING * abs(slope), zone / 2)) or [j, side] in self.excused:
                continue
            if left_alone:
                self.excused.append([j, side])
            elif room < 0:
                danger = f"{name} is {-room:.3g} beyond its alarm limit"
            else:
                pace = f"moves towards it by {abs(slope):.2g} a step"
                danger = f"{name} is {room:.3g} from its alarm limit, and {pace}"
        self.last = readings
        return danger
