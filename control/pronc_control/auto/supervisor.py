"""The supervisor: authority is earned by evidence, and lost by doing worse than the baseline."""

from pronc_control.state import Stateful

RAMP_STEPS = 32
"""From no authority to all of it."""
ALLOWANCE = 0.15
"""The share of the baseline's excess cost that learning may add without counting against it."""
PATIENCE = 40.0
"""How many steps' worth of excess cost the learner may lose before it hands back."""
FIRST_REST, LONGEST_REST = 64, 4096

REASONS = {
    "probing": "the effect of the inputs on the cost is not established yet",
    "ramping": "taking over from the baseline",
    "active": "the plan is in control",
    "resting": "the plan cost more than the baseline would have; it will try again, more gently",
}


class Supervisor(Stateful):
    STATE = ("authority", "loss", "scale", "rest", "wariness")

    def __init__(self) -> None:
        self.authority = 0.0
        self.loss = 0.0
        """A CUSUM of the cost above the baseline's."""
        self.scale = 0.0
        self.rest = 0
        """Steps left before the next try."""
        self.wariness = 0.0
        """Counts recent hand-backs, and fades while the plan does well."""

    @property
    def phase(self) -> str:
        if self.rest:
            return "resting"
        return "active" if self.authority == 1 else "ramping" if self.authority else "probing"

    def advance(self, supported: bool) -> None:
        """Move on a step. `supported` says whether the models can carry a plan."""
        self.rest = max(self.rest - 1, 0)
        if self.rest:
            self.authority = 0.0
        else:
            change = 1 / RAMP_STEPS if supported else -1 / RAMP_STEPS
            self.authority = min(max(self.authority + change, 0.0), 1.0)

    def judge(self, regret: float, excess: float, steps: int) -> None:
        """Take the cost above the baseline's over some steps, and the usual excess cost of one."""
        self.scale += (excess - self.scale) * min(1.0, steps / 200) if self.scale else excess
        if not self.authority:
            self.loss = 0.0
            return
        # Savings are banked up to a point, so that one bad transient does not undo a good record.
        limit = PATIENCE * self.scale
        self.loss = max(self.loss + regret - ALLOWANCE * self.scale * steps, -limit)
        if self.loss > limit:
            self.rest = min(round(FIRST_REST * 2**self.wariness), LONGEST_REST)
            self.wariness = min(self.wariness + 1, 6.0)
            self.authority = self.loss = 0.0
        elif self.loss < 0:
            self.wariness *= 1 - steps / 2000
