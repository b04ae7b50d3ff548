"""Inputs that are the setpoints of the plant's own loops, such as a thermostat's dial.

Such an input acts through its gap to the output that its loop holds, and only while that loop is
neither shut nor flat out. No line fits that, but one fits the gap clipped to where it acts. So
where the data show such a band, the clipped gap takes the input's place in the models and the plan.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import ROUNDING, TINY
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

KNOTS = 24
"""A band's ends are sought among so many quantiles of the gap, and as many even steps."""
CLEARLY = 0.6
"""A band is real if it leaves less than this share of the error that a line leaves."""
OPEN = 0.25
"""An end that has not been reached is taken to lie this share of the input's range away."""
WILD = 0.01
"""This share of the output's changes, at each end, may be upsets that no input explains."""
OVERDRIVE = 0.1
"""A gap at an end of its band is commanded this share of the band beyond, so that the loop really
shuts, and so that the end goes on being tested."""


def candidates(config: Config) -> list[tuple[int, int]]:
    """Return each pair of an input and an output in one unit, but none across a baseline's loop."""
    paired = Baseline(config).gain != 0
    return [
        (i, j)
        for i, dial in enumerate(config.inputs)
        for j, sensor in enumerate(config.outputs)
        if dial.unit and dial.unit == sensor.unit and not dial.levels
        if paired[i, j] or not paired[i].any()
    ]


class InnerLoops(Stateful):
    STATE = stored("outputs", "bands")

    def __init__(self, config: Config) -> None:
        self._config = config
        self.candidates = candidates(config)
        self.outputs = [-1] * len(config.inputs)
        """The output that each input is a setpoint for, or -1."""
        self.bands = np.tile([[-np.inf], [np.inf]], len(config.inputs))

    @property
    def config(self) -> Config:
        """The plant as the models see it, with gaps in place of setpoints."""
        inputs = list(self._config.inputs)
        for i, (low, high) in enumerate(self.bands.T.tolist()):
            if self.outputs[i] >= 0:
                limits = {"low": low, "high": high, "nominal": min(max(0.0, low), high)}
                inputs[i] = inputs[i].model_copy(update=limits | {"max_rate": None})
        return self._config.model_copy(update={"inputs": tuple(inputs)})

    def held(self, y: Array) -> Array:
        """Return the output that each input holds, or zero. `y` may have several rows."""
        return np.where(np.less(self.outputs, 0), 0.0, y[..., self.outputs])

    def gaps(self, u: Array, y: Array) -> Array:
        return np.asarray((u - self.held(y)).clip(*self.bands))

    def command(self, gaps: Array, y: Array) -> Array:
        """Return the action that makes these gaps."""
        low, high = self.bands
        beyond = np.where(np.isfinite(low), OVERDRIVE * (high - low), 0.0)
        side = (gaps >= high - beyond / 2) * 1 - (gaps <= low + beyond / 2)
        return np.asarray(self.held(y) + gaps + side * beyond)

    def fit(self, y: Array, u: Array, context: Array) -> bool:
        """Take consecutive outputs, and the action that followed each. Return if a loop is new."""
        before = list(self.outputs)
        best: dict[int, float] = {}
        for i, j in self.candidates:
            change = np.diff(y[:, j])
            others = np.column_stack([y[1:-1, j], change[:-1], context[1:-1]])
            share, band = _band(u[1:-1, i] - y[1:-1, j], change[1:], others)
            if before[i] == j or (before[i] < 0 and share < min(CLEARLY, best.get(i, 1.0))):
                best[i], self.outputs[i] = share, j
                if band is not None:
                    reach = OPEN * self._config.inputs[i].span
                    self.bands[:, i] = np.where(np.isfinite(band), band, [-reach, reach])
        return self.outputs != before


def _band(gap: Array, change: Array, others: Array) -> tuple[float, Array | None]:
    """Return the share of a line's error that the best band leaves, and that band."""
    known = np.isfinite(gap + change + others.sum(axis=1))
    gap, change, others = gap[known], change[known], others[known]
    if len(gap) < KNOTS or not np.ptp(gap):
        return 1.0, None
    change = change.clip(*np.quantile(change, [WILD, 1 - WILD]))
    shares = np.linspace(0, 1, KNOTS)
    knots = np.union1d(np.quantile(gap, shares), gap.min() + np.ptp(gap) * shares)
    table = np.column_stack([np.maximum(gap[:, None] - knots, 0.0), change])
    table, others = table - table.mean(axis=0), others - others.mean(axis=0)
    table -= others @ np.linalg.lstsq(others, table)[0]
    gram = table.T @ table
    # The gap clipped to a band is the hinge at its low end less the hinge at its high end.
    own, cross = gram.diagonal()[:-1], gram[-1, :-1]
    power = own[:, None] + own - 2 * gram[:-1, :-1] + ROUNDING * own[0] + TINY
    left = gram[-1, -1] - np.triu((cross[:, None] - cross).clip(min=0) ** 2 / power, 2)
    low, high = np.unravel_index(left.argmin(), left.shape)
    width = knots[high] - knots[low]
    if not knots[low] - width < 0 < knots[high] + width:  # a loop holds its output near its dial
        return 1.0, None
    # An end that does not fit clearly better than none has not been reached yet.
    reached = CLEARLY * np.array([left[0, high], left[low, -1]]) > left[low, high]
    band = np.where(reached, knots[[low, high]], [-np.inf, np.inf])
    return float(left[low, high] / (left[0, -1] + TINY)), band
