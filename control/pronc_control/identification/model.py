"""The model of one output: fitted to a record, and run free of that output's readings."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

from pronc_control.arrays import Array
from pronc_control.identification.basis import MEMORY
from pronc_control.identification.fit import fit
from pronc_control.identification.record import Record, bridge_gaps

OUTPUT_STAGES, INPUT_STAGES, CONTEXT_STAGES = 11, 20, 6
"""The length of each signal's chain. Those of the inputs shorten as inputs multiply."""
SHORT_GAP = 8
"""Steps. What the signals did in a longer gap is too uncertain to learn from or predict with."""
RECOVERY = 24
"""Steps after such a gap, in which the readings must show what the plant made of it."""
RUN_UP = 2000
"""Steps before the start in which a free run follows the readings."""
HUGE = 1e100
"""Where an unstable model is stopped, short of overflowing."""


class Model:
    """The output's next change is a linear filter of its own, the inputs' and the context's.

    Working on changes makes it independent of the operating point. It does not lean on the other
    outputs, so one that is modelled badly spoils no other.
    """

    def __init__(self, record: Record, output: int) -> None:
        self._output, self._inputs = output, record.u.shape[1]
        signals = self._signals(record)
        spoiled = _near_gaps(signals)[1:] | np.isnan(np.diff(signals[:, 0]))
        for_each_input = round(INPUT_STAGES / self._inputs**0.4)
        stages = [OUTPUT_STAGES] + [for_each_input] * self._inputs
        stages += [CONTEXT_STAGES] * record.context.shape[1]
        self._kernels, self._draws = fit(_changes(signals), stages, ~spoiled)

    def step_response(self, steps: int) -> Array:
        """Return the response to a unit step of each input, as (steps, inputs)."""
        return self._respond(self._kernels, np.arange(steps)[:, None])

    def plausible_responses(self, steps: list[int]) -> Array:
        """Return that response at one step for each input, in many models from the posterior."""
        return np.array([self._respond(draw, np.array(steps)) for draw in self._draws])

    def free_run(self, record: Record, start: int) -> Array:
        """Predict the output from row `start` on, from the inputs and its readings before that.

        A long gap in the inputs ends the run, and a new one starts from the readings after it.
        The result is NaN wherever it is not a prediction.
        """
        signals = self._signals(record)
        y, blind = signals[:, 0], _near_gaps(signals[:, 1:])
        past = np.pad(_changes(signals), ((MEMORY, 0), (0, 0)))
        changes, kernels = past[MEMORY:], self._kernels[::-1].copy()
        predicted, level = np.full(len(y), np.nan), math.nan
        for t in range(max(0, start - RUN_UP), len(y)):
            expected = min(max(float(np.vdot(kernels, past[t : t + MEMORY])), -HUGE), HUGE)
            if blind[t] or math.isnan(level):
                level = y[t]
            elif t >= start:
                level, changes[t, 0] = level + expected, expected
                predicted[t] = level
            else:  # follow the readings up to the start, and coast where there are none
                changes[t, 0] = expected if math.isnan(y[t]) else y[t] - level
                level += changes[t, 0]
        return predicted

    def _signals(self, record: Record) -> Array:
        return np.column_stack([record.y[:, self._output], record.u, record.context])

    def _respond(self, kernels: Array, steps: NDArray[np.intp]) -> Array:
        """The last axis of `steps` is for the inputs."""
        own, pushes = np.append(1, -kernels[:, 0]), kernels[:, 1 : 1 + self._inputs].T
        with np.errstate(over="ignore", invalid="ignore"):  # a drawn model may well be unstable
            echo = lfilter([1.0], own, np.ones(steps.max() + 1))
            before = sliding_window_view(np.append(np.zeros(MEMORY), echo), MEMORY)[steps, ::-1]
            response = np.vecdot(before, pushes)
        return np.asarray(np.nan_to_num(response, nan=HUGE).clip(-HUGE, HUGE))


def _changes(signals: Array) -> Array:
    """Return how each row differs from the one before. A change within a gap is spread over it."""
    bridged = bridge_gaps(signals, len(signals))
    return np.nan_to_num(np.diff(bridged, axis=0, prepend=bridged[:1]))


def _near_gaps(signals: Array) -> NDArray[np.bool_]:
    """Mark each row of a long gap, and the `RECOVERY` rows after it."""
    gaps = np.isnan(bridge_gaps(signals, SHORT_GAP)).any(axis=1)
    return maximum_filter1d(gaps, size=RECOVERY + 1, origin=RECOVERY // 2, mode="constant")
