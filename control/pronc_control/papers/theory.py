"""The constants of the theorems, from a stated horizon T, Lipschitz constant L and cost bound C.

The names d, T, H, L, C and R are the papers'. The decisions lie in a ball, so r = R.
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.papers.barrier import Regularisation
from pronc_control.papers.batches import RandomBatches
from pronc_control.papers.frame import Frame
from pronc_control.papers.model_source import GaussianProbes
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.search import Rates, Schedule
from pronc_control.papers.select import Episodes
from pronc_control.papers.tuning import Tuning


class TheoryTuning(Tuning):
    STABILISES = False

    def __init__(self, config: Config, options: PaperOptions) -> None:
        super().__init__(config, options)
        self.radius = options.radius
        self.markov_steps = options.theory_memory
        d, T, H = self.dimension, options.theory_horizon, options.theory_memory
        L = options.lipschitz
        self.symbols = (d, T, H, options.cost_bound, options.radius)
        self.switching = L * (H + 1) ** 2 / 2  # lambda, below (4.2)
        self.effective_lipschitz = 4 * L + 2 * self.switching / H  # Theorem 1
        self.probe_steps = options.probe_steps or math.ceil(T**0.8)  # Theorem 5

    def probes(self) -> GaussianProbes:
        return GaussianProbes(self.spans, self.outputs, self.markov_steps, self.probe_steps)

    def batches(self) -> RandomBatches:
        _, _, H, C, _ = self.symbols
        if self.options.kind == "curvature":  # it moves at every step, and assumes |f| <= 1
            return RandomBatches(1, C, cost_unit=C)
        return RandomBatches(H, C, cost_unit=1.0)

    def frame(self) -> Frame:
        return Frame(self.inputs, self.outputs, self.options.lags, self.options.excitation)

    def descent_schedule(self) -> Schedule:
        """Corollary 1."""
        d, T, H, C, R = self.symbols
        delta = self._perturbation(self._unit * (7 * H**3 * R**2 / (2 * T)) ** 0.25)
        eta = self.options.step_size or delta * R / (d * C) * math.sqrt(7 * H / (2 * T))
        return _constant(Rates(np.array([delta]), np.array([eta])))

    def combine_schedule(self, charge_switching: bool) -> Schedule:
        """(4.7), (4.8) and Lemma 5; for an unknown plant, delta falls as in Appendix B.6."""
        d, T, H, C, R = self.symbols
        power = 1 / 4 if self.options.model else 1 / 5
        delta = self._perturbation(self._unit * (7 * H * R**2) ** 0.25 / T**power)
        eta = self.options.step_size or delta * R / (d * C) * math.sqrt(7 * H / T)
        etas = eta * self._doublings(math.ceil(math.log2(1 + 2 * T / 7) / 2) + 1)
        meta_rate = self.options.meta_scale * math.sqrt(H / (2 * self.switching * R * T))
        switching = self.switching / (3 * H) if charge_switching else 0.0
        return _constant(Rates(np.full_like(etas, delta), etas, 3 * H * meta_rate, switching))

    def select_schedule(self) -> Schedule:
        """(4.13) with the factor 2^(i-1) that it omits; for an unknown plant, every pair."""
        d, T, H, C, R = self.symbols
        L = self.effective_lipschitz
        eta = self.options.step_size or math.sqrt(3 * R**3 / (L * d * C * T)) * (3.5 * H) ** 0.75
        etas = eta * self._doublings(math.ceil(0.75 * math.log2((1 + 2 * T ** (2 / 3)) / 7)) + 1)
        deltas = np.array([self._perturbation(np.cbrt(3 * (d * C) ** 2 * e / L)) for e in etas])
        if self.options.model is None:
            deltas, etas = (grid.ravel() for grid in np.meshgrid(np.unique(deltas), etas))
        meta_rate, gamma = self.exp3_rates(len(etas), episodes=T ** (1 / 3))
        switching = self.switching / (3 * H * C)
        return _constant(Rates(deltas, etas, meta_rate, switching, exploration=gamma))

    def episodes(self) -> Episodes:
        """T^(2/3) steps (4.12), at about e H steps to a mini-batch."""
        _, T, H, _, _ = self.symbols
        updates = math.ceil(T ** (2 / 3) / (math.e * H))
        return Episodes(updates, random_restart=True)

    def regularisation(self) -> Regularisation:
        """The two schedules of Luo, Zhang and Zhao (COLT 2022), for nu = 1."""
        d, T, H, C, R = self.symbols
        if self.options.variant == "smooth":
            beta = self.options.smoothness * R**2 / C + 1
            return Regularisation(
                barrier_weight=400.0,
                initial=beta * max(512 * 33**2, d**2),
                penalty=lambda S: d * math.sqrt(beta / S),
                step_size=lambda S: math.sqrt(beta / S + 1 / (T * math.log(T))) / (2 * d),
                memory=H + 1,
            )
        L = self.options.lipschitz * R / C
        rho = 2**16 * (16 * math.cbrt(d * (4 * L + 1)) + (L + 1) ** (2 / 3)) ** 3 / d
        return Regularisation(
            barrier_weight=400.0,
            initial=max(rho, (d * (L + 1)) ** 2),
            penalty=lambda S: math.cbrt((d * (L + 1)) ** 2 / S),
            step_size=lambda S: math.cbrt((L + 1) ** 2 * (1 / S + 1 / T) / d**4),
            memory=H + 1,
        )

    @property
    def _unit(self) -> float:
        return math.sqrt(3 * self.dimension * self.options.cost_bound / self.effective_lipschitz)

    def _perturbation(self, printed: float) -> float:
        """The formulas exceed the radius unless T is huge, which would leave no decision at all."""
        return self.options.perturbation or min(printed, self.radius / 2)

    def _doublings(self, printed: int) -> Array:
        count = self.options.learners or printed
        return np.logspace(0, count - 1, count, base=2.0)


def _constant(rates: Rates) -> Schedule:
    return lambda updates: rates
