"""The step responses that a log allows, if the plant may have a slower mode than its model.

The walls behind a room's air answer so slowly that short steps show only a creep, and a drifting
load looks much the same. A fit of each next change puts it down to the load. So here the output's
whole curve is regressed on each input's response, with no slow mode and with one at each of several
lags, under several kinds of drift. Bayes' rule weighs all of those fits.

Every regressor is scaled so that a weight of 1 is an ordinary one. A slow mode's has a prior mean
and deviation of 1, since a store of heat or matter adds to the gain.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter, oaconvolve
from scipy.special import ndtr, softmax

from pronc_control.arrays import Array
from pronc_control.identification.habits import is_busy, is_erratic, usual_hold
from pronc_control.identification.record import Record, bridge_gaps
from pronc_control.identification.response import SETTLED, describe, first_order

QUICK_LAGS = (1 / 16, 1 / 4, 1 / 2, 1)
"""As shares of the model's lag. They let a fit reshape the start of the response."""
SLOW_LAGS = 8
"""How many are tried, from twice the model's lag to the log's length."""
OTHER_LAGS = 6
"""How many stand for the response to any other signal, from one step to the log's length."""
SLOW_GAIN = 1.5
"""A slow mode's gain over the model's, before any evidence."""
VAGUE = 5.0
"""The prior deviation of every other weight. It only stops alike regressors from cancelling."""
MODES = 2 * SLOW_LAGS
"""Each lag is tried twice: at rest when the log begins, and settled at the input's mean."""
ODDS = np.append(np.full(MODES, 1 / MODES), 1)
"""Of each slow mode against none, which comes last, before any evidence."""
DRIFTS = [(0.0, 0.0)] + [
    (1 / memory, 1 / span)
    for memory in (30, 100, math.inf)
    for span in (1, 3, 10, 30, 100, 300)
    if span < memory
]
"""None, and then loads that last for `memory` rows and stand out of the noise within `span`."""
SLOW_SWING = 3
"""A period, in holds of the output. The steps themselves have one of 2."""
MOST_SWINGS = 100
MOST_ROWS = 2000
"""Beyond this, rows are averaged. That saves time, and hides nothing slow."""
LEAST_NOISE = 1e-8
"""A variance, over the output's. It keeps the fit of a noiseless log well posed."""


class _Shapes(NamedTuple):
    """Step responses, a row each. An input's own is a weighted sum of them."""

    quick: Array
    slow: Array


class _Fits(NamedTuple):
    """Under one kind of drift. The last axis is for the slow mode, with none at its end."""

    log_evidence: Array
    slow_weight: Array
    slow_variance: Array
    noise: Array
    overlap: Array
    """The weights of the other regressors that best match each slow mode, and last the output."""
    inverse: Array
    """The covariance of those weights, over the noise."""


class PlausibleResponses:
    def __init__(
        self, record: Record, output: int, responses: dict[int, Array], *, from_rest: bool
    ) -> None:
        """`responses` has the model's to each input in question, for as long as the record."""
        y = record.y[:, output]
        self._unit = float(np.nanstd(y))
        self._shapes = {i: _shapes(response / self._unit) for i, response in responses.items()}
        always, slow = _regressors(record, self._shapes, from_rest=from_rest)
        inputs = (record.u[:, i] for i in responses)
        if not from_rest and any(is_busy(u) and not is_erratic(u) for u in inputs):
            always = np.vstack([always, _slow_swings(y)])
        series = _thinned(np.vstack([always, slow, (y - np.nanmean(y)) / self._unit]))
        # Each filter leaves white noise of one kind of drift.
        whitened = (lfilter([1, fade - 1], [1, rate - 1], series) for fade, rate in DRIFTS)
        self._fits = [_fit(*np.split(rows, [len(always)])) for rows in whitened]

    def outlasts_the_log(self, source: int) -> bool:
        """Whether the evidence doubles the slowest mode's chance. Then a slower one may do too."""
        slowest = self._chances(source)[:, SLOW_LAGS - 1 :: SLOW_LAGS].sum()
        return bool(slowest > 2 * ODDS[SLOW_LAGS - 1 :: SLOW_LAGS].sum() / ODDS.sum())

    def range(self, source: int, step: int = -1) -> tuple[float, float]:
        """Return the ends that hold nine in ten of an input's effects, at a step or in the end."""
        quick, slow = (shapes[:, step] for shapes in self._shapes[source])
        shares, modes = np.zeros(len(self._fits[0].inverse)), self._modes(source)
        shares[list(self._shapes).index(source) * len(quick) :][: len(quick)] = quick
        means, variances = [], []
        for fits in self._fits:
            matched = shares @ fits.overlap[:, modes]
            added = np.append(slow, 0) - matched
            means.append(matched[-1] + fits.slow_weight[modes] * added)
            variances.append(
                fits.noise[modes] * (shares @ fits.inverse @ shares)
                + fits.slow_variance[modes] * added**2
            )
        mixture = self._chances(source), np.array(means), np.sqrt(variances)
        return self._unit * _quantile(0.05, *mixture), self._unit * _quantile(0.95, *mixture)

    def _modes(self, source: int) -> list[int]:
        first = list(self._shapes).index(source) * MODES
        return [*range(first, first + MODES), -1]

    def _chances(self, source: int) -> Array:
        """Return the posterior, with a row for each drift and a column for each slow mode."""
        evidence = np.array([fits.log_evidence[self._modes(source)] for fits in self._fits])
        return np.asarray(softmax(evidence + np.log(ODDS)))


