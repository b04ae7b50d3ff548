"""The test of whether the recent rows come from another plant than the rest."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, inverse
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.model.moments import Moments
from pronc_control.auto.model.regression import UNMOVED
from pronc_control.state import Stateful, stored

TOLL = 4.0
"""The log-likelihood by which the challenger must win a block. A plant that is merely not linear
favours the recent rows a little all the time, and must not lose its past for that."""
LEAD = 12.0
"""The lead at which the recent rows overrule the past. One block earns at most TOLL of it."""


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
        anchor = moments.recent_count * (gram / moments.count + UNMOVED * np.eye(size))
        spread = inverse(recent[:size, :size] / np.outer(scale, scale) + anchor)
        self.coefficients = prior + (spread @ (misfit / scale[:, None])).T / scale

    def wins(self, own: Array, models: Array) -> bool:
        """Keep a CUSUM of the lead, given both sides' errors on rows that neither has seen."""
        ratio = ((models**2).sum(axis=0) + TINY) / ((own**2).sum(axis=0) + TINY)
        gain = float(len(own) / 2 * np.log(ratio).mean())
        self.lead = max(0.0, self.lead + min(gain - TOLL, TOLL))
        won = self.lead >= LEAD
        self.lead *= not won
        return won
