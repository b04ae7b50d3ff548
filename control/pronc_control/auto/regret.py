"""The estimate of regret against the baseline, and how far to trust it."""

from pronc_control.learner import Estimate
from pronc_control.state import Stateful


class Ledger(Stateful):
    """Sums the modelled cost above the twin's."""

    STATE = ("regret", "doubt")

    def __init__(self) -> None:
        self.regret = 0.0
        self.doubt = 0.0

    def enter(self, cost: float, baseline: float, steps: int, evidence: float) -> None:
        self.regret += steps * (cost - baseline)
        self.doubt += steps * 0.3 * abs(cost - baseline)

    def estimate(self) -> Estimate:
        return Estimate(self.regret, self.regret - self.doubt, self.regret + self.doubt)
