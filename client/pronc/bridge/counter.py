"""How far a meter's total rose, for meters that roll over, are reset, and drop out."""

import math

LEAP = 100
"""A rise of this many times any before it is a glitch, unless the next is like it."""
ALIKE = 3
"""Two rises are alike within this factor."""
ROLLOVER_SHARE = 0.1
"""A fall is a rollover only if the rise that it implies is below this share of the whole count."""


class Counter:
    def __init__(self, wrap: float) -> None:
        self._wrap = wrap
        """Where it starts again from zero, or 0 if it never does."""
        self._last = math.nan
        self._largest = 0.0
        self._leap = math.nan
        """The last rise, if it was too large to believe."""
        self._fell_from = math.inf
        self._stalled = False
        """Whether it has stood still ever since a reading that was not believed."""

    def rise(self, total: float, periods: int) -> float:
        """Return the rise in each of the periods since the last reading, or NaN if unknown."""
        # Zero is what most meters give while they start up or sleep.
        before, self._last = self._last, total or math.nan
        rise = self._last - before
        if math.isnan(rise) or (rise == 0 and self._stalled):
            return math.nan
        if rise < 0 and 0 <= rise + self._wrap < ROLLOVER_SHARE * self._wrap:
            rise += self._wrap
        elif rise < 0:
            self._fell_from = before
        elif total >= self._fell_from:  # it is back where it was, so it had never been reset
            self._fell_from, rise = math.inf, math.nan
        rise /= periods
        confirmed = self._leap / ALIKE <= rise <= ALIKE * self._leap
        leapt = rise > LEAP * self._largest > 0 and not confirmed
        self._leap = rise if leapt else math.nan
        self._stalled = leapt or not rise >= 0
        if self._stalled:
            return math.nan
        self._largest = max(self._largest, rise)
        return rise
