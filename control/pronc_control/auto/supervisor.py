"""The supervisor: authority is earned by evidence, and lost by doing worse than the baseline."""

from pronc_control.state import Stateful, stored

TESTED_RAMP, UNTESTED_RAMP = 96, 480
"""Steps from no authority to all of it, if the plan uses all that it has, and if it does not."""
RECORD_RAMP = 1500
"""The same past what the evidence warrants, for a plan that has a record of saving."""
DELAYS = 10
"""Unaided, a tested ramp lasts at least this many times the wait for a test's result."""
UNTRIED = 0.4
"""The most authority that a plan can earn from a log, or while something else drives."""
RUNAWAY = 2.0
"""While ramping, a cost that is rising, and this many times the usual, takes authority away."""
ALLOWANCE = 0.1
"""The share of the baseline's excess cost that learning may add without counting against it."""
PATIENCE = 60.0
"""How many steps' worth of excess cost the learner may lose before it hands back."""
CREDIT = 3.0
"""Savings are banked up to this many times that, so one bad transient spoils no good record."""
FIRST_REST, LONGEST_REST = 48, 4096

REASONS = {
    "probing": "the effect of the inputs on the cost is not established yet",
    "ramping": "taking over: the plan may stray from the baseline by a growing amount",
    "active": "the plan is in control",
    "resting": "the plan did worse than the baseline would have; it will try again, more gently",
}


class Supervisor(Stateful):
    STATE = stored("authority", "loss", "turmoil", "last", "rest", "wariness", "taut", "proven")

    def __init__(self, *, aided: bool) -> None:
        """Unless `aided` by a feedback baseline, a plan with less authority is no safer."""
        self._aided = aided
        self.authority = 0.0
        self.loss = 0.0
        """A CUSUM of the cost above the baseline's."""
        self.turmoil = 0.0
        """The baseline's excess cost over about the last hundred steps."""
        self.last = 0.0
        """The excess cost of the latest block of steps."""
        self.taut = False
        """Whether the plan has lately used all the authority that it has."""
        self.proven = False
        """Whether the plan has a record of saving."""
        self.rest = 0
        """Steps left before the next try."""
        self.wariness = 0.0
        """Counts recent hand-backs, and fades while the plan does well."""

    @property
    def phase(self) -> str:
        if self.rest:
            return "resting"
        return "active" if self.authority == 1 else "ramping" if self.authority else "probing"

    def advance(self, steps: int, warrant: float, delay: float, *, driving: bool) -> None:
        """Let time pass. Authority grows up to what the evidence warrants, and ebbs with none."""
        self.rest = max(self.rest - steps, 0)
        tested = TESTED_RAMP if self._aided else max(TESTED_RAMP, DELAYS * delay)
        ramp = tested if self.taut or not self.authority else UNTESTED_RAMP
        change = steps / ramp if warrant and not self.rest else -steps / TESTED_RAMP
        earned = steps / RECORD_RAMP if self.taut and self.proven else 0.0
        most = max(min(self.authority + earned, 1.0), warrant if driving else min(warrant, UNTRIED))
        self.authority = min(max(self.authority + change, 0.0), most)
        self.taut = False

    def watch(self, cost: float, usual: float, steps: int) -> None:
        """Check a ramp against what the baseline really cost, in case the model is wrong."""
        if self._aided and 0 < self.authority < 1 and self.taut and cost > RUNAWAY * usual:
            setback = 2.5 if cost > self.last else 1.0
            self.authority = max(self.authority - setback * steps / TESTED_RAMP, 1e-3)
        self.last = cost

    def alarm(self, *, blamed: bool) -> None:
        """An output has crossed a limit. The plan is blamed if the baseline's twin has not."""
        if blamed:
            self._hand_back()
        else:
            self.doubt()

    def rein_in(self) -> None:
        """A plan that is still on trial seems to be taking an output towards its limit."""
        self.authority = max(0.8 * self.authority, 1e-3)

    def doubt(self) -> None:
        """The plant is not what it was, so the plan must prove itself again."""
        if self._aided:
            self.authority = min(self.authority, UNTRIED)

    def judge(self, cost: float, baseline: float, excess: float, steps: int) -> None:
        """Compare a step's excess cost with the baseline's, given the mean excess cost."""
        self.turmoil += steps * (max(baseline, 0.0) - self.turmoil / 100)
        if not self.authority:
            self.loss = 0.0
            return
        # Moving early and hard can cost more at first, so a transient buys patience.
        limit = PATIENCE * excess + self.turmoil / 2
        regret = cost - baseline - ALLOWANCE * max(baseline, 0.0)
        self.loss = max(self.loss + steps * regret, -CREDIT * limit)
        self.proven = self.loss < -limit
        if self.loss > limit:
            self._hand_back()
        elif self.loss < 0:
            self.wariness *= 1 - steps / 1000

    def _hand_back(self) -> None:
        self.rest = min(round(FIRST_REST * 2**self.wariness), LONGEST_REST)
        self.wariness = min(self.wariness + 1, 7.0)
        self.authority, self.loss, self.proven = 0.0, 0.0, False
