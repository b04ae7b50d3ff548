"""Bayesian regression of an output's next change on the past changes of every signal.

Each response of the basis has a prior variance of its own, tuned to the evidence by MacKay's rule,
so that lags and couplings which the log does not show fade away.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, cholesky
from scipy.linalg.lapack import dtrtri
from scipy.signal import lfilter, oaconvolve

from pronc_control.arrays import Array
from pronc_control.identification.basis import KINDS, responses

SMOOTHINGS = (1, 2, 4, 8)
"""Steps. From one row to the next, sensor noise can drown a slow plant's change. Smoothing both
sides of the regression alike keeps the plant's part in it, and gives slow changes more weight.
Minimising the error many steps ahead would do so too, but makes a closed loop's gain too small."""
FORGETTING = 2.0
"""Plants drift, and the model is for the plant as it is now: the oldest row counts for e^-2."""
FIRST_VARIANCES = (0.004, 0.02, 0.02)
"""Of each kind of response, before any evidence, with every regressor of unit size."""
LEAST_VARIANCE = 0.1
"""In units of what the data can resolve, so that no effect is ruled out unseen."""
SCEPTICISM = 1.5
"""Another signal must explain this many times what chance would. Under feedback, inputs echo the
output, and would otherwise take credit for the disturbances."""
ROUNDS = 20
DRAWS = 30


def fit(changes: Array, stages: list[int], usable: NDArray[np.bool_]) -> tuple[Array, Array]:
    """Return each signal's impulse response, as (MEMORY, signals), and many plausible others.

    `changes` has the output in its first column, and `stages` has each column's length of chain.
    `usable` marks the steps, from each row to the next, to learn from.
    """
    chains = [responses(count) for count in stages]
    regressors = [
        oaconvolve(signal[None], chain.T, axes=1)[:, : len(changes) - 1]
        for signal, chain in zip(changes.T, chains, strict=True)
    ]
    series = np.vstack([*regressors, changes[1:, 0]]) * usable
    weights = np.exp(np.linspace(-FORGETTING, 0, len(usable)))
    weights /= weights.mean()
    random, fits, draws = np.random.default_rng(0), [], []
    for steps in SMOOTHINGS:
        smoothed = lfilter([1 / steps], [1, 1 / steps - 1], series)
        smoothed *= np.sqrt(weights)
        moments = smoothed @ smoothed.T / max(weights @ usable, 1.0)
        size = np.sqrt(moments.diagonal())
        size[size == 0] = 1.0
        # Smoothed rows repeat one another, so they count as fewer.
        count = max(float(weights @ usable) / steps, 1.0)
        mean, covariance = _posterior(moments / size / size[:, None], count, stages)
        scatter = random.standard_normal((DRAWS, len(mean))) @ np.linalg.cholesky(covariance).T
        fits.append(mean * size[-1] / size[:-1])
        draws.append((mean + scatter) * size[-1] / size[:-1])
    parts = np.split(np.vstack([np.mean(fits, axis=0), *draws]), KINDS * np.cumsum(stages)[:-1], 1)
    kernels = np.dstack([part @ chain.T for part, chain in zip(parts, chains, strict=True)])
    return kernels[0], kernels[1:]


def _posterior(moments: Array, count: float, stages: list[int]) -> tuple[Array, Array]:
    """`moments` has the mean products of the regressors and then the target, all of unit size."""
    gram, cross = moments[:-1, :-1], moments[:-1, -1]
    places = [np.arange(length) for length in stages]
    variances = np.outer(1 / (1 + np.concatenate(places) / 2), FIRST_VARIANCES).ravel()
    # Neighbouring stages pool their evidence. Alone, each would chase its own noise.
    near = np.kron(block_diag(*(0.5 ** abs(p[:, None] - p) for p in places)), np.eye(KINDS))
    scepticism = np.where(np.arange(len(cross)) < KINDS * stages[0], 1.0, SCEPTICISM)
    noise = 1.0
    for _ in range(ROUNDS):
        ridge = (noise / count + 1e-9) / variances
        # The inverse is root @ root.T. Only its diagonal is needed, for a quarter of the work.
        root, _ = dtrtri(cholesky((gram + np.diag(ridge)).T, overwrite_a=True), overwrite_c=True)
        mean, freedom = root @ (cross @ root), 1 - ridge * np.einsum("ij,ij->i", root, root)
        support = (mean**2 / variances @ near + 1e-3) / (scepticism * (freedom @ near) + 1e-3)
        variances = (variances * support.clip(0.5, 4)).clip(LEAST_VARIANCE * noise / count, 10)
        left = moments[-1, -1] - mean @ (2 * cross - gram @ mean)
        noise = max(left / max(1 - freedom.sum() / count, 0.2), 1e-6)
    return mean, root @ root.T * noise / count
