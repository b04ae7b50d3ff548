"""A cost as a function of the priced signals: one convex curve for each, plus cross terms.

Each curve is a line, a parabola, and straight and squared hinges with non-negative weights. That
holds quadratics, absolute errors, bands and prices exactly or nearly so. The products with
context signals hold tariffs.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, cholesky, positive
from pronc_control.state import Stateful

FEW_SIGNALS = 8
"""With more outputs and inputs than this, curves get fewer hinges and no cross terms."""
LINE_RIDGE, PARABOLA_RIDGE, HINGE_RIDGE, CROSS_RIDGE = 1.0, 0.3, 10.0, 100.0


class CostShape(Stateful):
    """Signals come as columns of (errors, inputs, context); the first two kinds are `steered`."""

    STATE = ("centre", "scale", "knots", "weights", "unexplained", "drift")

    def __init__(self, outputs: int, inputs: int, context: int) -> None:
        self.steered = steered = outputs + inputs
        few = steered <= FEW_SIGNALS
        self._quantiles = np.array([0.04, 0.2, 0.8, 0.96] if few else [0.15, 0.85])
        hinges = len(self._quantiles) + 2
        self._sides = np.repeat([-1.0, 1.0], hinges // 2)[:, None, None]
        signals = steered + context
        pairs = [
            (i, j)
            for j in range(signals)
            for i in range(min(j, steered))
            if few or (i >= outputs and j >= steered)
        ]
        self._left, self._right = np.array(pairs, dtype=int).reshape(-1, 2).T
        self._free = signals + len(pairs)
        self._ridge = np.repeat(
            [LINE_RIDGE, CROSS_RIDGE, PARABOLA_RIDGE, HINGE_RIDGE],
            [signals, len(pairs), steered, 2 * hinges * steered],
        )
        self.centre = np.zeros(signals)
        self.scale = np.ones(signals)
        self.knots = np.zeros((hinges, steered))
        self.weights = np.zeros(len(self._ridge))
        self.unexplained = 0.1
        """The share of the cost's variance that the fit leaves."""
        self.drift = 0.5
        """The share of each block's mean that is put down to a wandering level, not the signals."""

    def __call__(self, signals: Array) -> Array:
        """Return the cost of each column, up to a constant."""
        return self.weights @ self._terms(signals)

    def fit(self, signals: Array, costs: Array, weight: Array, anchors: Array) -> None:
        """Fit to blocks of costs. `anchors` are the likeliest places for a kink in each curve."""
        self._place_knots(signals, anchors)
        weight = weight / weight.mean()
        table = np.vstack([self._terms(signals), costs.ravel()]).reshape(-1, *costs.shape)
        table -= (table.reshape(len(table), -1) @ weight.ravel() / weight.size)[:, None, None]
        levels = np.einsum("fbr,br->fb", table, weight / weight.sum(axis=1, keepdims=True))
        root = np.sqrt(weight)
        rows = ((table - self.drift * levels[:, :, None]) * root).reshape(len(table), -1)
        moments = rows @ rows.T
        sizes = np.sqrt(moments.diagonal() / weight.size)
        sizes[:-1] += 1e-3
        sizes[-1] += TINY
        moments /= np.outer(sizes, sizes)
        ridge = self._ridge * (self.unexplained + 1e-5)
        fitted = self._solve(moments[:-1, :-1] + np.diag(ridge), moments[:-1, -1])
        self.weights = fitted * sizes[-1] / sizes[:-1]

        signed = np.append(-self.weights, 1.0)
        self.unexplained = min(1.0, float(np.mean((signed @ rows / sizes[-1]) ** 2) + 1e-9))
        # A random-effects estimate: block means are trusted as far as they fit.
        between = signed @ levels
        within = (signed @ table.reshape(len(table), -1)).reshape(costs.shape) - between[:, None]
        ratio = np.sum(weight * within**2) / (between**2 @ weight.sum(axis=1) + TINY)
        self.drift = 1 - min(1.0, float(np.sqrt(ratio / (costs.shape[1] - 1))) + 0.02)

    def slopes(self, signals: Array) -> Array:
        """Return the slope of each steered signal's own curve, at each column."""
        z = self._standardise(signals)[: self.steered]
        reach = self._reach(z)
        parabola, hinges = np.split(self.weights[self._free :], [self.steered])
        straight, squared = hinges.reshape(2, *self.knots.shape, 1)
        bends = (self._sides * (straight * (reach > 0) + 2 * squared * reach)).sum(axis=0)
        slopes = self.weights[: self.steered, None] + 2 * parabola[:, None] * z + bends
        return np.asarray(slopes / self.scale[: self.steered, None])

    def cross_curvature(self) -> Array:
        """Return the Hessian of the cross terms, which are products of distances from `centre`."""
        hessian = np.zeros((len(self.centre), len(self.centre)))
        hessian[self._left, self._right] = self.weights[len(self.centre) : self._free]
        return np.asarray((hessian + hessian.T) / np.outer(self.scale, self.scale))

    def _place_knots(self, signals: Array, anchors: Array) -> None:
        self.centre = signals.mean(axis=1)
        spread = np.abs(signals - self.centre[:, None]).mean(axis=1)
        self.scale = positive(np.where(spread > 1e-12 * np.abs(self.centre), spread, 0.0))
        ordered = np.sort(self._standardise(signals)[: self.steered], axis=1)
        knots = ordered[:, (self._quantiles * ordered.shape[1]).astype(int)].T
        anchor = (anchors - self.centre[: self.steered]) / self.scale[: self.steered]
        seen = (ordered[:, 0] < anchor) & (anchor < ordered[:, -1])
        anchor = np.where(seen, anchor, ordered[:, ordered.shape[1] // 2])
        self.knots = np.vstack([knots[: len(knots) // 2], anchor, anchor, knots[len(knots) // 2 :]])

    def _standardise(self, signals: Array) -> Array:
        return np.asarray((signals - self.centre[:, None]) / self.scale[:, None])

    def _reach(self, z: Array) -> Array:
        return np.asarray(np.maximum(self._sides * (z - self.knots[:, :, None]), 0.0))

    def _terms(self, signals: Array) -> Array:
        z = self._standardise(signals)
        steered = z[: self.steered]
        reach = self._reach(steered).reshape(-1, z.shape[1])
        return np.concatenate((z, z[self._left] * z[self._right], steered**2, reach, reach**2))

    def _solve(self, gram: Array, cross: Array) -> Array:
        """Least squares in which all weights after the first `_free` are non-negative."""
        free = self._free
        root = cholesky(gram)
        target, _ = lapack.dtrtrs(root, cross, trans=1)
        convex, _ = nnls(root[free:, free:], target[free:], maxiter=30 * len(cross))
        rest, _ = lapack.dtrtrs(root[:free, :free], target[:free] - root[:free, free:] @ convex)
        return np.concatenate([rest, convex])
