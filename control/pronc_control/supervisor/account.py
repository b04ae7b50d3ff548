"""The learner's account: its cost, and its time out of range, beyond the baseline's."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.logbook import BLOCK, COST, OUTSIDE, SEVERITY, Block
from pronc_control.supervisor.yardstick import OUTCOMES, Yardstick

RECENT = 24
"""For about this many blocks, an entry is revalued whenever the baseline is measured again."""
TOLERANCE = np.array([0.01, 0.03])
"""What a step may add for free: a share of the usual cost, and a severity."""
LIMITS = np.array([60.0, 24.0])
"""What the learner may lose: so many steps' cost, and so much severity."""
ROUGH_STEPS = 60.0
"""The second grows by so many steps of the baseline's own."""
UPSETS, UPSET_MEMORY = 1.5, 400
"""The cost's limit makes room for so many times the baseline's worst upset in so many blocks."""
LEEWAY = 3.0
"""Keeping the range for a share of the steps that the baseline would not excuses so many times
that share of a higher cost."""
CREDIT = np.array([2.0, 0.5])
"""Savings are banked up to this many times those, so one bad day spoils no good record."""
WILDEST = 4.0
"""One block counts for at most this many usual costs, as a rare upset is nobody's doing."""
SCALE_MEMORY = 64
JUDGED = slice(SEVERITY + 1)


