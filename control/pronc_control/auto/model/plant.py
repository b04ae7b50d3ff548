"""The plant model: each output's next change as a linear function of the filtered past.

A model on changes alone is independent of the operating point, and gives a plan integral action.
One that may also use the levels knows where the plant settles, and so how long a building keeps its
heat. Only sums of products are kept, so memory and time do not grow with the data.
"""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import inverse, positive
from pronc_control.auto.model.change import Challenger
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.model.moments import MEMORY, RECENT_MEMORY, Moments
from pronc_control.auto.model.regression import Data, Regression, unit_shapes
from pronc_control.state import Stateful, stored

SETTLES = 0.99
"""The levels are used if they leave less than this share of the error that the changes leave."""
PACE = 0.4
"""Under a bill, a grown model moves this share of the way to each new fit. The plan rests on a
limit, and one odd fit, as at a change of regime, would send it to the other."""
QUIET = 0.1
"""Steps whose inputs move less than this share of the usual count for less, and age less."""
OUTLIER = 4.0
"""Errors beyond this many standard deviations get less weight."""
TYPICAL = 0.75
"""The quantile of a block's errors that stands in for their standard deviation."""
LASTING, FINAL = 32, 100
"""The steps after which what is left of an input's effect counts as its gain, and as final."""


class Dynamics(NamedTuple):
    """A fitted plant: the outputs' next change is `coefficients` @ the regressors."""

    coefficients: Array
    covariances: Array
    """Of each output's coefficients."""
    sizes: Array
    """The root mean square of each regressor, then of each output's change; never zero."""
    noise: Array
    """The standard deviation of each output's one-step error; never zero."""
    gains: Array
    final: Array
    """The lasting effect of a step of each input on each output, and the final one."""
    evidence: Array
    """For each input, the Wald statistic of its having any effect on the outputs."""
    age: float
    """How many steps it rests on."""


class PlantModel(Stateful):
    """`absorb` rows of (regressors, changes of the outputs), and now and then `fit`."""

    STATE = stored(
        "moments", "drifting", "settling", "coefficients", "noise", "worst", "challenger", "signs"
    )

    def __init__(self, bank: FilterBank, signs: Array) -> None:
        """`signs[output, input]` is that of the input's final effect, or zero where unknown."""
        self.bank = bank
        self.moments = Moments(bank.size + bank.outputs)
        self.drifting = [Regression(bank, known, settles=False) for known in signs]
        self.settling = [Regression(bank, known, settles=True) for known in signs]
        self.coefficients = np.zeros((bank.outputs, bank.size))
        self.noise = np.zeros(bank.outputs)
        """The variance of each output's one-step error."""
        self.worst = np.zeros(bank.outputs)
        """The largest of those errors, which fades as the rows do."""
        self.challenger = Challenger(bank)
        self.signs = signs
        """Those under which the rows were gathered."""

    @property
    def age(self) -> float:
        return self.moments.count

    @property
    def gains(self) -> Array:
        return np.asarray(self.bank.step_response(self.coefficients, LASTING)[-1])

    def is_belied(self, row: Array) -> bool:
        """Whether a step went further from its prediction than any that was learned from."""
        errors = row[self.bank.size :] - self.coefficients @ row[: self.bank.size]
        return bool((np.abs(errors) > self.worst).any())

    def absorb(self, rows: Array) -> bool:
        """Learn from a block of rows. Return whether they showed that the plant has changed."""
        size, sizes = self.bank.size, self._sizes()
        regressors, changes = rows[:, :size], rows[:, size:]
        errors = np.abs(changes - regressors @ self.coefficients.T)
        self.worst = np.maximum(self.worst * (1 - len(rows) / MEMORY), errors.max(axis=0))
        # The block's own errors count too, so that a lasting change is not taken for outliers.
        scale = np.maximum(np.sort(errors, axis=0)[int(TYPICAL * len(rows))], np.sqrt(self.noise))
        weight = OUTLIER / np.maximum((errors / positive(scale)).max(axis=1), OUTLIER)[:, None]
        rivals = changes - regressors @ self.challenger.coefficients.T
        won = self.challenger.wins(rivals * weight, errors * weight)
        changed = won and self.age > 2 * RECENT_MEMORY

        block = (rows * weight).T @ (rows * weight)
        moves = self.bank.moves
        activity = float(np.mean(block.diagonal()[moves] / sizes[moves] ** 2)) / len(rows)
        self.moments.add(block, len(rows), min(1.0, activity / QUIET + (self.age < MEMORY / 2)))
        if changed:
            self.moments.forget()
        return changed

    def fit(self, may_settle: Mask) -> Dynamics:
        """Refit every output. Those that `may_settle` try the levels too."""
        size, sizes, total = self.bank.size, self._sizes(), self.moments.total
        scale, units = sizes[:size], sizes[size:]
        normal = total / np.outer(sizes, sizes)
        gram = normal[:size, :size]
        shapes = unit_shapes(self.bank, scale, gram / self.age)
        pace = PACE if may_settle.any() and self.age > RECENT_MEMORY / PACE else 1.0
        covariances = []
        for j, unit in enumerate(units.tolist()):
            data = Data(gram, normal[:size, size + j], float(normal[size + j, size + j]), self.age)
            noise = float(self.noise[j]) / unit**2 or 1.0
            posterior = self.drifting[j].solve(shapes, scale, data, noise)
            if may_settle[j]:
                rival = self.settling[j].solve(shapes, scale, data, noise)
                posterior = rival if rival.noise < SETTLES * posterior.noise else posterior
            self.noise[j] = posterior.noise * unit**2 if data.total else 0.0
            self.coefficients[j] += pace * (posterior.mean * unit / scale - self.coefficients[j])
            covariances.append(posterior.spread * self.noise[j] / np.outer(scale, scale))
        self.challenger.fit(self.moments, self.coefficients, gram, scale)
        noise_size = np.sqrt(positive(self.noise))
        evidence = self._evidence(gram, self.coefficients * scale / noise_size[:, None])
        fitted = self.coefficients.copy(), np.array(covariances), sizes, noise_size
        response = self.bank.step_response(self.coefficients, FINAL)
        return Dynamics(*fitted, response[LASTING - 1], response[-1], evidence, self.age)

    def _sizes(self) -> Array:
        return np.sqrt(positive(self.moments.total.diagonal() / max(self.age, 1.0)))

    def _evidence(self, gram: Array, effects: Array) -> Array:
        # A flat prior: what feedback alone could explain must not count as an input's effect.
        chains = slice(self.bank.levels.start)
        spread = inverse(gram[chains, chains], ridge=True)
        return np.array(
            [
                np.vdot(effects[:, own] @ inverse(spread[own, own]), effects[:, own])
                for own in map(self.bank.of_input, range(self.bank.inputs))
            ]
        )