def _shapes(response: Array) -> _Shapes:
    """Each has one more value than the response: its last is where it ends."""
    steps = np.append(np.arange(len(response)), math.inf)
    gain, lag, dead_time, _ = describe(response)
    lag = max(lag, 1.0)
    pulse = np.diff(response / gain, prepend=0, append=1)
    # The model's tail would explain the creep, and yet end too soon. An overshoot is no creep.
    if pulse.cumsum().max() < 1 + SETTLED:
        pulse *= 1 - first_order(steps, lag, dead_time)
    quick = [pulse.cumsum()]
    quick += [first_order(steps, lag * share, dead_time) for share in QUICK_LAGS]
    lags = np.geomspace(2 * lag, max(len(response), 4 * lag), SLOW_LAGS)
    slow = [first_order(steps, slow_lag, dead_time) for slow_lag in lags]
    return _Shapes(gain * np.array(quick), SLOW_GAIN * gain * np.array(slow + slow))


def _regressors(
    record: Record, shapes: dict[int, _Shapes], *, from_rest: bool
) -> tuple[Array, Array]:
    """Return those that every fit has, with the quick shapes first, and the slow modes."""
    rows = len(record)
    signals = bridge_gaps(np.hstack([record.u, record.context]), rows).T
    signals = np.nan_to_num(signals - signals[:, :1])

    def answers(responses: Array, signal: Array) -> Array:
        return np.asarray(oaconvolve(responses, np.diff([signal], prepend=0), axes=1)[:, :rows])

    steps, lags = np.arange(rows, dtype=float), np.geomspace(1, rows, OTHER_LAGS)
    any_shape = np.array([first_order(steps, lag, 0) for lag in lags])
    others = [x / x.std() for i, x in enumerate(signals) if i not in shapes and x.any()]
    always = [answers(own.quick, signals[i]) for i, own in shapes.items()]
    always += [*(answers(any_shape, signal) for signal in others), np.ones((1, rows))]
    slow = [answers(own.slow, signals[i]) for i, own in shapes.items()]
    if not from_rest:
        for modes, (i, own) in zip(slow, shapes.items(), strict=True):
            # What is left of the moves before the log began.
            always.append(np.ptp(signals[i]) * (own.quick[:, :-1] - own.quick[:, -1:])[[0, -1]])
            unsettled = own.slow[SLOW_LAGS:, -1:] - own.slow[SLOW_LAGS:, :-1]
            modes[SLOW_LAGS:] += signals[i].mean() * unsettled
    return np.vstack(always), np.vstack(slow)


def _slow_swings(y: Array) -> Array:
    """Return the cosines that are slower than the steps, so that those swings count for nothing.

    Under a controller they are its answer to the load, and would pass for a plant that has settled.
    """
    count = min(int(2 * len(y) / (SLOW_SWING * usual_hold(y))), MOST_SWINGS)
    return np.asarray(np.cos(np.outer(np.arange(1, count + 1), np.linspace(0, np.pi, len(y)))))


def _thinned(series: Array) -> Array:
    """Return the means of blocks of the rows in which the last of the series is known."""
    known = series[:, np.isfinite(series[-1])]
    stride = math.ceil(known.shape[1] / MOST_ROWS)
    blocks = known[:, known.shape[1] % stride :].reshape(len(known), -1, stride)
    return np.asarray(blocks.mean(axis=2))


def _fit(always: Array, rest: Array) -> _Fits:
    """`rest` has the slow modes, which are added one at a time, and last the output."""
    count, rows = always.shape
    gram, y = always @ always.T, rest[-1]
    # The prior is weighed against the noise that plain least squares would leave.
    plain = y - np.linalg.solve(gram + LEAST_NOISE * np.eye(count), always @ y) @ always
    ridge = max(float(plain @ plain) / max(rows - count, 1), LEAST_NOISE)
    inverse = np.linalg.inv(gram + ridge / VAGUE**2 * np.eye(count))
    overlap = inverse @ (always @ rest.T)
    left = np.hstack([rest - overlap.T @ always, math.sqrt(ridge) / VAGUE * overlap.T])
    squares, cross = (left**2).sum(axis=1), left @ left[-1]
    precision = squares[:-1] + ridge
    weight = (cross[:-1] + ridge) / precision
    errors = squares[-1] + np.append(ridge - weight**2 * precision, 0)
    noise = np.maximum(errors / rows, LEAST_NOISE)
    volume = np.append(np.log(precision / ridge), 0) - np.linalg.slogdet(ridge * inverse)[1]
    return _Fits(
        log_evidence=-(volume + rows * np.log(noise)) / 2,
        slow_weight=np.append(weight, 0),
        slow_variance=noise * np.append(1 / precision, 0),
        noise=noise,
        overlap=overlap,
        inverse=np.asarray(inverse, float),
    )


def _quantile(share: float, chances: Array, means: Array, deviations: Array) -> float:
    """Of a mixture of normal distributions."""
    if not deviations.all():  # within the dead time, where every response is zero
        return 0.0
    low, high = (means - 4 * deviations).min(), (means + 4 * deviations).max()

    def excess(value: float) -> float:
        return float(np.sum(chances * ndtr((value - means) / deviations))) - share

    return float(brentq(excess, low, high, xtol=1e-9 * (high - low)))
