"""Two tests of whether the recent rows come from another plant than the rest."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import inverse
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.moments import Moments
from pronc_control.state import Stateful, stored

CHANGE_EVIDENCE = 12.0
"""The lead, in log-likelihood, at which recent data overrule the past."""
TOLL = 0.5
"""Taken from the lead for each block, so that chance alone does not build one."""
GAIN_RIDGE = 4.0


class Challenger(Stateful):
    """The coefficients that the recent rows alone would prefer, and how well they have done."""

    STATE = stored("coefficients", "lead")

    def __init__(self, bank: FilterBank) -> None:
        self._size = bank.size
        self.coefficients = np.zeros((bank.outputs, bank.size))
        self.lead = 0.0

    def fit(self, moments: Moments, prior: Array, gram: Array, scale: Array) -> None:
        """Fit the recent rows, but stay at `prior` where they say little."""
        size, recent = self._size, moments.recent
        misfit = recent[:size, size:] - recent[:size, :size] @ prior.T
        anchor = moments.recent_count * (gram / moments.count + 0.03 * np.eye(size))
        spread = inverse(recent[:size, :size] / np.outer(scale, scale) + anchor)
        self.coefficients = prior + (spread @ (misfit / scale[:, None])).T / scale

    def wins(self, own: Array, models: Array, usual_change: Array) -> bool:
        """Keep a CUSUM of the lead, given both sides' errors on rows that neither has seen."""
        negligible = len(own) * (0.02 * usual_change) ** 2
        ratio = ((models**2).sum(axis=0) + negligible) / ((own**2).sum(axis=0) + negligible)
        gain = 0.5 * len(own) * np.log(ratio).sum() - TOLL
        self.lead = max(0.0, self.lead + min(float(gain), CHANGE_EVIDENCE / 2.5))
        if self.lead < CHANGE_EVIDENCE:
            return False
        self.lead = 0.0
        return True


def gain_errors(
    bank: FilterBank, recent: Array, coefficients: Array, noise_size: Array
) -> tuple[Array, Array]:
    """Return by what share the recent rows would raise each input's gain, and how surely.

    A gain is what most often changes, and one number shows it long before a whole model could.
    """
    size, weighted = bank.size, coefficients / noise_size[:, None]
    misfit = recent[size:, :size] / noise_size[:, None] - weighted @ recent[:size, :size]
    gram = bank.by_input.T @ (recent[:size, :size] * (weighted.T @ weighted)) @ bank.by_input
    cross = (weighted * misfit).sum(axis=0) @ bank.by_input
    spread = inverse(gram + np.diag(GAIN_RIDGE + 1e-9 * gram.diagonal()))
    gains = spread @ cross
    return gains, gains**2 / spread.diagonal()
