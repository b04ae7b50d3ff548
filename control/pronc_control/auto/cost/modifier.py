"""What each input adds to a metered cost in the long run, over weeks of weather.

A meter's final gain is a small difference of large effects, which a model of changes gets wrong.
It may also change sign with the weather, as between an economiser and a compressor. So the cost is
fitted directly too, as a line in the inputs for each kind of weather:

    cost = sum over k of  hat_k(index) (a_k + b_k'context + g_k'inputs)

The index is the mix of context signals that best explains the cost. The plan's prices are moved
until they agree with the mean of g, which real-time optimisation calls modifier adaptation.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import ROUNDING, positive
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

STEPS, ROWS = 4, 768
"""A row is the mean of so many steps, and so many rows are kept."""
LEAST_ROWS = 48
WILD = 0.02
"""This share of the rows, at each end of each signal, may be faults."""
KNOTS, TAIL = 5, 0.05
"""The hats are spread evenly over the index, but for this share of the rows at each end."""
BELIEF = 0.3
"""The models' prices count as so many rows, each with an input moved by its whole range."""


class Modifier(Stateful):
    STATE = stored("rows", "steps")

    def __init__(self, config: Config) -> None:
        unlimited = np.isinf([signal.limits for signal in config.outputs]).all(axis=1)
        self.meters = unlimited & np.isnan(config.setpoint) & bool(config.context)
        """The outputs with no setpoint and no limits, on a plant that has context."""
        self._span = np.array([signal.span for signal in config.inputs])
        width = 1 + len(config.inputs) + len(config.context)
        self.rows = np.zeros((ROWS if self.meters.any() else 0, width))
        self.steps = 0

    def add(self, cost: float, u: Array, context: Array) -> None:
        if len(self.rows):
            index, taken = divmod(self.steps % (ROWS * STEPS), STEPS)
            row = np.concatenate(((cost,), u, context))
            self.rows[index] += (row - self.rows[index]) / (taken + 1)
            self.steps += 1

    def forget(self) -> None:
        self.steps = 0

    def correction(self, prices: Array) -> Array:
        """Return what to add to the long-run price that the models put on each input."""
        rows = self.rows[: self.steps // STEPS]
        if len(rows) < LEAST_ROWS:
            return np.zeros_like(prices)
        rows = rows.clip(*np.quantile(rows, [WILD, 1 - WILD], axis=0, method="nearest"))
        cost, u, context = np.hsplit(rows - rows.mean(axis=0), [1, 1 + len(prices)])
        shares, weather = u / self._span, context / positive(context.std(axis=0))
        mix, _ = _ridge(cost[:, 0], (weather, 1.0), (shares, BELIEF))
        hats = _hats(weather @ mix)
        shared, own, *_ = _ridge(
            cost[:, 0] - u @ prices,
            (shares, BELIEF),
            (_products(hats, shares), BELIEF),
            (_products(hats, weather), 1.0),
            (hats, ROUNDING * len(rows)),
        )
        return np.asarray((shared + hats.mean(axis=0) @ own.reshape(KNOTS, -1)) / self._span)


def _hats(index: Array) -> Array:
    """Return a column for each knot, which is one at that knot and zero at its neighbours."""
    first, last = np.quantile(index, [TAIL, 1 - TAIL])
    knots = np.linspace(first, last, KNOTS)
    return np.column_stack([np.interp(index, knots, hat) for hat in np.eye(KNOTS)])


def _products(left: Array, right: Array) -> Array:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _ridge(target: Array, *groups: tuple[Array, float]) -> list[Array]:
    """Regress on groups of columns, each with a ridge of its own. Return each group's weights."""
    tables, ridges = zip(*groups, strict=True)
    table, widths = np.hstack(tables), [part.shape[1] for part in tables]
    weights = np.linalg.solve(table.T @ table + np.diag(np.repeat(ridges, widths)), target @ table)
    return np.split(weights, np.cumsum(widths)[:-1])
