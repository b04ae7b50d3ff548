"""How an input was moved, which decides what a log can show of its effect."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.identification.record import is_constant

BUSY = 0.6
"""An input that moves in more than this share of the rows is not being stepped."""
SURE = 4.0
"""Standard deviations."""
ERRATIC = 1.5
"""The mean square of an input's moves, over its variance. White noise has 2."""
FEW_CHANGES = 20


def is_busy(u: Array) -> bool:
    """Whether it moves in most of the rows in which it is off its limits, or hops between them."""
    if is_constant(u):
        return False
    moves = np.diff(u)
    free = (u[1:] > np.nanmin(u)) & (u[1:] < np.nanmax(u))
    return bool(np.mean(abs(moves[free] if free.sum() > 10 else moves) > 0) > BUSY)


def is_erratic(u: Array) -> bool:
    """Whether each value says little of the next, as in a random test signal."""
    return not is_constant(u) and bool(np.nanmean(np.diff(u) ** 2) > ERRATIC * np.nanvar(u))


def usual_hold(signal: Array) -> float:
    """Return for how many rows it stays on one side of its mean, as seen from a random row."""
    above = signal[np.isfinite(signal)] > np.nanmean(signal)
    runs = np.diff(np.flatnonzero(np.diff(above)), prepend=-1, append=len(above) - 1)
    return float(runs @ runs / runs.sum())


def steps_in(u: Array) -> list[int]:
    """Return the rows at which it leaves one fifth of its range for another, noise aside."""
    if is_constant(u):
        return []
    rows = np.flatnonzero(np.isfinite(u))
    levels = np.round(4 * (u[rows] - u[rows].min()) / np.ptp(u[rows]))
    changes = rows[1:][np.diff(levels) != 0]
    # An actuator that takes a little while to travel has still made one step.
    apart = np.diff(changes, prepend=-len(u)) > max(len(u) / 200, 1)
    return list(map(int, changes[apart] if len(changes) < FEW_CHANGES else changes))


def kicks(u: Array, y: Array) -> bool:
    """Whether the output answers each step of the input within the same row.

    Under feedback the two also move together. But then the output was on its way before the
    input moved, or turns back after it, or has only changed in its last digit.
    """
    moves = np.diff(u, prepend=np.nan)
    at = np.flatnonzero(abs(moves) > 0)
    if len(at) < 3 or is_busy(u):
        return False
    hold = max(int(np.median(np.diff(at))) - 1, 1)
    at = at[(at > 1) & (at + hold < len(u))]
    answers = np.column_stack([y[at + k] - y[at - 1] for k in (-2, 0, 1, hold)])
    whole = np.isfinite(answers).all(axis=1)
    sizes, answers = moves[at][whole], answers[whole]
    if len(sizes) < 3:
        return False
    before, now, soon, later = sizes @ answers / (sizes @ sizes)
    scatter = np.std(answers[:, 1] - now * sizes, ddof=1) / np.linalg.norm(sizes)
    if abs(now) <= SURE * scatter:
        return False
    on_its_way, turns_back = before / now < -0.3, later / now < 0.7
    mostly_in_the_next_row = soon / now > 2.2
    if on_its_way or turns_back or mostly_in_the_next_row:
        return False
    changes = abs(np.diff(y))
    last_digit = np.median(abs(answers[:, 1])) < 1.5 * changes[changes > 0].min()
    return not (last_digit and len(np.unique(u[np.isfinite(u)])) > 2)
