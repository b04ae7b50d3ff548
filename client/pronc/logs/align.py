"""Signals that were logged at their own times, put on one even clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pronc.logs.files import read_series
from pronc.logs.series import Series
from pronc.logs.table import MAX_ROWS
from pronc.spelling import Spelling
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

GAP = 3.5
"""A silence this many times a signal's usual longest is a gap, and nothing is made up for it."""
MEETS = 0.01
"""A row within this share of a step from a reading takes that reading."""


@dataclass(frozen=True)
class Trace:
    """One signal, with a value for each row of its log and NaN in the gaps."""

    name: str
    unit: str
    values: Array


@dataclass(frozen=True)
class Log:
    period: float
    own_period: float
    """The usual time between the first measured signal's readings."""
    traces: dict[str, Trace]
    """By the name that each was asked for."""
    notes: list[str]
    """What was left out or repaired."""

    def stack(self, names: Sequence[str]) -> Array:
        """Return one column for each name; all NaN for an optional signal that was not there."""
        gap = np.full(len(next(iter(self.traces.values())).values), np.nan)
        columns = [self.traces[name].values if name in self.traces else gap for name in names]
        return np.reshape(columns, (len(names), len(gap))).T


def read_logs(
    paths: Sequence[Path],
    *,
    measured: Sequence[str],
    held: Sequence[str],
    optional: Sequence[str] = (),
    period: float | None = None,
    spelling: Spelling | None = None,
) -> Log:
    """Read and align the named signals. Raises `InvalidInputError`.

    A `measured` signal is interpolated to each row's time. A `held` one, such as an actuator,
    keeps its value until its next reading, and each row has its mean from that row to the next.
    `optional` signals are held too. The period defaults to the first measured signal's.
    """
    if period is not None and not 0 < period < math.inf:
        raise InvalidInputError(f"period: must be above 0 seconds, not {period:g}")
    required = [*measured, *held]
    if repeated := [name for name in required if required.count(name) > 1]:
        raise InvalidInputError(f"{repeated[0]!r} is named twice: a signal has one role")
    notes: list[str] = []
    series = read_series(paths, required, optional, spelling or Spelling(), period, notes)
    if lone := [series[name] for name in measured if len(series[name].time) < 2]:
        raise InvalidInputError(f"{lone[0].where}: {lone[0].name!r} has too few rows: only one")
    own_period = _usual_step(series[measured[0]].time)
    period = period or own_period
    grid = _grid([series[name] for name in measured], [series[name] for name in held], period)
    traces = {}
    for name, signal in series.items():
        values = _interpolate(signal, grid) if name in measured else _hold(signal, grid, period)
        if name in required and np.isnan(values).all():
            raise InvalidInputError(_no_overlap([series[name] for name in required]))
        traces[name] = Trace(signal.name, signal.unit, values)
    return Log(period, own_period, traces, notes)


def _usual_step(time: Array) -> float:
    """The mean of the steps near the median, so that neither jitter nor gaps move it."""
    steps = np.diff(time)
    median = np.quantile(steps, 0.5, method="lower")
    step = float(steps[abs(steps - median) <= median / 2].mean())
    return float(round(step) if step >= 100 else f"{step:.3g}")


def _grid(measured: list[Series], held: list[Series], period: float) -> Array:
    first = measured[0]
    start = max(signal.time[0] for signal in (*measured, *held))
    end = min(signal.time[-1] for signal in measured)
    if end < start:
        raise InvalidInputError(_no_overlap([*measured, *held]))
    start = first.time[np.searchsorted(first.time, start)]  # so that its readings are used as is
    rows = max(int((end - start) / period + MEETS), 0) + 1
    if rows > MAX_ROWS:
        raise InvalidInputError(
            f"{first.where}: {end - start:.6g} s at a period of {period:g} s make more than "
            f"{MAX_ROWS:,} rows. Look for a stray time, or use a longer period (--period)"
        )
    return np.asarray(start + period * np.arange(rows))


def _no_overlap(series: list[Series]) -> str:
    origin = min(signal.time[0] for signal in series)
    spans = (f"{s.name!r} {s.time[0] - origin:.6g} to {s.time[-1] - origin:.6g} s" for s in series)
    return f"the signals have no time in common. From the earliest reading: {', '.join(spans)}"


def longest_silence(time: Array) -> float:
    return GAP * float(np.quantile(np.diff(time), 0.9, method="lower"))


def _interpolate(signal: Series, grid: Array) -> Array:
    if _reported_on_change(signal):
        early = MEETS * np.median(np.diff(signal.time))
        return signal.value[np.searchsorted(signal.time, grid + early, side="right") - 1]
    after = np.searchsorted(signal.time, grid).clip(1, len(signal.time) - 1)
    span = signal.time[after] - signal.time[after - 1]
    share = (grid - signal.time[after - 1]) / span
    longest = longest_silence(signal.time)
    nearest = np.where(share < 0.5, after - 1, after)
    meets = abs(grid - signal.time[nearest]) < MEETS * longest / GAP
    between = signal.value[after - 1] + share * (signal.value[after] - signal.value[after - 1])
    return np.where(meets, signal.value[nearest], np.where(span > longest, np.nan, between))


def _hold(signal: Series, grid: Array, period: float) -> Array:
    """Return each row's mean, over the part of it that is known, if that is above a quarter."""
    time = np.append(signal.time, max(signal.time[-1], grid[-1]) + period) - grid[0]
    lasts = np.diff(time)
    if not (_logged_on_change(signal, period) or _reported_on_change(signal)):
        longest = longest_silence(signal.time)
        lasts = np.where(lasts > longest, longest / GAP, lasts)
    lasts = np.where(np.isnan(signal.value), 0.0, lasts)
    origin = np.nanmedian(signal.value)  # keeps a constant exactly constant through the sums
    knots = np.column_stack([time[:-1], time[:-1] + lasts]).ravel()
    edges = period * np.arange(len(grid) + 1)

    def per_row(amounts: Array) -> Array:
        totals = np.repeat(np.concatenate([[0.0], np.cumsum(amounts)]), 2)[1:-1]
        return np.asarray(np.diff(np.interp(edges, knots, totals)))

    known, area = per_row(lasts), per_row(lasts * np.nan_to_num(signal.value - origin))
    mean = origin + area / np.where(known > period / 4, known, np.nan)
    return np.asarray(mean.clip(np.nanmin(signal.value), np.nanmax(signal.value)))


def _logged_on_change(signal: Series, period: float) -> bool:
    """Such a log is silent for as long as the value stands: sparse or uneven, with no repeats."""
    steps = np.diff(signal.time)
    if len(steps) < 10:
        return True
    uneven = steps[steps > 1.5 * np.median(steps)].sum() > steps.sum() / 2
    sparse = np.median(steps) > GAP * period
    return bool((sparse or uneven) and (np.diff(signal.value) == 0).mean() < 0.05)


def _reported_on_change(signal: Series) -> bool:
    """A sensor that reports each change of its last digit is silent while it stays within one."""
    steps, moves = np.diff(signal.time), abs(np.diff(signal.value))
    moves = moves[np.isfinite(moves)]
    if len(moves) < 10 or (moves == 0).mean() > 0.05:
        return False
    silences = steps[steps > 1.5 * np.quantile(steps, 0.25)]
    uneven = len(silences) > 2 and silences.sum() > steps.sum() / 5
    return bool(uneven and np.median(moves) < 2.5 * moves[moves > 0].min())
