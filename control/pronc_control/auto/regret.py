"""The estimate of regret against the baseline, and how far to trust it.

The twin errs mostly one way: whatever is wrong with the model adds to the twin's cost, and so
flatters the learner. The cautious end of the interval therefore believes the twin only up to a cost
that was really seen. The constants were set so that the interval covers the truth on the
scorecard's development plants; it is an empirical interval, not a bound.
"""

from pronc_control.learner import Estimate
from pronc_control.state import Stateful, stored

LEAST_ERROR, EVIDENCE_ERROR = 0.1, 8.0
"""A saving may be wrong by a factor of 1 + LEAST_ERROR + EVIDENCE_ERROR / sqrt(evidence)."""
SLACK = 0.15
"""The share of the learner's own excess cost by which a comparison may be off."""
MATURE = 1000
"""Steps of data after which the twin may cost MATURE_RATIO times the plant and be believed."""
MATURE_RATIO = 1.5


class Ledger(Stateful):
    """Sums the modelled cost above the twin's, and the two ends of its interval."""

    STATE = stored("value", "low", "high", "measured", "peak")

    def __init__(self) -> None:
        self.value = self.low = self.high = 0.0
        self.measured = 0.0
        """The mean excess cost when the baseline itself last drove the plant."""
        self.peak = 0.0
        """The largest recent excess cost of a block of steps."""

    def note(self, cost: float, excess: float, *, planning: bool) -> None:
        """Take a block's excess cost, the mean excess cost, and whether the plan was acting."""
        self.peak = max(0.97 * self.peak, cost)
        if not planning or not self.measured:
            self.measured = excess

    def is_absurd(self, baseline: float) -> bool:
        """Whether a feedback baseline's twin costs far more than anything that was seen."""
        return baseline > 10 * self.measured + 20 * self.peak

    def enter(
        self, cost: float, baseline: float, steps: int, *, evidence: float, data: float
    ) -> None:
        """Take a step's excess cost and its twin's, and the plant model's evidence and age."""
        cost = max(cost, 0.0)
        factor = 1 + LEAST_ERROR + EVIDENCE_ERROR / (max(evidence, 0.0) + 16) ** 0.5
        credible = self.measured + MATURE_RATIO * min(1.0, data / MATURE) * cost
        best, worst = cost - baseline, cost - min(baseline, credible)
        self.value += steps * (cost - min(baseline, 4 * self.measured + 10 * self.peak))
        self.low += steps * (min(best * factor, best / factor) - SLACK * cost)
        self.high += steps * (max(worst * factor, worst / factor) + SLACK * cost)

    def estimate(self) -> Estimate:
        return Estimate(self.value, min(self.low, self.value), max(self.high, self.value))
