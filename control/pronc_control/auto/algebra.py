"""Small numerical building blocks, without the checks that dominate numpy's time at this size."""

import numpy as np
from scipy.linalg import lapack

from pronc_control.arrays import Array

TINY = 1e-100
"""Below this a variance or a cost counts as zero. Its square is still an ordinary float."""
ROUNDING = 1e-9
"""A share of a sum of products that may be nothing but the rounding of its terms."""
SIDES = np.array([[-1.0], [1.0]])
"""Signs for a row of low ends and a row of high ends, by which further out is greater."""


def positive(values: Array) -> Array:
    """Replace zeros by one, for dividing by the size of a signal that may never have moved."""
    return np.where(values > TINY, values, 1.0)


def cholesky(matrix: Array) -> Array:
    """Return the upper triangular R with R'R = matrix."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(factor)


def inverse(matrix: Array, *, ridge: bool = False) -> Array:
    """Invert a positive definite matrix or, with the faintest `ridge`, a semidefinite one."""
    if ridge:
        matrix = matrix + (ROUNDING * matrix.trace() + TINY) * np.eye(len(matrix))
    root, _ = lapack.dtrtri(cholesky(matrix))
    return np.asarray(root @ root.T)


def general_inverse(matrix: Array) -> Array:
    factors, pivots, failed = lapack.dgetrf(matrix.T)
    if failed:
        raise np.linalg.LinAlgError("the matrix is singular")
    return np.asarray(lapack.dgetri(factors, pivots, overwrite_lu=True)[0].T)
