"""Tunings that differ from a kind's own in one respect, to show what that respect is worth."""

from functools import lru_cache

from pronc_control.config import Config
from pronc_control.papers.barrier import Regularisation
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.practical import PracticalTuning
from pronc_control.papers.search import Rates, Schedule
from pronc_control.papers.theory import TheoryTuning


class EqualPerturbation(TheoryTuning):
    """Perturb by Combine's delta. BGD's and Select's own are larger, which is dear in itself."""

    def __init__(self, config: Config, options: PaperOptions) -> None:
        rates = TheoryTuning(config, options).combine_schedule(charge_switching=True)(0)
        delta = rates.perturbations.item(0)
        super().__init__(config, options.model_copy(update={"perturbation": delta}))


class SmallestStep(PracticalTuning):
    """BGD at the small end of Combine's pool, where Corollary 1 puts the paper's baseline."""

    def descent_schedule(self) -> Schedule:
        smallest = self._pool()[:1]
        return lru_cache(1)(lambda updates: Rates(*self._falling(updates, smallest)))


class SmallConstants(TheoryTuning):
    """The printed schedules of lambda_t and eta_t, without the proof's 400 and rho."""

    def regularisation(self) -> Regularisation:
        d, _, _, C, R = self.symbols
        if self.options.variant == "smooth":
            initial = d**2 * (self.options.smoothness * R**2 / C + 1)
        else:
            initial = d**2 * (self.options.lipschitz * R / C + 1) ** 2
        return super().regularisation()._replace(barrier_weight=1.0, initial=initial)
