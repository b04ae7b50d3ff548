"""Learners that know their site already, and so cost microseconds a step."""

from collections.abc import Callable

import numpy as np

from benchmarks.sites.trace import record
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample
from pronc_simulators.plant import Policy
from pronc_simulators.sites.site import START, Site

RESPONSE_STEPS = 256
CORRECTION_STEPS = 8


class Copy(Learner):
    """Does what the baseline would, so there is nothing to find."""

    def __init__(self, make: Callable[[], Site], seed: int) -> None:
        self._response = _step_response(make, seed)

    def __call__(self, config: Config) -> Learner:
        return self

    def observe(self, sample: Sample) -> None:
        self._sample = sample

    def propose(self, probing: float) -> Proposal:
        return Proposal(self._sample.baseline)

    def report(self) -> Report:
        return Report("standing in", "", 1.0)

    def step_response(self) -> Array:
        return self._response


class Reference(Copy):
    """Steers along the run of the site's reference, which stores heat or charge where that pays."""

    def __init__(self, make: Callable[[], Site], seed: int) -> None:
        super().__init__(make, seed)
        site = make()
        self._path, self._period = record(site, site.reference, seed), site.period
        self._gain = np.linalg.pinv(self._response[CORRECTION_STEPS], rcond=0.1)

    def propose(self, probing: float) -> Proposal:
        t, path = round((self._sample.time - START) / self._period), self._path
        error = path.y[t - 1] - self._sample.y if t else np.zeros(len(self._sample.y))
        return Proposal(path.u[t] + self._gain @ error)


def _step_response(make: Callable[[], Site], seed: int) -> Array:
    """Measure it, from runs that differ in one input. Gains vary with the context, so hold it."""
    site = make()

    def outputs(u: Array) -> Array:
        def hold() -> Policy:
            site.context[:] = site.context[0]
            return lambda t, y: u

        return record(site, hold, seed, RESPONSE_STEPS - 1).y

    site.reset(seed)
    usual = site.applied
    shares = [1 if "levels" in signal else 0.1 for signal in site.inputs]
    sizes = shares * (np.where(usual < site.high, site.high, site.low) - usual)
    steady = outputs(usual)
    changes = np.stack([outputs(usual + step) - steady for step in np.diag(sizes)], axis=-1)
    return np.insert(changes / sizes, 0, 0, axis=0)
