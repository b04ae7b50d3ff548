"""Finds a cost meter that has died: it gives nothing, or the same figure whatever happens."""

import math

from pronc_control.conditions import Conditions
from pronc_control.state import Stateful, stored

SILENT_STEPS = 100
"""After this many steps without a cost, any meter is dead."""
PROMPT_STEPS = 20
"""One that has given this many costs in a row is dead after as many without."""
LIVELY_STEPS, STILL_STEPS = 300, 50
"""A cost that has changed this often, with no long repeat, is stuck after this many repeats."""


class Meter(Stateful):
    STATE = stored("silent", "given", "last", "repeats", "changes", "rests")

    def __init__(self) -> None:
        self.silent = 0
        self.given = 0
        """The length of the latest run of steps that had a cost."""
        self.last = math.nan
        self.repeats = 0
        """How often `last` has been repeated though the inputs had moved."""
        self.changes = 0
        self.rests = False
        """Whether it has been seen to stand still and be sound, as a penalty for a band does."""

    @property
    def dead(self) -> bool:
        patience = PROMPT_STEPS if self.given >= PROMPT_STEPS else SILENT_STEPS
        return self.silent > patience or self._stuck

    @property
    def _stuck(self) -> bool:
        return self.repeats >= STILL_STEPS and self.changes >= LIVELY_STEPS and not self.rests

    def see(self, cost: float, conditions: Conditions, *, inputs_moved: bool) -> None:
        if math.isnan(cost):
            self.silent += 1
        else:
            self.given = 1 if self.silent else self.given + 1
            self.silent = 0
            if cost == self.last:
                self.repeats += inputs_moved
            else:
                self.rests |= self.repeats > 2 and not self._stuck
                self.last, self.repeats, self.changes = cost, 0, self.changes + 1
                return
        if self.dead:
            text = f"the cost stays at {cost:g}" if not self.silent else "the cost is missing"
            conditions.note("dead_meter", "", text)
