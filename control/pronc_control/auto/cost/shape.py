"""A cost as a function of the priced signals: one convex curve for each, plus cross terms.

Each curve is a line, a parabola, and straight and squared hinges with non-negative weights. That
holds quadratics, absolute errors, bands and prices exactly or nearly so. The products with
context signals hold tariffs.
"""

import math
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import ROUNDING, TINY, cholesky, positive
from pronc_control.state import Stateful, stored

FEW_SIGNALS = 8
"""With more outputs and inputs than this, curves get fewer hinges, and only tariffs are crossed."""
OUTER, INNER = 0.02, 0.2
"""The shares of the samples that lie beyond a curve's outer and inner knots, on each side."""
HINGE_RIDGE, CROSS_RIDGE = 10.0, 100.0
"""Beside one for lines and parabolas. All fall with the share of the cost that is unexplained."""
RANGED_RIDGE = 50.0
"""An output with a range is seldom priced, and would take the blame for whatever is left."""
SLIGHT = 3e-3
"""A term that varies by less than this, in its signal's usual sizes, has not been seen to vary."""
PROBE = 0.7
"""A band's edge is found from a curve's values at its outer knot, and at this share of the way."""


class CostShape(Stateful):
    """Signals come as columns of (errors, inputs, context, starts); the first two are `steered`."""

    STATE = stored("centre", "scale", "knots", "weights", "unexplained", "steadiness")

    def __init__(self, outputs: int, inputs: int, context: int, starts: int) -> None:
        self.steered = steered = outputs + inputs
        few = steered <= FEW_SIGNALS
        self._quantiles = np.array(
            [OUTER, INNER, 1 - INNER, 1 - OUTER] if few else [INNER, 1 - INNER]
        )
        hinges = len(self._quantiles) + 2
        self._sides = np.repeat([-1.0, 1.0], hinges // 2)[:, None, None]
        pairs = [(i, j) for j in range(steered) for i in range(j) if few]
        pairs += [(i, j) for j in range(steered, steered + context) for i in range(j + 1)]
        signals = steered + context + starts
        self._left, self._right = np.array(pairs, dtype=int).reshape(-1, 2).T
        self._free = signals + len(pairs)
        self._ridge = np.repeat(
            [1.0, CROSS_RIDGE, 1.0, HINGE_RIDGE],
            [signals, len(pairs), steered, 2 * hinges * steered],
        )
        self.centre = np.zeros(signals)
        self.scale = np.ones(signals)
        self.knots = np.zeros((hinges, steered))
        self.weights = np.zeros(len(self._ridge))
        self.unexplained = INNER
        """The share of the cost's variance that the fit leaves."""
        self.steadiness = 1 / 2
        """How far the cost's level stays put from block to block, from 0 to 1."""

    def __call__(self, signals: Array) -> Array:
        """Return the cost of each column, up to a constant."""
        return self.weights @ self._terms(signals)

    def place_knots(self, signals: Array, anchors: Array, edges: Array) -> None:
        """`anchors` are the likeliest places for a kink, and `edges` for the ends of a band."""
        self.centre = signals.mean(axis=1)
        spread = np.abs(signals - self.centre[:, None]).mean(axis=1)
        self.scale = positive(np.where(spread > ROUNDING * np.abs(self.centre), spread, 0.0))
        ordered = np.sort(self._standardise(signals)[: self.steered], axis=1)
        knots = ordered[:, (self._quantiles * ordered.shape[1]).astype(int)].T
        centre, scale = self.centre[: self.steered], self.scale[: self.steered]
        wanted = (np.vstack([anchors, edges]) - centre) / scale
        seen = (ordered[:, 0] < wanted) & (wanted < ordered[:, -1])
        anchor = np.where(seen[0], wanted[0], ordered[:, ordered.shape[1] // 2])
        half = len(knots) // 2
        if half > 1:
            knots[1:-1] = np.where(seen[1:], wanted[1:], knots[1:-1])
        self.knots = np.vstack([knots[:half], anchor, anchor, knots[half:]])

    def fit(self, signals: Array, costs: Array, weight: Array, ranged: Mask, last: Self) -> None:
        """Fit blocks of costs. Each may have a level of its own, as an unseen tariff gives it."""
        (blocks, _), rows, root = costs.shape, costs.size, np.sqrt(weight / weight.mean())
        table = self._terms(signals, costs.reshape(1, -1)) * root.ravel()
        mass = np.linalg.norm(root, axis=1)
        levels = np.vecdot(table.reshape(-1, *costs.shape), root) / mass
        within = table @ table.T - levels @ levels.T
        between = levels - np.outer(levels @ mass / rows, mass)

        moments = within + last.steadiness**2 * (between @ between.T)
        sizes = np.sqrt(np.abs(moments.diagonal()) / rows) + TINY
        sizes[:-1] += SLIGHT
        moments /= np.outer(sizes, sizes)
        ridge = self._ridge * (last.unexplained + SLIGHT**2) + RANGED_RIDGE * self._terms_of(ranged)
        fitted = self._convex_fit(moments[:-1, :-1] + np.diag(ridge), moments[:-1, -1])
        self.weights = fitted * sizes[-1] / sizes[:-1]

        signed = np.append(-self.weights, 1.0) / sizes[-1]
        inside, across = (
            abs(float(signed @ within @ signed)),
            float(np.sum((signed @ between) ** 2)),
        )
        self.unexplained = min(1.0, (inside + last.steadiness**2 * across) / rows)
        # A random-effects estimate: block means are trusted as far as they fit.
        ratio = inside * blocks / (across * (rows - blocks) + TINY)
        self.steadiness = min(1.0, math.sqrt(ratio) + OUTER)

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

    def kinks(self) -> tuple[Array, Array]:
        """Return where each curve's anchor is, and half of the jump in its slope there."""
        middle, scale = len(self.knots) // 2, self.scale[: self.steered]
        jump = self._parts()[2][middle - 1 : middle + 1].sum(axis=0)
        return self.centre[: self.steered] + scale * self.knots[middle], jump / scale / 2

    def other_slopes(self) -> Array:
        """Return the slope in each signal that is not steered."""
        others = slice(self.steered, len(self.centre))
        return np.asarray(self.weights[others] / self.scale[others])

    def edges(self) -> Array:
        """Return where one hinge would best stand in for each curve, below and above, or NaN.

        The next fit has knots there, so the edges of a band are soon found exactly.
        """
        _, parabola, straight, squared = self._parts()
        knots = self.centre[: self.steered] + self.scale[: self.steered] * self.knots
        outer, anchor = knots[[0, -1]], knots[len(knots) // 2]
        inner = anchor + PROBE * (outer - anchor)
        values = self.curves(np.vstack([outer, inner, knots]).T).T
        # A squared hinge's root is a straight line, which is followed down to the floor.
        power = np.where(straight.sum(axis=0) > 2 * (squared.sum(axis=0) + parabola), 1, 1 / 2)
        far, near = ((values[: -len(knots)] - values.min(axis=0)) ** power).reshape(2, 2, -1)
        share = PROBE - (1 - PROBE) * near / np.maximum(far - near, TINY)
        return np.where((share > INNER / 2) & (near > 0), anchor + share * (outer - anchor), np.nan)

    def cross_curvature(self) -> Array:
        """Return the Hessian of the cross terms, which are products of distances from `centre`."""
        hessian = np.zeros((len(self.centre), len(self.centre)))
        hessian[self._left, self._right] = self.weights[len(self.centre) : self._free]
        return np.asarray((hessian + hessian.T) / np.outer(self.scale, self.scale))

    def _terms_of(self, outputs: Mask) -> Array:
        """Mark the terms in which any of these outputs has a part."""
        marked = np.zeros(len(self.centre))
        marked[: len(outputs)] = outputs
        curves = np.tile(marked[: self.steered], 1 + 2 * len(self.knots))
        return np.concatenate([marked, np.maximum(marked[self._left], marked[self._right]), curves])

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
        convex, _ = nnls(root[free:, free:], target[free:], maxiter=len(cross) ** 2)
        rest, _ = lapack.dtrtrs(root[:free, :free], target[:free] - root[:free, free:] @ convex)
        return np.concatenate([rest, convex])
