"""Finds an output that does not answer an input which is at the end of its range.

A probe that has fallen out of a hot block looks like a room that is too cold for its heater: the
input is at its limit, and the reading is far from its target. The first must be shut off and the
second must not. Two measurements tell them apart:

1. The probe's reading leaves within about the loop's own time, or never stirs at all. A room
   sinks slowly, and is left alone.
2. Going safe is itself a test. If the reading then moves, the plant does answer, and control
   resumes.

A heater that has lost its supply looks like the probe too, except that the reading falls only as
fast as the plant can. While that may be the cause, the input returns after a wait to where it last
held its target. That overheats nothing, and lets the plant answer when the supply is back.
"""

import math
from itertools import pairwise
from typing import Literal

from pronc_control.config import Input, Output
from pronc_control.sensors.loops import Loop
from pronc_control.state import Stateful, stored

LEAST_WINDOW, USUAL_WINDOW, MOST_WINDOW = 30, 60, 3000
"""Steps. A PI loop's window is one and a half integral times."""
LOOKS = 6
"""How often in a window the reading is looked at."""
FAR_BANDS = 1.5
"""An error is far at the alarm limit, or at this many proportional bands."""
SETTLED = 1 / 8
"""A fall is nearly over when it has slowed to this share of its steepest."""
FLAT, FLAT_WINDOWS = 0.05, 4
"""A reading never stirs if it keeps within this share of its error for this many windows."""
ANSWER = 0.25
"""A move by this share of the error is an answer. What is left of a settled fall is half that."""

NATURAL = 0.75
"""A fall whose time constant is at least this share of the integral time may be the plant's own."""
SAFE_WINDOWS = 3
"""For how long an input stays safe before it may return to where it last held its target."""

Verdict = Literal["", "stuck", "unresponsive"]


