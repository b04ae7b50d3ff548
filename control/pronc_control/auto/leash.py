"""How far a plan with partial authority may stray from the baseline's action.

A bound on the difference, unlike a blend, leaves the baseline's loop whole: at worst the plan
is a bounded disturbance to it. A plan that pulls on its leash also tests the model where probes
tell least, at the lowest frequencies.
"""

from collections.abc import Sequence

from pronc_control.baseline import Baseline
from pronc_control.config import Input
from pronc_control.state import Stateful, stored

SHORTEST = 0.002
"""A share of the input's range."""
AGREEMENT = 2.0
"""The way that the baseline is pushing, the plan may always add this many times that push."""


class Leash(Stateful):
    """It grows geometrically with authority, from the longest probe's size to the whole range."""

    STATE = stored("first")

    def __init__(self, inputs: Sequence[Input], baseline: Baseline) -> None:
        self._spans = [signal.span for signal in inputs]
        self._baseline = baseline
        self.first = [SHORTEST * span for span in self._spans]

    def start_from(self, lengths: list[float]) -> None:
        pairs = zip(lengths, self._spans, strict=True)
        self.first = [max(length, SHORTEST * span) for length, span in pairs]

    def hold(self, action: list[float], authority: float) -> list[float]:
        pairs = zip(action, self._bounds(authority), strict=True)
        return [min(max(u, low), high) for u, (low, high) in pairs]

    def is_taut(self, action: list[float], authority: float) -> bool:
        pairs = zip(action, self._bounds(authority), strict=True)
        return not all(low < u < high for u, (low, high) in pairs)

    def _bounds(self, authority: float) -> list[tuple[float, float]]:
        bounds = []
        for base, push, first, span in zip(
            self._baseline.action(), self._baseline.push, self.first, self._spans, strict=True
        ):
            length, further = first * (span / first) ** authority, AGREEMENT * push
            bounds.append((base - length + min(further, 0.0), base + length + max(further, 0.0)))
        return bounds
