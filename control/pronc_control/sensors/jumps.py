"""Withholds a reading that jumps far more than its sensor's readings do, until it is confirmed."""

import math

from pronc_control.config import Output
from pronc_control.state import Stateful, stored

SURPRISE = 10.0
"""A jump this many times the usual one is doubted, unless it is under `FLOOR`."""
FLOOR = 0.02  # of the alarm band, or of the reading where there is no band
FIRST_FLOOR = 0.1
"""The floor for a reading that has never changed, as its resolution may be anything."""
UNTRIED_STEPS = 100
"""A meter with no setpoint or limit gets more room for about so long: its peaks are yet to come."""
MEMORY = 0.999
"""What is left of the usual jump after a step with none as large."""
SETTLING_STEPS = 8
"""Readings at the start, which show what is usual and so are not judged by it."""
AGREEMENT = 0.1
"""Two readings agree if they differ by less than this share of the jump."""
BRIEF_STEPS = 4
"""A burst of bad readings may last this long, and a plant cannot get far meanwhile."""
PAUSE_STEPS = 100
"""What a pause of unknown length counts as."""


class Jumps(Stateful):
    """A jump is believed when the next reading agrees with it, or carries on the same way.

    Failed sensors repeat themselves (85, -127, 3276.7), so an exact repeat does not confirm a
    value that has proved wild before, or that is far beyond the alarm limits.
    """

    STATE = stored(
        *("last", "usual", "resolution", "origin", "seen"),
        *("age", "doubted", "repeats", "known_wild"),
    )

    def __init__(self, signal: Output) -> None:
        self._low, self._high = signal.limits
        self._band = self._high - self._low
        is_meter = signal.setpoint is None and signal.low is None and signal.high is None
        self._untried = UNTRIED_STEPS if is_meter else 0
        self.last = math.nan
        """The last reading that was believed."""
        self.usual = 0.0
        """The largest recent jump that was not undone at once."""
        self.resolution = math.inf
        """The smallest change that was believed."""
        self.origin: float | None = None
        """Where the last jump began, if it was larger than `usual`."""
        self.seen = 0
        self.age = 0
        """Steps without a believed reading."""
        self.doubted: list[float] = []
        """The latest readings that were withheld since `last`."""
        self.repeats = 0
        """How often the last of them has been repeated exactly."""
        self.known_wild: float | None = None
        """The last value that proved wrong."""
        self.wild = False
        """Whether this step has shown a withheld reading to be wrong."""

    @property
    def lasting(self) -> bool:
        return self.age > BRIEF_STEPS

    def miss(self) -> None:
        self.age, self.wild = self.age + 1, False

    def pause(self) -> None:
        self.age += PAUSE_STEPS

    def believes(self, value: float) -> bool:
        self.seen += 1
        self.wild = False
        jump = abs(value - self.last)
        if jump <= self.usual and not self.age and self.origin is None:
            self.usual *= MEMORY
        elif not self._weigh(value, jump):
            return False
        if 0 < jump < self.resolution:
            self.resolution = jump
        self.last = value
        return True

    def _weigh(self, value: float, jump: float) -> bool:
        """`believes`, for a reading that is not plainly ordinary."""
        if self.origin is not None:
            self._learn(self.origin, value)
        if self.doubted and self._confirms(value):
            # One jump, however true, should not blind the check for the next thousand steps.
            if not self._leaps(value):
                grown = min(jump, self._tolerance() / SURPRISE * 2)
                self.usual = max(self.usual, grown, abs(value - self.doubted[-1]))
        elif not self._expected(value, jump):
            self._withhold(value)
            return False
        elif self.doubted:
            self.wild, self.known_wild = True, self.doubted[-1]
        elif not self.age and jump > self.usual:
            self.origin = self.last
        self.age, self.doubted = 0, []
        return True

    def _learn(self, origin: float, value: float) -> None:
        """A spike that slipped through must not raise the bar for larger ones."""
        jump, self.origin = abs(self.last - origin), None
        stayed = abs(value - origin) > jump / 2 or self.seen <= SETTLING_STEPS
        self.usual = jump if stayed else min(jump, 1.1 * self.usual)

    def _tolerance(self) -> float:
        scale = self._band if self._band < math.inf else abs(self.last)
        if self.resolution == math.inf:
            return max(FIRST_FLOOR * scale, 0.0 if self._band < math.inf else 1.0)
        surprise = SURPRISE * (1 + self._untried / self.seen)
        return max(surprise * self.usual, FLOOR * scale, 2 * self.resolution)

    def _expected(self, value: float, jump: float) -> bool:
        if math.isnan(jump) or jump <= self.usual:
            return True
        if self._leaps(value) or (value == self.known_wild and jump > self._tolerance() / 2):
            return False
        return self.seen <= SETTLING_STEPS or jump <= self._tolerance() * math.sqrt(1 + self.age)

    def _leaps(self, value: float) -> bool:
        """Whether the reading has gone from within its limits to far beyond, or the reverse."""
        inner, outer = sorted((self.last, value), key=self._excess)
        limit = self._high if outer > self._high else self._low
        width = self._band if self._band < math.inf else max(abs(limit), abs(inner))
        return self._excess(inner) <= 0 < width / 2 <= self._excess(outer)

    def _excess(self, value: float) -> float:
        """Return how far it is beyond the alarm limits; negative within them."""
        return max(self._low - value, value - self._high)

    def _confirms(self, value: float) -> bool:
        """Whether this reading shows the last withheld one to have been true."""
        before = self.doubted[-1]
        jump = before - self.last
        absurd = self._leaps(before) and self._excess(before) > 0
        if value == before:
            if absurd and self.age - self.repeats <= BRIEF_STEPS:
                return False
            return value != self.known_wild or self.repeats >= BRIEF_STEPS
        move, tolerance = value - before, self._tolerance()
        if abs(move) <= tolerance and abs(move) < abs(value - self.last):
            return True
        if absurd:
            spread = max(abs(value - earlier) for earlier in self.doubted)
            return len(self.doubted) > 1 and spread <= AGREEMENT * abs(jump)
        if not self._carries_on(value):
            return False
        modest = abs(jump) <= SURPRISE * tolerance and self._excess(value) <= 0
        steady = len(self.doubted) > 1 and (before - self.doubted[-2]) * move > 0
        return modest or steady or abs(move) <= AGREEMENT * abs(jump)

    def _carries_on(self, value: float) -> bool:
        """Whether a plant that had really made the doubted jump could be here a step later."""
        before = self.doubted[-1]
        return -0.5 <= (value - before) / (before - self.last) <= 2

    def _withhold(self, value: float) -> None:
        if self.doubted:
            repeated = value == self.doubted[-1]
            self.wild = repeated or len(self.doubted) > 1 or not self._carries_on(value)
            self.repeats = self.repeats + 1 if repeated else 0
        else:
            self.repeats = 0
        self.age, self.doubted = self.age + 1, [*self.doubted[-1:], value]
