"""Small numerical building blocks, without the checks that dominate numpy's time at this size."""

import numpy as np
from scipy.linalg import lapack

from pronc_control.arrays import Array

TINY = 1e-100
"""Below this a variance or a cost counts as zero. Its square is still an ordinary float."""


def positive(values: Array) -> Array:
    """Replace zeros by one, for dividing by the size of a signal that may never have moved."""
    return np.where(values > TINY, values, 1.0)


def cholesky(matrix: Array) -> Array:
    """Return the upper triangular R with R'R = matrix."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(factor)


def inverse(matrix: Array) -> Array:
    """Invert a positive definite matrix."""
    root, _ = lapack.dtrtri(cholesky(matrix))
    return np.asarray(root @ root.T)


def general_inverse(matrix: Array) -> Array:
    factors, pivots, failed = lapack.dgetrf(matrix.T)
    if failed:
        raise np.linalg.LinAlgError("the matrix is singular")
    return np.asarray(lapack.dgetri(factors, pivots, overwrite_lu=True)[0].T)


def minimise_in_box(
    curvature: Array, best: list[float], bounds: list[tuple[float, float]]
) -> list[float]:
    """Minimise (v - best)' curvature (v - best) within bounds, by coordinate descent."""
    v = [min(max(value, low), high) for value, (low, high) in zip(best, bounds, strict=True)]
    if v == best or len(v) == 1:
        return v
    rows = curvature.tolist()
    for _ in range(4):
        for i, (row, (low, high)) in enumerate(zip(rows, bounds, strict=True)):
            slope = sum(entry * (a - b) for entry, a, b in zip(row, v, best, strict=True))
            v[i] = min(max(v[i] - slope / row[i], low), high)
    return v
