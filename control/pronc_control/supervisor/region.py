"""The trust region: how far the learner's action may be from the baseline's."""

import math
from collections.abc import Sequence
from itertools import pairwise

from pronc_control.config import Input
from pronc_control.state import Stateful, stored

FIRST, LEAST = 0.02, 0.002
"""Its first radius, and its least, as shares of each input's range."""
TESTED, UNTESTED = 1.3, 1.06
"""A good block widens it by so much, if the learner used half of it, and if not."""
HEADROOM = 5.0
"""Until a saving is measured, it grows to at most so many times what the learner has used."""
SETBACK = 4.0
"""Danger, oscillation and a confirmed loss each narrow it by so much."""
GENTLY = 8.0
"""With no feedback to return to, a rush back is itself an upset. So inputs that have a `max_rate`
are taken back so many times slower than that, and a block widens the region by one such step."""
MOST_CAUTION, RELIEF = 20.0, 0.95
"""Caution doubles with each harm up to the first, and fades by the second in a good block."""


class Region(Stateful):
    """Widens as results come in, and more slowly for each time that the learner did harm."""

    STATE = stored("radius", "departure", "caution", "reason", "slack", "barred", "retreat")

    def __init__(self, inputs: Sequence[Input], *, aided: bool) -> None:
        self._aided = aided
        # With no feedback to fall back on, a learner that cannot move protects nothing.
        self._least = LEAST if aided else FIRST
        self._spans = [signal.span for signal in inputs]
        self._coarsest = max(_least_move(signal) for signal in inputs)
        slowest = min((s.max_rate or math.inf) / s.span for s in inputs)
        self._pace = math.inf if aided else slowest / GENTLY
        self.retreat = 0.0
        """The least room that the learner has on its way back to the baseline's action."""
        self.radius = FIRST
        self.departure = 0.0
        """How much of it the learner used in its last block."""
        self.caution = 0.0
        """How many more blocks each widening takes."""
        self.reason = ""
        """Why it was narrowed, until it widens again."""
        self.slack = False
        """Whether it has grown to all the headroom that the learner's actions call for."""
        self.barred: list[float] = []
        """While an output is in danger, the sign of each departure that was taking it further."""

    @property
    def tested(self) -> bool:
        return self.departure > self.radius / 2

    def confine(self, proposal: list[float], baseline: list[float], radius: float) -> list[float]:
        if self.barred:
            reaches = [self.retreat * span for span in self._spans]
            sides = zip(proposal, baseline, self.barred, reaches, strict=True)
            proposal = [b + sign * r if (u - b) * sign > r else u for u, b, sign, r in sides]
        if radius >= 1:
            return proposal
        pairs = zip(proposal, baseline, self._spans, strict=True)
        return [min(max(u, b - radius * span), b + radius * span) for u, b, span in pairs]

    def give_way(self, departure: float) -> None:
        """Take how far the last action was from the baseline's."""
        self.retreat = max(departure - self._pace, 0.0)

    def note(self, departure: float) -> None:
        """Take a departure from the block under way."""
        self.departure = max(self.departure, departure)

    def widen(self, *, judged: bool, saving: bool) -> None:
        rate = TESTED if self.tested and judged else UNTESTED
        wider = min(self.radius * rate ** (1 / (1 + self.caution)), self.radius + self._pace)
        enough = max(HEADROOM * self.departure, self._coarsest, self.radius)
        capped = self._aided and not saving
        self.radius, self.reason = min(wider, enough if capped else 1.0, 1.0), ""
        self.slack = enough < wider or (self.slack and not self.tested)

    def trim(self) -> None:
        self.radius, self.slack = max(self.radius / TESTED, self._least), False

    def take_in(self, reason: str) -> None:
        self.radius = max(min(self.radius, self.departure), self._least)
        self.reason, self.slack = reason, False

    def narrow(self, reason: str, *, blame: bool = False) -> None:
        least = max(FIRST / 2 / (1 + self.caution), self._least)
        used = min(self.radius, 2 * self.departure)
        self.radius = max(used / SETBACK, min(least, self.radius))
        self.reason, self.slack = reason, False
        if blame and self._aided:
            self.caution = min(2 * self.caution + 1, MOST_CAUTION)

    def relent(self) -> None:
        self.caution *= RELIEF

    def start_over(self, reason: str = "") -> None:
        self.radius, self.reason, self.slack = min(self.radius, FIRST), reason, False


def _least_move(signal: Input) -> float:
    """Return the share of its range that a region must span before an input can use any."""
    gaps = [b - a for a, b in pairwise(signal.levels)]
    return TESTED * max([signal.deadband, *gaps]) / signal.span
