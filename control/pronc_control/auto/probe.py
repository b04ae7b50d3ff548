"""Probing, as large as a budget of cost can buy.

With no model its price is unknown, so it starts small and grows until the cost notices. With one,
it is priced in the loop that it disturbs. The budget falls as the model ages.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto import doublets
from pronc_control.auto.algebra import TINY
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.quadratic import Quadratic
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

FIRST, FREE, MOST = 0.006, 0.015, 0.1
"""Shares of an input's range. Early on, the input's own price cannot refuse FREE."""
FAINTEST = 1e-4
"""Without this a noiseless plant would settle until only rounding errors were left to fit."""
TAPER = np.sqrt(doublets.HALVES[0] / doublets.HALVES)[:, None]
"""Long doublets show their effect late, so they start smaller."""
LEAP, GROWTH, RETREAT = 1.8, 1.25, 0.7
"""Factors for one refit: while unfelt, once felt, and when the cost has noticed."""
FELT, PRICED = 3.0, 8.0
"""The evidence at which an input counts as felt, and at which its model sets the price."""
YOUTH = 110
"""Steps, plus one for each regressor, after which the budget falls as 1 / steps."""
PATIENCE = 450
"""After this many steps without a model, the taper starts to turn towards the long doublets."""
LEAST_SHARE, EAGERNESS = 0.04, 1.5
"""Factors on the budget: the least that age leaves, and while there is no model."""


class Probe(Stateful):
    STATE = stored("rng", "shapes", "cursor", "reach", "grew", "size", "nudge", "signals")

    def __init__(self, config: Config, share: float, bank: FilterBank) -> None:
        self._share, self._bank = share, bank
        self._span = np.array([signal.span for signal in config.inputs])
        self._least = np.outer([0, 0.55 if share else 0, 0], [s.deadband for s in config.inputs])
        self.rng = np.random.default_rng(config.seed)
        self.shapes = np.zeros((len(TAPER), doublets.PERIOD, bank.inputs))
        self.cursor = doublets.PERIOD - 1
        self.reach = FIRST * self._span
        """The size of the shortest doublet, as far as it has been felt out."""
        self.grew = False
        self.size = TAPER * self.reach * bool(share)
        """Of each kind of doublet, when added to the baseline's action."""
        self.nudge = np.zeros(bank.inputs)
        """Their joint size when added to a planned move, which the plan then works off."""
        self.signals = np.zeros((doublets.PERIOD, 2, bank.inputs))

    def now(self) -> list[list[float]]:
        """Return what to add to the baseline's action, and what to add to a planned move."""
        signals: list[list[float]] = self.signals[self.cursor].tolist()
        return signals

    def advance(self) -> None:
        self.cursor = (self.cursor + 1) % doublets.PERIOD
        if self.cursor == 0:
            self.shapes = doublets.draw(self.rng, self._bank.inputs)
            self._mix()

    def feel(self, evidence: Array, harmless: Array, *, noticed: bool) -> None:
        """Reach further unless the cost has noticed, and at least as far as is `harmless`."""
        retreat = RETREAT if self.grew else 1.0
        factor = retreat if noticed else np.where(evidence < FELT, LEAP, GROWTH)
        self.reach = np.minimum(np.maximum(self.reach * factor, harmless), 4 * MOST * self._span)
        self.grew = not noticed

    def price(
        self, plant: PlantModel, cost: Quadratic, power: Array, stiffness: Array, *, sure: bool
    ) -> None:
        """Spend the budget, given the `power` of the baseline's loop and the plan's `stiffness`."""
        outputs, inputs, kinds = self._bank.outputs, self._bank.inputs, len(TAPER)
        youth = (YOUTH + self._bank.size) / plant.count
        charges = cost.curvature.diagonal()[: outputs + inputs] / 2
        budget = self._share / inputs
        if sure:
            budget *= min(1.0, max(youth, LEAST_SHARE)) * cost.usual_excess
        else:
            # Evidence costs the same whether it is bought quickly or slowly.
            budget *= EAGERNESS * min(1.0, 2 * max(youth, LEAST_SHARE)) * cost.excess
            free = FREE * min(1.0, 2 * youth) * self._span
            charges[outputs:] = np.minimum(charges[outputs:], budget / (2 * kinds) / free**2)
        modelled = doublets.POWER @ (charges @ power).reshape(kinds, -1, inputs)
        # The longer an input goes unfelt, the slower its plant must be.
        lateness = 0.0 if sure else min(max(plant.count / PATIENCE - 1, 0.0), 2.0)
        taper = TAPER ** (1 - lateness) / np.max(TAPER ** (1 - lateness))
        prices = np.where(plant.evidence > PRICED, modelled, charges[outputs:] / taper**2)
        affordable = np.sqrt(budget / kinds / (prices + TINY))
        self.size = np.minimum(np.minimum(affordable, taper * self.reach), MOST * self._span)
        self.reach = np.maximum((self.size / taper).max(axis=0), 1e-6 * self._span)
        self.nudge = np.minimum(np.sqrt(budget / stiffness), self.size.max(axis=0))
        self.nudge = np.maximum(self.nudge, FAINTEST * self._span * bool(self._share))
        self._mix()

    def pause(self) -> None:
        """Stop until there is a cost to lower."""
        self.reach, self.size, self.nudge = FIRST * self._span, 0 * self.size, 0 * self.nudge
        self._mix()

    def _mix(self) -> None:
        sizes = np.maximum(self.size, self._least * self.size.any())
        self.signals[:, 0] = (self.shapes * sizes[:, None]).sum(axis=0)
        self.signals[:, 1] = self.shapes.sum(axis=0) * (self.nudge / np.sqrt(len(TAPER)))
