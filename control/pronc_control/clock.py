"""Finds the steps that are missing between two readings, from the plant's clock."""

import math

from pronc_control.conditions import Conditions
from pronc_control.guard import NEVER
from pronc_control.state import Stateful, stored

DAY = 86_400.0
DAILY_PERIODS = (60.0, 3600.0)
"""With a period in this range, in seconds, a plant is taken to follow the time of day."""
GAP_PERIODS = 1.5
"""Readings further apart than this have steps missing between them."""
MEMORY = 0.95
IRREGULAR, REGULAR = 0.25, 0.05
"""The shares of recent steps that came after a gap, at which the condition starts and ends."""


def steps_in_day(period: float | None) -> int:
    """Return zero if the time of day is of no account."""
    return round(DAY / period) if period and DAILY_PERIODS[0] <= period <= DAILY_PERIODS[1] else 0


class Clock(Stateful):
    STATE = stored("time", "late", "irregular")

    def __init__(self, period: float | None) -> None:
        self._period = period
        self.time = math.nan
        self.late = 0.0
        """The share of recent steps that came after a gap."""
        self.irregular = ""
        """What is wrong with the timing, if anything is."""

    def tick(self, time: float, conditions: Conditions) -> int:
        """Return how many steps are missing before this one."""
        if self._period is None:
            self.irregular = ""  # a config before this one may have had a period
            return 0
        periods, self.time = (time - self.time) / self._period, time
        gap = periods > GAP_PERIODS
        self.late = MEMORY * self.late + (1 - MEMORY) * gap
        if self.late < REGULAR:
            self.irregular = ""
        elif self.late > IRREGULAR and not self.irregular:
            self.irregular = (
                f"steps come {periods * self._period:.3g} s apart, but `period` is "
                f"{self._period:g} s, so each follows a gap and little can be learned"
            )
        if self.irregular:
            conditions.note("irregular", "", self.irregular)
        return round(min(periods, NEVER)) - 1 if gap else 0
