"""A linear plant, and its cheapest inputs when the future is known: a bound for any controller."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import expm
from scipy.optimize import linprog

from pronc_control.arrays import Array


class Linear(NamedTuple):
    """x' = a x + b v."""

    a: Array
    b: Array

    @classmethod
    def sampled(cls, rates: Array, hours: float) -> Self:
        """Return the steps of dx/dt = rates @ (x, v), with v held over each."""
        states, width = rates.shape
        exact = expm(hours * np.pad(rates, ((0, width - states), (0, 0))))
        return cls(exact[:states, :states], exact[:states, states:])

    def cheapest(
        self,
        start: Array,
        drift: Array,
        prices: Array,
        most: float | Array,
        keep: tuple[Array, Array],
        penalty: float,
    ) -> Array:
        """Minimise the sum of prices * u, where x' = a x + b u + drift and 0 <= u <= most.

        u is the first columns of v, as many as there are prices. The first states are kept between
        `keep`'s low and high, or pay `penalty` for each step and unit outside. `drift`, `prices`,
        `keep` and the result have a row for each step.
        """
        (steps, inputs), states, kept = prices.shape, len(start), keep[0].shape[1]
        each_step = sparse.eye(steps, format="csr")
        motion = sparse.eye(steps * states) - sparse.kron(sparse.eye(steps, k=-1), self.a)
        # A kept state is a part within its range, plus an excess above it, less one below it.
        excess = motion @ sparse.kron(each_step, np.eye(states, kept))
        bounds = np.tile([-np.inf, np.inf], (steps, states, 1))
        bounds[:, :kept] = np.stack(keep, axis=-1)
        limits = np.broadcast_to(most, prices.shape).ravel()
        pushes = drift.copy()
        pushes[0] += self.a @ start
        result = linprog(  # type: ignore[call-overload]  # the stubs lack sparse matrices
            np.r_[prices.ravel(), np.zeros(steps * states), np.full(2 * steps * kept, penalty)],
            A_eq=sparse.hstack(
                [-sparse.kron(each_step, self.b[:, :inputs]), motion, excess, -excess]
            ),
            b_eq=pushes.ravel(),
            bounds=np.vstack(
                [
                    np.column_stack([np.zeros(prices.size), limits]),
                    bounds.reshape(-1, 2),
                    np.tile([0, np.inf], (2 * steps * kept, 1)),
                ]
            ),
        )
        if result.x is None:
            raise ArithmeticError(f"no plan in hindsight: {result.message}")
        return np.asarray(result.x[: prices.size].reshape(prices.shape))
