"""The plant model: each output's next change as a linear function of filtered past changes.

Working on changes makes the model independent of the operating point, and gives any policy
planned on it integral action. Past changes of the outputs predict drifts and waves in the
disturbances. Only sums of products are kept, so memory and time do not grow with the data.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, inverse, positive
from pronc_control.auto.change import Challenger, gain_errors
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.moments import MEMORY, RECENT_MEMORY, Moments
from pronc_control.auto.regression import Regression, all_shapes, unit_shapes
from pronc_control.state import Stateful, stored

QUIET = 0.1
"""Steps whose inputs move less than this share of the usual count for less, and age less."""
OUTLIER = 4.0
"""Errors beyond this many standard deviations get less weight."""
KEPT = 0.05
"""The share of the past that survives a challenger's win."""
GAIN_EVIDENCE, GAIN_ERROR = 12.0, 0.2
"""A gain that is wrong this surely, and by this share, has changed."""
GAIN_LOST = -0.75
"""An effect that has all but gone, or turned about, is that of another plant: no row is kept."""
EARLY = 32
"""Steps of a response. A model is less sure of what comes after them."""
GAIN_KEPT = 0.4
"""The share of the past that survives that, once it is restated for the new gain."""


class PlantModel(Stateful):
    """`absorb` rows of (regressors, changes of the outputs), then `fit` each output."""

    STATE = stored(
        "moments", "regressions", "coefficients", "noise", "error_scale", "challenger", "evidence"
    )

    def __init__(self, bank: FilterBank, signs: Array | None = None) -> None:
        """`signs[output, input]` is that of the input's final effect, or zero where unknown."""
        self.bank = bank
        self.moments = Moments(bank.size + bank.outputs)
        self._signs = np.zeros((bank.outputs, bank.inputs)) if signs is None else signs
        self.regressions = [Regression(bank, bank.by_input @ known != 0) for known in self._signs]
        self.coefficients = np.zeros((bank.outputs, bank.size))
        self.noise = np.zeros(bank.outputs)
        """The variance of each output's one-step error."""
        self.error_scale = np.zeros(bank.outputs)
        self.challenger = Challenger(bank)
        self.evidence = np.zeros(bank.inputs)
        """For each input, the Wald statistic of its having any effect on the outputs."""
        self._shapes = all_shapes(bank)
        self._inputs = [bank.of_input(index) for index in range(bank.inputs)]
        self._moves = bank.stage_one[bank.outputs : bank.outputs + bank.inputs]

    @property
    def count(self) -> float:
        """How many rows the model now rests on."""
        return self.moments.count

    @property
    def sizes(self) -> Array:
        """The root mean square of each regressor, then of each output's change; never zero."""
        return np.sqrt(positive(self.moments.total.diagonal() / max(self.count, 1.0)))

    @property
    def noise_size(self) -> Array:
        """The standard deviation of each output's one-step error; never zero."""
        return np.sqrt(positive(self.noise))

    @property
    def final_effects(self) -> Array:
        """How hard a step of each input pushes each output in the end, in one-step errors."""
        pushes = self.coefficients * self.bank.final @ self.bank.by_input
        return np.asarray(pushes / self.noise_size[:, None])

    @property
    def contradicts_signs(self) -> bool:
        response = self.bank.step_response(self.coefficients, 2 * EARLY)
        return bool(np.any(response[-1] * self._signs < 0))

    def rise_time(self) -> float:
        """Return the steps in which the slowest input shows half of its early effect.

        It is all of EARLY if an effect later turns about, as an inverse response does.
        """
        response = self.bank.step_response(self.coefficients, 2 * EARLY) / self.noise_size[:, None]
        power = (response**2).sum(axis=1)
        early = power[:EARLY].max(axis=0)
        rises = (power >= early / 4).argmax(axis=0)
        agreement = np.vecdot(response[rises, :, np.arange(len(rises))], response[-1].T)
        return float(EARLY if np.any(agreement < -early / 8) else rises.max())

    def absorb(self, rows: Array) -> bool:
        """Learn from a block of rows. Return whether they showed that the plant has changed."""
        regressors, changes = rows[:, : self.bank.size], rows[:, self.bank.size :]
        errors = np.abs(changes - regressors @ self.coefficients.T)
        # The block's own errors count too, so that a lasting change is not taken for outliers.
        typical = np.sort(errors, axis=0)[3 * len(rows) // 4]
        self.error_scale += (typical - self.error_scale) * (0.1 if self.count else 1.0)
        scale = np.maximum(np.maximum(self.error_scale, typical), np.sqrt(self.noise))
        surprise = (errors / positive(scale)).max(axis=1)
        weight = OUTLIER / np.maximum(surprise, OUTLIER)
        rivals = changes - regressors @ self.challenger.coefficients.T
        usual_change = self.sizes[self.bank.size :]
        won = self.challenger.wins(rivals * weight[:, None], errors * weight[:, None], usual_change)
        changed = won and self.count > 2 * RECENT_MEMORY

        weighted = rows * weight[:, None]
        block = weighted.T @ weighted
        activity = np.mean(block.diagonal()[self._moves] / self.sizes[self._moves] ** 2)
        pace = min(1.0, float(activity) / len(rows) / QUIET) if self.count > MEMORY / 3 else 1.0
        self.moments.add(block, len(rows), pace)
        if changed:
            self.moments.forget(KEPT)
        return changed

    def follow_gains(self) -> bool:
        """Return whether the recent rows show that an input's gain has changed, and follow it.

        Had the gain always been twice as high, half of each past move would have done the same.
        Restating the past so keeps all that it showed of the dynamics.
        """
        if self.count < 3 * RECENT_MEMORY:
            return False
        gains, significance = self._gain_errors()
        wrong = (significance > GAIN_EVIDENCE) & (np.abs(gains) > GAIN_ERROR)
        if not wrong.any():
            return False
        if np.any(wrong & (gains < GAIN_LOST)):
            self.moments = Moments(len(self.moments.total))
            self.evidence[:] = 0.0
            return True
        factors = 1 + self.bank.by_input @ (wrong * gains.clip(-0.5, 1.0))
        self.coefficients *= factors
        self.moments.rescale(np.concatenate([1 / factors, np.ones(self.bank.outputs)]))
        self.moments.forget(GAIN_KEPT * min(factors.min(), 1.0) ** 2)
        return True

    def fit(self, output: int) -> Array:
        """Refit one output. Return the covariance of its coefficients."""
        size, sizes = self.bank.size, self.sizes
        scale, unit = sizes[:size], sizes[size + output]
        scales = scale * scale[:, None]
        gram = self.moments.total[:size, :size] / scales
        cross = self.moments.total[:size, size + output] / (scale * unit)
        shapes = unit_shapes(self._shapes * scale[:, None], gram, self.count)
        noise = self.noise[output] / unit**2 or 1.0
        posterior = self.regressions[output].solve(shapes, gram, cross, noise, self.count)
        for sign, own in zip(self._signs[output], self.bank.by_input.T, strict=True):
            if sign:
                posterior = posterior.given_positive(sign * own * self.bank.final / scale, noise)
        mean, spread, freedom = posterior

        total = self.moments.total[size + output, size + output] / unit**2
        left = total - mean @ (2 * cross - gram @ mean)
        noise = max(left / max(self.count - freedom, 0.2 * self.count), 1e-6)
        self.noise[output] = noise * unit**2 if total > TINY else 0.0
        self.coefficients[output] = mean * unit / scale
        return np.asarray(spread * self.noise[output] / scales)

    def review(self) -> None:
        """Weigh the evidence for each input's effect, and look for signs of change."""
        size, scale = self.bank.size, self.sizes[: self.bank.size]
        scales = np.outer(scale, scale)
        gram = self.moments.total[:size, :size] / scales
        # A flat prior: what feedback alone could explain must not count as an input's effect.
        spread = inverse(gram + (1e-3 + 1e-9 * self.count) * np.eye(size))
        effects = self.coefficients * scale / self.noise_size[:, None]
        for index, where in enumerate(self._inputs):
            effect = effects[:, where]
            self.evidence[index] = np.vdot(effect @ inverse(spread[where, where]), effect)
        gains, _ = self._gain_errors()
        prior = self.coefficients * (1 + self.bank.by_input @ gains)
        self.challenger.fit(self.moments, prior, gram, scale)

    def _gain_errors(self) -> tuple[Array, Array]:
        return gain_errors(self.bank, self.moments.recent, self.coefficients, self.noise_size)