class Account(Stateful):
    """Two CUSUMs, of cost and of severity."""

    STATE = stored(
        "scale",
        "costed",
        "circumstances",
        "outcome",
        "settled",
        "roughness",
        "rival",
        "upset",
        "worst_upset",
    )

    def __init__(self, size: int, *, daily: bool) -> None:
        # A day's cost may be mostly in one start-up, which is no upset, and is what a plan avoids.
        self._wildest = WILDEST**2 if daily else WILDEST
        self.scale = 0.0
        """The usual size of a step's cost."""
        self.costed = 0
        self.circumstances, self.outcome = np.zeros(size), np.zeros(OUTCOMES)
        """Fading sums over the learner's recent steps."""
        self.settled = np.zeros(len(LIMITS))
        """The losses of the steps that have faded from those."""
        self.roughness = 0.0
        """The baseline's own severity, which a short turn measures badly."""
        self.upset = self.worst_upset = 0.0
        """The same CUSUM of cost for the baseline's own blocks, and its peak, which fades."""
        self.rival = np.zeros(size + OUTCOMES)
        """The sums of circumstances and outcome over the baseline's blocks since the learner's."""

    @property
    def steps(self) -> float:
        return float(self.circumstances[0])

    @property
    def own_cost(self) -> float:
        """That of the learner's mean recent step, or zero with none."""
        return float(self.outcome[COST]) / self.steps if self.steps else 0.0

    @property
    def in_credit(self) -> bool:
        return bool(self.settled[COST] < -self._limits()[COST] / 4)

    @property
    def banked(self) -> bool:
        """Whether it has saved about all that can be banked."""
        return bool(self.settled[COST] < (1 / 2 - CREDIT[COST]) * self._limits()[COST])

    def see(self, cost: float) -> None:
        """Take any block's cost."""
        self.costed = min(self.costed + 1, SCALE_MEMORY)
        size = min(abs(cost), WILDEST * self.scale) if self.scale else abs(cost)
        self.scale += (size - self.scale) / self.costed

    def enter(self, block: Block, yardstick: Yardstick) -> float:
        """Take a block of the learner's. Return its cost above the baseline's, in usual costs."""
        usual = max(self.scale, float(yardstick.noise[COST]))
        outcome, expected = block.outcome.copy(), yardstick.expected(block.circumstances)
        excess = float(np.nan_to_num(outcome[COST] - expected[COST])) / usual if usual else 0.0
        if excess > 0:
            excess *= 1 - float(np.clip(LEEWAY * (expected[OUTSIDE] - outcome[OUTSIDE]), 0, 1))
        outcome[COST] = expected[COST] + usual * min(max(excess, -self._wildest), self._wildest)
        self.roughness, self.rival = yardstick.severity, 0 * self.rival
        self.upset, self.worst_upset = 0.0, self.worst_upset * (1 - 1 / UPSET_MEMORY)
        floor = -CREDIT * self._limits()
        self.settled = np.maximum(self.settled + self._recent_loss(yardstick) / RECENT, floor)
        self.circumstances += BLOCK * block.circumstances - self.circumstances / RECENT
        self.outcome += BLOCK * outcome - self.outcome / RECENT
        return excess

    def witness(self, block: Block, yardstick: Yardstick) -> None:
        """Take a block of the baseline's, with a cost, that the yardstick has taken."""
        excess = block.cost - float(yardstick.expected(block.circumstances)[COST])
        self.upset = max(self.upset + BLOCK * min(excess, WILDEST * self.scale), 0.0)
        self.worst_upset = max(self.worst_upset, self.upset)
        self.rival += np.concatenate([block.circumstances, block.outcome])

    def matched(self, yardstick: Yardstick) -> bool:
        """Whether the baseline has since done as badly, in what the learner lost most by."""
        if not (self.rival[0] and self.steps):
            return False
        circumstances, outcome = np.split(self.rival / self.rival[0], [-OUTCOMES])
        own, theirs = self.means(yardstick)
        part = self.used(yardstick).argmax()
        return bool((outcome - yardstick.expected(circumstances))[part] >= (own - theirs)[part])

    def gross(self, yardstick: Yardstick) -> bool:
        """Whether the loss is in time out of range, or too large for a thin yardstick's error."""
        if not self.steps or self.used(yardstick).argmax() != COST:
            return True
        own, theirs = self.means(yardstick)
        return bool(own[COST] - theirs[COST] > self.scale)

    def error(self, yardstick: Yardstick) -> float:
        """Return the standard error of what the baseline would have paid in a recent step."""
        leverage = yardstick.leverage(self.circumstances / self.steps) + BLOCK / self.steps
        return float(yardstick.noise[COST] * np.sqrt(leverage))

    def rescale(self) -> None:
        """Take the usual cost anew from the next block on."""
        self.costed = 0

    def forfeit(self) -> None:
        self.settled[COST] = max(self.settled[COST], 0.0)

    def used(self, yardstick: Yardstick) -> Array:
        """Return the share of each limit that has been lost."""
        natural = max(UPSETS * self.worst_upset - LIMITS[COST] / 2 * self.scale, 0.0)
        loss = self.settled + self._recent_loss(yardstick) - [natural, 0.0]
        return np.asarray(loss / self._limits())

    def means(self, yardstick: Yardstick) -> tuple[Array, Array]:
        """Return the outcome of the learner's recent steps, and the baseline's in their place."""
        return self.outcome / self.steps, yardstick.expected(self.circumstances / self.steps)

    def describe(self, yardstick: Yardstick) -> str:
        """Give the figures of cost or, if more of that limit is lost, of time out of range."""
        own, theirs = self.means(yardstick)
        lately = f"over its last {self.steps:.0f} steps or so"
        cost, severity = self.used(yardstick)
        if severity <= max(cost, 0.0):
            return (
                f"the learner cost {own[COST]:.4g} a step {lately}, against {theirs[COST]:.4g} "
                "measured for the baseline in like circumstances"
            )
        return (
            f"the learner was out of range for {own[OUTSIDE]:.1%} of the time {lately}, against "
            f"{min(theirs[OUTSIDE], 1):.1%} measured for the baseline, with depth counted too"
        )

    def reopen(self, used: Array | float) -> None:
        """Start again, with these shares of the limits already lost."""
        self.settled = used * self._limits()
        self.circumstances, self.outcome = 0 * self.circumstances, 0 * self.outcome

    def _limits(self) -> Array:
        return np.asarray(LIMITS * [self.scale + 1e-300, 1.0] + [0.0, ROUGH_STEPS * self.roughness])

    def _recent_loss(self, yardstick: Yardstick) -> Array:
        excess = (self.outcome - yardstick.expected(self.circumstances))[JUDGED]
        return np.asarray(excess - self.steps * TOLERANCE * [self.scale, 1.0])
