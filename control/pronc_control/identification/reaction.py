"""A lag behind a dead time for each signal, fitted to an output's whole curve.

It is what an engineer fits to a step test, and needs no more than one step. It errs in other ways
than the fit of each next change does, so it also serves as a second opinion.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from pronc_control.arrays import Array
from pronc_control.identification.record import Record, bridge_gaps

MOST_STEPS = 1000
DEVIATIONS = 3.0
"""The half-width of a gain's range. It is wide because a fit takes up part of any slow drift, and
its errors then look smaller than they are."""


class Reaction(NamedTuple):
    """Each but the last has a value for each input. Times are in rows of the record."""

    gains: Array
    margins: Array
    lags: Array
    dead_times: Array
    fitted: Array
    """The output, as the fit has it."""


def fit_reaction(record: Record, output: int, *, from_rest: bool) -> Reaction:
    stride = -(-len(record) // MOST_STEPS)
    coarse, middles = record.coarsen(stride, through=len(record) - 1)
    y, known = coarse.y[:, output], np.isfinite(coarse.y[:, output])
    sources = bridge_gaps(np.hstack([record.u, record.context]), len(record))
    moves = np.nan_to_num(sources - sources[0])
    rows, count, inputs = np.arange(len(record)), moves.shape[1], record.u.shape[1]

    def columns(times: Array, at: Array = middles) -> Array:
        """`times` has the logarithm of each lag, and then each dead time in blocks."""
        poles, delays = np.exp(-np.exp(-times[:count])), stride * times[count:]
        lagged = (lfilter([0, 1 - p], [1, -p], u) for p, u in zip(poles, moves.T, strict=True))
        late = [np.interp(at - delay, rows, x) for delay, x in zip(delays, lagged, strict=True)]
        settling = [] if from_rest else [pole**at for pole in poles[:inputs]]
        return np.column_stack([*late, *settling, np.ones(len(at))])

    def best_weights(design: Array) -> Array:
        size = np.linalg.norm(design, axis=0) + 1e-300
        return np.asarray(np.linalg.lstsq(design / size, y[known])[0] / size)

    def misfit(times: Array) -> Array:
        design = columns(times)[known]
        return np.asarray((y[known] - design @ best_weights(design)) / (np.std(y[known]) or 1.0))

    low = np.repeat([-2.0, -1 / stride], count)  # an output may answer within the row
    high = np.repeat([np.log(10 * len(record)), len(y) / 2], count)
    starts = [
        np.repeat([np.log(lag), share * lag / stride], count).clip(low, high)
        for lag in np.geomspace(0.5, len(record) / 2, 10)
        for share in (0.0, 1.0)
    ]
    start = starts[np.argmin([np.linalg.norm(misfit(times)) for times in starts])]
    times = least_squares(misfit, start, bounds=(low, high), max_nfev=40).x
    weights = best_weights(columns(times)[known])

    curve = columns(times) @ weights
    slopes = [(columns(times + nudge) @ weights - curve) for nudge in 1e-4 * np.eye(2 * count)]
    spread = _deviations(np.column_stack([columns(times), *slopes])[known], (y - curve)[known])
    return Reaction(
        weights[:inputs],
        DEVIATIONS * spread[:inputs],
        np.exp(times[:inputs]),
        stride * times[count:][:inputs].clip(min=0),
        columns(times, rows.astype(float)) @ weights,
    )


def _deviations(slopes: Array, errors: Array) -> Array:
    """Return each parameter's standard deviation, given errors that last for several steps."""
    size = np.linalg.norm(slopes, axis=0) + 1e-300
    variances = (np.linalg.pinv(slopes / size) ** 2).sum(axis=1)
    echoes = np.correlate(errors, errors, "full")[len(errors) - 1 :] / len(errors)
    lasting = 2 * echoes[: max(int(np.argmax(echoes <= 0)), 1)].sum() - echoes[0]
    return np.asarray(np.sqrt(variances * lasting) / size)