class Response(Stateful):
    """Watches one loop."""

    STATE = stored(
        *("wait", "trail", "pinned", "free", "arrival", "stirred", "usual_error"),
        *("fall", "steepest", "verdict", "mark", "depth", "excused"),
        *("positions", "kept", "kept_target", "allowance", "target"),
    )

    def __init__(self, loop: Loop, actuator: Input, sensor: Output) -> None:
        self.loop = loop
        self._ends, self._slack = actuator.ends, actuator.slack
        self._safe, self._off = actuator.safe, actuator.off
        self._low, self._high = sensor.limits
        window = 1.5 * loop.ti_steps if loop.ti_steps else USUAL_WINDOW
        self._stride = round(min(max(window, LEAST_WINDOW), MOST_WINDOW) / LOOKS)
        self.wait = 0
        """Steps until the next look, or while unresponsive, until an allowance is considered."""
        self.trail: list[float] = []
        self.positions: list[float] = []
        """The readings, and the input, at the looks of the last window."""
        self.target = math.nan
        """That of the last look."""
        self.kept = self.kept_target = math.nan
        """The input and the target before a fall."""
        self.allowance: float | None = None
        """Where the input may stand while its output does not answer. None is the safe value."""
        self.pinned = self.free = 0
        """For how many looks the input has been at an end of its range; and how many it was not."""
        self.arrival = math.nan
        """The reading when the input came to that end."""
        self.stirred = 0.0
        """The furthest that it has been from there since."""
        self.usual_error = 0.0
        self.fall = 0.0
        """How far the reading has fallen away from its target, with its sign, if it did so fast."""
        self.steepest = 0.0
        self.verdict: Verdict = ""
        self.mark = self.depth = math.nan
        """The reading at the verdict, and the size of its error."""
        self.excused = 0
        """After an answer, the looks off the limit that must pass before another test."""

    def see(self, value: float, setpoint: float, position: float, *, on_trust: bool) -> None:
        """Take a believed reading, and the input's position: a readback, or else the command.

        Only an actuator that was given the command, and is taken `on_trust`, can seem stuck.
        """
        self.wait -= 1
        if self.verdict == "unresponsive":
            self._await_answer(value, self._target(setpoint))
            return
        if self.wait > 0:
            return
        self.wait = self._stride
        target = self._target(setpoint)
        error = target - value
        if math.isnan(error):
            return
        self._follow_fall(value, target, position)
        end = self._end(position, error)
        if end is None:
            self._rest(error)
            return
        if not self.pinned:
            self.arrival, self.stirred = value, 0.0
        self.pinned += 1
        self.stirred = max(self.stirred, abs(value - self.arrival))
        if self._safe not in (end, "hold") and not self.excused and self._is_deaf(value, target):
            self.verdict, self.mark, self.depth = "unresponsive", value, abs(error)
            self.wait = SAFE_WINDOWS * LOOKS * self._stride
        elif self.verdict and abs(error) < self.depth / 2:
            self.verdict = ""
        elif not self.verdict and on_trust and self._seems_stuck(value, error, end):
            self.verdict, self.mark, self.depth = "stuck", value, abs(error)

    def acquit(self) -> None:
        """Start afresh."""
        self.verdict, self.allowance, self.fall, self.pinned, self.wait = "", None, 0.0, 0, 0
        self.trail, self.positions = [], []

    def _await_answer(self, value: float, target: float) -> None:
        if abs(value - self.mark) > ANSWER * self.depth:
            self.acquit()
            self.excused = LOOKS
        elif self.wait <= 0 and self.fall and self.loop.ti_steps:
            # A PI loop's integral time is about its plant's time constant.
            natural = abs(self.fall) * self._stride >= NATURAL * self.loop.ti_steps * self.steepest
            settled = self._end(self.kept, -self.fall) is None and target == self.kept_target
            self.allowance = self.kept if natural and settled else None

    def _target(self, setpoint: float) -> float:
        if not math.isnan(self.loop.target):
            return self.loop.target
        return (self._low + self._high) / 2 if math.isnan(setpoint) else setpoint

    def _far(self, value: float, target: float) -> float:
        limit = self._low if value < target else self._high
        reach = min(abs(target - limit), FAR_BANDS * self.loop.band)
        # A target at its alarm limit must not make every error a far one.
        width = min(self._high - self._low, self.loop.band)
        return max(reach, width / 4) if width < math.inf else reach

    def _end(self, position: float, error: float) -> float | None:
        """Return the end of its range at which the input works against the error, if it does."""
        for side, end in zip((-1, 1), self._ends, strict=True):
            if abs(position - end) <= self._slack and side * self.loop.direction * error >= 0:
                return end
        return None

    def _rest(self, error: float) -> None:
        self.pinned, self.free, self.verdict = 0, self.free + 1, ""
        self.excused = max(self.excused - 1, 0)
        self.usual_error += (abs(error) - self.usual_error) / min(self.free, 100)

    def _follow_fall(self, value: float, target: float, position: float) -> None:
        # What the reading did under another target, as in a night's setback, is no fall from this.
        looks = 1 if abs(target - self.target) > ANSWER * self._far(value, target) else LOOKS
        self.trail, self.target = [*self.trail[-looks:], value], target
        self.positions = [*self.positions[-looks:], position]
        moved, error = value - self.trail[0], value - target
        if self.fall and error / self.fall < 1 - ANSWER:
            self.fall = 0.0
        elif self.fall:
            self.fall = max(self.fall, error, key=abs)
            self.steepest = max(self.steepest, abs(value - self.trail[-2]))
        elif moved * error > 0 and min(abs(moved), abs(error)) > self._far(value, target):
            self.fall, self.kept, self.kept_target = error, self.positions[0], target
            self.steepest = max(abs(b - a) for a, b in pairwise(self.trail))

    def _is_deaf(self, value: float, target: float) -> bool:
        if self.fall and self.pinned > LOOKS / 2:
            return abs(value - self.trail[-2]) <= SETTLED * self.steepest
        error = abs(target - value)
        flat = self.pinned > FLAT_WINDOWS * LOOKS and self.stirred < FLAT * error
        return flat and error > self._far(value, target)

    def _seems_stuck(self, value: float, error: float, end: float) -> bool:
        """Whether a loop that used to hold its target has wound up, and gained nothing by it."""
        if not self.loop.direction or self.pinned <= LOOKS or self.free <= LOOKS:
            return False
        # A heater that is off in a warm room is the usual state of things.
        if end == self._off and self._low <= value <= self._high:
            return False
        progress = (value - self.arrival) * math.copysign(1, error)
        return abs(error) > 2 * self.usual_error and progress < ANSWER * abs(error)
