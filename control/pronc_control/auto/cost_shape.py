"""A cost as a function of the priced signals: one convex curve for each, plus cross terms.

Each curve is a line, a parabola, and straight and squared hinges with non-negative weights. That
holds quadratics, absolute errors, bands and prices exactly or nearly so. The products with
context signals hold tariffs.
"""

from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, cholesky, positive
from pronc_control.state import Stateful, stored

FEW_SIGNALS = 8
"""With more outputs and inputs than this, curves get fewer hinges and no cross terms."""
LINE_RIDGE, PARABOLA_RIDGE, HINGE_RIDGE, CROSS_RIDGE = 1.0, 0.3, 10.0, 100.0


class CostShape(Stateful):
    """Signals come as columns of (errors, inputs, context); the first two kinds are `steered`."""

    STATE = stored(
        *("centre", "scale", "extent", "knots", "weights", "unexplained", "steadiness", "within"),
        *("between", "rows"),
    )

    def __init__(self, outputs: int, inputs: int, context: int) -> None:
        self.steered = steered = outputs + inputs
        few = steered <= FEW_SIGNALS
        self._quantiles = np.array([0.02, 0.2, 0.8, 0.98] if few else [0.15, 0.85])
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
        self.extent = np.zeros((2, steered))
        self.knots = np.zeros((hinges, steered))
        self.weights = np.zeros(len(self._ridge))
        self.unexplained = 0.1
        """The share of the cost's variance that the fit leaves."""
        self.steadiness = 0.5
        """How far the cost's level stays put from block to block, from 0 to 1."""
        self.within, self.between = np.zeros((2, 0, 0))
        self.rows = 0

    def __call__(self, signals: Array) -> Array:
        """Return the cost of each column, up to a constant."""
        return self.weights @ self._terms(signals)

    def gather(
        self, signals: Array, costs: Array, weight: Array, anchors: Array, previous: Self
    ) -> None:
        """Sum up blocks of costs. `anchors` are the likeliest places for a kink in each curve."""
        self.unexplained, self.steadiness = previous.unexplained, previous.steadiness
        self._place_knots(signals, anchors, previous.edges())
        weight = weight / weight.mean()
        root = np.sqrt(weight)
        table = self._terms(signals, costs.reshape(1, -1))
        table *= root.ravel()
        blocks = table.reshape(-1, *costs.shape).transpose(1, 0, 2)
        mass = np.sqrt(weight.sum(axis=1))
        levels = (blocks @ root[:, :, None])[:, :, 0].T / mass
        self.within = table @ table.T - levels @ levels.T
        self.between = levels - np.outer(levels @ mass / weight.size, mass)
        self.rows = weight.size

    def solve(self) -> None:
        """Fit what was gathered. Each block may have a level of its own, as a tariff gives it."""
        moments = self.within + self.steadiness**2 * (self.between @ self.between.T)
        sizes = np.sqrt(np.abs(moments.diagonal()) / self.rows)
        sizes[:-1] += 1e-3
        sizes[-1] += TINY
        moments /= np.outer(sizes, sizes)
        ridge = self._ridge * (self.unexplained + 1e-5)
        fitted = self._convex_fit(moments[:-1, :-1] + np.diag(ridge), moments[:-1, -1])
        self.weights = fitted * sizes[-1] / sizes[:-1]

        signed = np.append(-self.weights, 1.0) / sizes[-1]
        within = abs(float(signed @ self.within @ signed))
        between = float(np.sum((signed @ self.between) ** 2))
        self.unexplained = min(1.0, (within + self.steadiness**2 * between) / self.rows + 1e-9)
        # A random-effects estimate: block means are trusted as far as they fit.
        blocks = self.between.shape[1]
        ratio = within * blocks / (between * (self.rows - blocks) + TINY)
        self.steadiness = min(1.0, ratio**0.5 + 0.02)
        self.within, self.between = np.zeros((2, 0, 0))

    def curves(self, signals: Array) -> Array:
        """Return the value of the first few signals' own curves, at each column."""
        count = len(signals)
        z = (signals - self.centre[:count, None]) / self.scale[:count, None]
        line, parabola, straight, squared = (part[..., :count, None] for part in self._parts())
        reach = self._reach(z)
        return np.asarray(
            (line + parabola * z) * z + ((straight + squared * reach) * reach).sum(axis=0)
        )

    def slopes(self, signals: Array) -> Array:
        """Return the slope of each steered signal's own curve, at each column."""
        z = self._standardise(signals)[: self.steered]
        line, parabola, straight, squared = (part[..., None] for part in self._parts())
        reach = self._reach(z)
        bends = (self._sides * (straight * (reach > 0) + 2 * squared * reach)).sum(axis=0)
        return np.asarray((line + 2 * parabola * z + bends) / self.scale[: self.steered, None])

    def edges(self) -> Array:
        """Return where one hinge would best stand in for each curve, below and above, or NaN.

        The next fit has knots there, so the edges of a band are soon found exactly.
        """
        _, parabola, straight, squared = self._parts()
        knots = self.centre[: self.steered] + self.scale[: self.steered] * self.knots
        outer, anchor = knots[[0, -1]], knots[len(knots) // 2]
        inner = anchor + 0.7 * (outer - anchor)
        values = self.curves(np.vstack([outer, inner, knots]).T).T
        # A squared hinge's root is a straight line, which is followed down to the floor.
        power = np.where(straight.sum(axis=0) > 2 * (squared.sum(axis=0) + parabola), 1.0, 0.5)
        far, near = ((values[:4] - values.min(axis=0)) ** power).reshape(2, 2, -1)
        share = 0.7 - 0.3 * near / np.maximum(far - near, TINY)
        return np.where((share > 0.1) & (near > 0), anchor + share * (outer - anchor), np.nan)

    def cross_curvature(self) -> Array:
        """Return the Hessian of the cross terms, which are products of distances from `centre`."""
        hessian = np.zeros((len(self.centre), len(self.centre)))
        hessian[self._left, self._right] = self.weights[len(self.centre) : self._free]
        return np.asarray((hessian + hessian.T) / np.outer(self.scale, self.scale))

    def _place_knots(self, signals: Array, anchors: Array, edges: Array) -> None:
        self.centre = signals.mean(axis=1)
        spread = np.abs(signals - self.centre[:, None]).mean(axis=1)
        self.scale = positive(np.where(spread > 1e-12 * np.abs(self.centre), spread, 0.0))
        ordered = np.sort(self._standardise(signals)[: self.steered], axis=1)
        knots = ordered[:, (self._quantiles * ordered.shape[1]).astype(int)].T
        centre, scale = self.centre[: self.steered], self.scale[: self.steered]
        wanted = (np.vstack([anchors, edges]) - centre) / scale
        seen = (ordered[:, 0] < wanted) & (wanted < ordered[:, -1])
        anchor = np.where(seen[0], wanted[0], ordered[:, ordered.shape[1] // 2])
        self.extent = centre + scale * ordered[:, [0, -1]].T
        half = len(knots) // 2
        if half > 1:
            knots[1:3] = np.where(seen[1:], wanted[1:], knots[1:3])
        self.knots = np.vstack([knots[:half], anchor, anchor, knots[half:]])

    def _parts(self) -> tuple[Array, Array, Array, Array]:
        """Return the weights of the lines, the parabolas, the straight and the squared hinges."""
        hinges = self._free + self.steered
        straight, squared = self.weights[hinges:].reshape(2, *self.knots.shape)
        return self.weights[: self.steered], self.weights[self._free : hinges], straight, squared

    def _standardise(self, signals: Array) -> Array:
        return np.asarray((signals - self.centre[:, None]) / self.scale[:, None])

    def _reach(self, z: Array) -> Array:
        return np.asarray(np.maximum(self._sides * (z - self.knots[:, : len(z), None]), 0.0))

    def _terms(self, signals: Array, *more: Array) -> Array:
        z = self._standardise(signals)
        steered = z[: self.steered]
        reach = self._reach(steered).reshape(-1, z.shape[1])
        crossed = z[self._left] * z[self._right]
        return np.concatenate((z, crossed, steered**2, reach, reach**2, *more))

    def _convex_fit(self, gram: Array, cross: Array) -> Array:
        """Least squares in which all weights after the first `_free` are non-negative."""
        free = self._free
        root = cholesky(gram)
        target, _ = lapack.dtrtrs(root, cross, trans=1)
        convex, _ = nnls(root[free:, free:], target[free:], maxiter=30 * len(cross))
        rest, _ = lapack.dtrtrs(root[:free, :free], target[:free] - root[:free, free:] @ convex)
        return np.concatenate([rest, convex])
