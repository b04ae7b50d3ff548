"""The trust region: how far the learner's action may be from the baseline's."""

from pronc_control.state import Stateful, stored

FIRST, LEAST = 0.02, 0.002
"""Its first radius, and its least, as shares of each input's range."""
TESTED, UNTESTED = 1.3, 1.06
"""A good block widens it by so much, if the learner used half of it, and if not."""
HEADROOM = 5.0
"""It grows to at most so many times what the learner uses, as nothing wider has been tried."""
SETBACK = 4.0
MOST_CAUTION, RELIEF = 20.0, 0.95


class Region(Stateful):
    """Widens as results come in, and more slowly for each time that the learner did harm."""

    STATE = stored("radius", "departure", "caution", "reason", "slack")

    def __init__(self, *, aided: bool) -> None:
        self._aided = aided
        self.radius = FIRST
        self.departure = 0.0
        """How much of it the learner used in its last block."""
        self.caution = 0.0
        """How many more blocks each widening takes."""
        self.reason = ""
        """Why it was narrowed, until it widens again."""
        self.slack = False
        """Whether it has grown to all the headroom that the learner's actions call for."""

    @property
    def tested(self) -> bool:
        return self.departure > self.radius / 2

    def widen(self, *, judged: bool = True) -> None:
        rate = TESTED if self.tested and judged else UNTESTED
        wider = self.radius * rate ** (1 / (1 + self.caution))
        widest = max(HEADROOM * self.departure, self.radius)
        self.radius, self.reason = min(wider, widest, 1.0), ""
        self.slack = widest < wider or (self.slack and not self.tested)

    def trim(self) -> None:
        self.radius, self.slack = max(self.radius / TESTED, LEAST), False

    def take_in(self, reason: str) -> None:
        self.radius = max(min(self.radius, self.departure), LEAST)
        self.reason, self.slack = reason, False

    def narrow(self, reason: str, *, blame: bool = False) -> None:
        # With no feedback to fall back on, a learner that cannot move protects nothing.
        least = max(FIRST / 2 / (1 + self.caution), LEAST) if self._aided else FIRST
        used = min(self.radius, 2 * self.departure)
        self.radius = max(used / SETBACK, min(least, self.radius))
        self.reason, self.slack = reason, False
        if blame and self._aided:
            self.caution = min(2 * self.caution + 1, MOST_CAUTION)

    def relent(self) -> None:
        self.caution *= RELIEF

    def start_over(self, reason: str = "") -> None:
        self.radius, self.reason, self.slack = min(self.radius, FIRST), reason, False
