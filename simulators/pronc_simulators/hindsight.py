"""The best disturbance-response policies in hindsight, for a quadratic cost.

Outputs and actions are affine in the policy M (PRONC, Section 4.1), so this is least squares.
"""

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array

Stages = NDArray[np.int64]
CHUNK = 50_000
"""Steps taken into the normal equations at a time, which bounds the memory of a long run."""


def best_policies(
    nature: Array, markov: Array, weights: Array, stages: Stages, lags: int
) -> tuple[Array, Array]:
    """Return the best fixed policy, and the best for each stage, each as one M for every stage.

    `markov[i]` is G[i + 1]. `weights[t]` multiplies the squares of (y, u) at step t.
    """
    count, (taps, outputs, inputs) = int(stages[-1]) + 1, markov.shape
    size = inputs * lags * outputs
    hessians, slopes = np.zeros((count, size, size)), np.zeros((count, size))
    features = _lagged(nature, lags)
    for start in range(0, len(nature), CHUNK):
        lead, span = min(start, taps), slice(start, start + CHUNK)
        effects = _effects(features[start - lead : span.stop], markov)[lead:]
        weighted = effects * weights[span, :, None]
        for stage in np.unique(stages[span]):
            rows = stages[span] == stage
            hessians[stage] += weighted[rows].reshape(-1, size).T @ effects[rows].reshape(-1, size)
            slopes[stage] += np.einsum("tjd,tj->d", weighted[rows, :outputs], nature[span][rows])
    fixed = [_minimiser(hessians.sum(axis=0), slopes.sum(axis=0))] * count
    staged = [_minimiser(hessian, slope) for hessian, slope in zip(hessians, slopes, strict=True)]
    return np.reshape(fixed, (count, inputs, -1)), np.reshape(staged, (count, inputs, -1))


def policy_actions(nature: Array, policies: Array, stages: Stages) -> Array:
    """Return u_t = sum_i M[i] y_nat_{t-i} (Definition 2), with the policy of each step's stage."""
    features = _lagged(nature, policies.shape[2] // nature.shape[1])
    return np.concatenate([features[stages == k] @ policy.T for k, policy in enumerate(policies)])


def path_length(policies: Array) -> float:
    """P_T: the sum of the Frobenius norms of the policy's changes."""
    return float(np.linalg.norm(np.diff(policies, axis=0), axis=(1, 2)).sum())


def _lagged(nature: Array, lags: int) -> Array:
    padded = np.pad(nature, ((lags, 0), (0, 0)))
    return np.concatenate([padded[lags - i : len(padded) - i] for i in range(lags)], axis=1)


def _effects(features: Array, markov: Array) -> Array:
    """Return the derivative of (y_t, u_t) in M, shaped (steps, outputs + inputs, M's size)."""
    taps, outputs, inputs = markov.shape
    operator = np.zeros((taps + 1, outputs + inputs, inputs))
    operator[1:, :outputs] = markov
    operator[0, outputs:] = np.eye(inputs)
    length = 1 << (len(features) + taps).bit_length()
    spectrum = np.fft.rfft(operator.T, length)[:, :, None] * np.fft.rfft(features.T, length)
    effects = np.fft.irfft(spectrum, length)[..., : len(features)]
    return effects.transpose(3, 1, 0, 2).reshape(len(features), outputs + inputs, -1)


def _minimiser(hessian: Array, slope: Array) -> Array:
    return np.asarray(np.linalg.lstsq(hessian, -slope, rcond=1e-12)[0], float)
