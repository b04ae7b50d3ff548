"""What the actuators were told, what they did, and whether the two agree."""

import math
from collections.abc import Sequence
from typing import Literal

from pronc_control.conditions import Conditions
from pronc_control.config import Input
from pronc_control.guard import Guard
from pronc_control.state import Stateful, stored

MISS = 0.05
"""The share of its range by which an actuator may miss a command and not be in trouble."""
STUCK_MISS = 0.3
"""Rounding, stiction or a floor can explain a miss of up to this share of the range."""
PATIENCE = 10
"""The steps of missing its command, without a move, after which an actuator is named."""
LINGER = 20

Driver = Literal["learner", "other", "unknown"]


class Follower(Stateful):
    """Watches one readback. An actuator that is slow, but on its way, is not in trouble."""

    STATE = stored("position", "misses", "worst")

    def __init__(self, signal: Input) -> None:
        self._name = signal.name
        # No command is further from the readback than one step's move.
        most = 0.9 * (signal.max_rate or math.inf)
        self._tolerance = min(MISS * signal.span + signal.deadband, most)
        self._stuck = min(STUCK_MISS * signal.span, most)
        self.position = math.nan
        self.misses = 0
        """Commands missed since it came to `position`."""
        self.worst = 0.0

    def see(self, commanded: float, applied: float, conditions: Conditions) -> None:
        if not abs(applied - self.position) <= self._tolerance / 2:
            self.position, self.misses, self.worst = applied, 0, 0.0
        miss = abs(commanded - applied)
        if miss <= self._tolerance:
            return
        self.misses, self.worst = self.misses + 1, max(self.worst, miss)
        if self.misses < PATIENCE:
            return
        text = f"{self._name} stays at {applied:.4g}, though it is told {commanded:.4g}"
        if self.worst < self._stuck:
            conditions.note("not_following", self._name, text, LINGER)
        else:
            conditions.end("not_following", self._name)
            conditions.note("stuck", self._name, text, LINGER)


class Actuators(Stateful):
    """Each step, `settle` the last action, and later `command` the next."""

    STATE = stored("guard", "commanded", "driver", "unseen", "followers")

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._names = [signal.name for signal in inputs]
        self.guard = Guard(inputs)
        self.followers = [Follower(signal) for signal in inputs]
        self.commanded = list(self.guard.applied)
        self.driver: Driver = "other"
        """Whose action the plant was last given. In shadow mode it may not have been ours."""
        self.unseen = False
        """Whether something else may have moved them since their positions were last known."""
        self.known = True
        """Whether it is known what they did with the last action."""

    def command(self, u: list[float], driver: Driver) -> None:
        self.commanded, self.driver = u, driver

    def disown(self) -> None:
        """Note that the last action may never have reached the plant."""
        self.driver = "unknown"

    def lose_sight(self) -> None:
        self.unseen = True

    def settle(self, reported: Sequence[float], conditions: Conditions, *, first: bool) -> None:
        """Work out what they did with the last action, or where they stand before the first."""
        applied, self.known = self.commanded, self.driver != "unknown"
        if len(reported):
            applied, self.known = self.guard.read_back(reported, self.commanded)
            ours = self.driver != "unknown" and not first
            for i, name in enumerate(self._names):
                if not self.known and not self.guard.is_position(i, reported[i]):
                    if not first:
                        conditions.note("missing", name, f"the readback of {name} is missing")
                elif ours:
                    self.followers[i].see(self.commanded[i], applied[i], conditions)
        if first:
            self.guard.place(applied)
        else:
            self.guard.record(self.commanded, applied)

    def moved_unseen(self, *, after_gap: bool) -> bool:
        """After `settle`: whether they come back into sight elsewhere than they were left."""
        moved = (after_gap or self.unseen) and self.guard.strayed_from(self.commanded)
        self.unseen = not self.known
        if moved:
            self.driver = "other"
        return moved
