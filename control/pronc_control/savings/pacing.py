"""How long a plant's turns must be.

The washout outlasts the plant's memory of the turn before. The measured part is three times as
long; or, where that would take hours and the plant follows the day, it is whole days, so that a
load that was only moved to another hour is still counted. Where the washout takes a day and the
plant has days off, it is whole weeks: a turn that followed a weekend could match no other.
"""

import math
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.clock import DAY
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_control.trial import Schedule

HOUR = 3600.0
WEEK = 7 * DAY
CYCLES = (0.0, DAY, WEEK)
DAY_OFF_HOURS = 36
"""A schedule that stands still for this long has a day off, with the nights on either side."""
WORKING_DAYS = 4
HAND_OVER_STEPS = 10
"""Until a bumpless transfer has faded."""
UNKNOWN_MEMORY_STEPS = 100
UNSETTLED = 0.15
"""A response has settled once it stays this close to its last value, as a share of its peak."""
MEASURED_WASHOUTS = 3
LEAST_DAILY = 2 * HOUR
"""Shorter turns than this sample every hour of the day on both sides soon enough."""
LONGEST_BLOCK = 366 * DAY
SHARES = (0.01, 0.5)


class Request(NamedTuple):
    """What an operator asked for. None is "the default"."""

    block: float | None = None
    washout: float | None = None
    baseline_share: float | None = None


class Habits(NamedTuple):
    """What is known of a plant when its trial starts."""

    pace: float | None
    """Seconds from step to step."""
    response: Array | None = None
    """The learner's `step_response()`."""
    cycle: float = DAY
    """One of `CYCLES`: the time after which its load repeats, or 0 if it does not."""


def schedule(config: Config, request: Request, habits: Habits) -> Schedule:
    """Fill in what was not asked for. Raises `InvalidInputError`."""
    _check(request)
    block, washout, share = request
    if habits.pace is None:
        if block is None:
            raise InvalidInputError(
                "block: needed, as the session has no period, and too few steps to show its pace"
            )
        washout = block / (1 + MEASURED_WASHOUTS) if washout is None else washout
    else:
        needed = _washout(config, habits.pace, habits.response)
        if washout is None:
            washout = needed if block is None else min(needed, block / 2)
        if block is None:
            block = washout + _measured(max(needed, washout), habits.cycle)
    if block - washout < 2 * (config.period or 0) or block <= washout:
        raise InvalidInputError(
            f"block: {block:g} s leaves fewer than two steps after a washout of {washout:g} s"
        )
    return Schedule(float(block), float(washout), round(1 / (share or SHARES[1])), config.seed)


def cycle(hourly: Array, outputs: int) -> float:
    """Return the one of `CYCLES` that the last week shows.

    `hourly` has a row for each hour, with NaN for what is unknown. Its last columns are the
    outputs' setpoints and the two ends of their ranges.
    """
    if _has_days_off(hourly[:, -3 * outputs :], recorded=np.isfinite(hourly).sum(axis=1) > 0):
        return WEEK
    return DAY if _follows_the_day(hourly) else 0.0


def _has_days_off(targets: Array, recorded: Mask) -> bool:
    """Whether a target that changes on most days stands still through another."""
    # The week is a ring, as it may begin in the middle of a weekend.
    same = np.isclose(targets, np.roll(targets, 1, axis=0), equal_nan=True)
    known = recorded & np.roll(recorded, 1)
    for still, changed in zip(same.T & known, ~same.T & known, strict=True):
        rests = np.all([np.roll(still, hour) for hour in range(DAY_OFF_HOURS)], axis=0).any()
        if rests and len(set(np.flatnonzero(changed) // 24)) >= WORKING_DAYS:
            return True
    return False


def _follows_the_day(hourly: Array) -> bool:
    """Whether any signal is more like itself a day ago than half or a quarter of a day ago.

    Too short a record gives True, which errs towards longer turns.
    """
    changes = [hourly[hours:] - hourly[:-hours] for hours in (24, 12, 6)]
    known = np.isfinite(changes[0]).sum(axis=0) >= 24
    day, half, quarter = (
        np.nansum(change[:, known] ** 2, axis=0)
        / np.maximum(np.isfinite(change[:, known]).sum(axis=0), 1)
        for change in changes
    )
    return not known.any() or bool((day < 0.75 * np.maximum(half, quarter)).any())


def _check(request: Request) -> None:
    block, washout, share = request
    if block is not None and not 1e-3 <= block <= LONGEST_BLOCK:
        raise InvalidInputError(f"block: must be from a millisecond to a year, not {block:g} s")
    if washout is not None and not 0 <= washout <= LONGEST_BLOCK:
        raise InvalidInputError(f"washout: must be from 0 to a year, not {washout:g} s")
    if share is not None and not SHARES[0] <= share <= SHARES[1]:
        raise InvalidInputError(
            f"baseline_share: must be from {SHARES[0]} to {SHARES[1]}, not {share:g}"
        )


def _washout(config: Config, pace: float, response: Array | None) -> float:
    """A plant that stores heat or charge never quite forgets, so a day has to do."""
    memory = UNKNOWN_MEMORY_STEPS if response is None else _memory(config, response)
    seconds = (HAND_OVER_STEPS + memory) * pace
    if seconds > DAY / 2:
        return max(DAY, HAND_OVER_STEPS * pace)
    unit = next(unit for unit in (HOUR, 60, 1, 1e-3, seconds) if seconds >= unit)
    return math.ceil(seconds / unit) * unit


def _memory(config: Config, response: Array) -> int:
    """Return in how many steps the slowest output settles, after a step of each input's span."""
    if not np.isfinite(response).all():
        return 2 * len(response)
    swings = response * [signal.span for signal in config.inputs]
    to_go = abs(swings - swings[-1]).max(axis=2)
    moving = (to_go > UNSETTLED * abs(swings).max(axis=(0, 2))).any(axis=1)
    steps = int(np.flatnonzero(moving).max(initial=0)) + 1
    # One that is still on its way past the middle of the record has not shown where it ends.
    return 2 * (len(response) if 2 * steps > len(response) else steps)


def _measured(washout: float, cycle: float) -> float:
    if cycle == WEEK and washout >= DAY:
        return math.ceil(washout / WEEK) * WEEK
    seconds, days = MEASURED_WASHOUTS * washout, math.ceil(washout / DAY) * DAY
    return days if seconds >= (LEAST_DAILY if cycle else days) else seconds
