"""Boils a history down to a few sums for each turn, a page of steps at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.clock import DAY
from pronc_control.config import Config
from pronc_control.sensors import LARGEST
from pronc_control.trial import Schedule

SATURDAY = 2
"""The first since 1970, in days."""


class Steps(NamedTuple):
    """Consecutive steps, a row each. A row's `u` was applied from it on, at its `cost`."""

    time: Array
    cost: Array
    u: Array
    y: Array
    setpoint: Array
    keep_low: Array
    keep_high: Array
    context: Array
    learners_turn: Mask
    baselines_turn: Mask
    halted: Mask
    """The mode was off, manual or shadow."""
    alone: Mask
    """The client acted without the server."""
    safe: Mask
    """The safe values were applied."""
    learner_acted: Mask
    overridden: Mask
    delegated: Mask
    """Something else drove in place of the action of the row before: unasked, or by arrangement."""
    alarm: Mask

    def take(self, rows: Mask | list[int]) -> "Steps":
        return Steps._make(column[rows] for column in self)


class Sums(NamedTuple):
    """Of one turn; or, with one more axis in front, of several."""

    steps: Array
    halted: Array
    alone: Array
    safe: Array
    usurped: Array
    """Steps at which it was not this turn's side that drove."""
    alarms: Array
    washout_cost: Array
    """It and the next three have a sum and a count, as some values may be missing."""
    circumstances: Array
    """Over the measured steps, then over the washout. All that follow are over the measured."""
    cost: Array
    y: Array
    measured: Array
    any_outside: Array
    ranged: Array
    outside: Array
    excess: Array
    starts: Array
    travel: Array


class Key(NamedTuple):
    """Names a turn."""

    trial_start: float
    number: int
    end: float


def stack(turns: Sequence[Sums]) -> Sums:
    return Sums(*map(np.array, zip(*turns, strict=True)))


def mean(pairs: Array) -> Array:
    """Divide sums by their counts, which lie along the last axis. NaN is "none was known"."""
    with np.errstate(invalid="ignore"):
        return pairs[..., 0] / pairs[..., 1]


class Tally:
    """Takes steps in their order, each once."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.turns: dict[Key, Sums] = {}
        self._last: Steps | None = None
        self._off = np.array([signal.off for signal in config.inputs])
        self._slack = np.array([signal.slack for signal in config.inputs])

    @property
    def covariates(self) -> list[str]:
        """The names of the columns of `circumstances`."""
        outputs = [signal.name for signal in self.config.outputs]
        return 2 * [
            *(signal.name for signal in self.config.context),
            *(f"the setpoint of {name}" for name in outputs),
            *(f"the range of {name}" for name in outputs * 2),
            *("the time of day", "the time of day", "weekends", "drift"),
        ]

    def add(self, steps: Steps, schedule: Schedule) -> None:
        """Take the next steps from within one trial."""
        assert schedule.start is not None
        pairs = zip(self._last or steps.take([0]), steps, strict=True)
        previous = Steps._make(np.concatenate([last, column[:-1]]) for last, column in pairs)
        self._last = steps.take([-1])
        # A clock that was set back can put steps from before the trial among its own.
        own = steps.learners_turn | steps.baselines_turn | steps.halted
        steps, previous = steps.take(own), previous.take(own)
        numbers = np.floor((steps.time - schedule.start) / schedule.block)
        measured = steps.time >= schedule.start + numbers * schedule.block + schedule.washout
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        terms = self._terms(steps, previous, measured)
        sums = [np.add.reduceat(term, firsts, dtype=float) for term in terms]
        for number, *parts in zip(numbers[firsts], *sums, strict=True):
            key = Key(schedule.start, int(number), schedule.begins(int(number) + 1))
            known = self.turns.get(key)
            self.turns[key] = Sums(*(map(np.add, known, parts) if known else parts))

    def forget(self, before: float) -> None:
        """Drop the turns that ended before a time."""
        self.turns = {key: sums for key, sums in self.turns.items() if key.end >= before}

    def _terms(self, steps: Steps, previous: Steps, measured: Mask) -> Sums:
        """Return what each step adds to the sums of its turn."""
        counted = measured[:, None]
        y = _sane(steps.y)
        excess = np.fmax(0, np.fmax(steps.keep_low - y, y - steps.keep_high)) * counted
        ranged = (np.isfinite(steps.keep_low) | np.isfinite(steps.keep_high)) & counted
        running, ran = (abs(s.u - self._off) > self._slack for s in (steps, previous))
        # In the baseline's turn, the plant's own controller is the baseline.
        delegated = steps.delegated & steps.learners_turn & previous.learners_turn
        usurped = steps.overridden | delegated | (steps.baselines_turn & steps.learner_acted)
        angle = 2 * np.pi * steps.time / DAY
        weekend = (steps.time // DAY - SATURDAY) % 7 < 2
        calendar = [np.cos(angle), np.sin(angle), weekend, steps.time / DAY]
        given = np.column_stack(
            [steps.context, steps.setpoint, steps.keep_low, steps.keep_high, *calendar]
        )
        ones = np.ones(len(measured))
        return Sums(
            steps=ones,
            halted=ones * steps.halted,
            alone=ones * steps.alone,
            safe=ones * steps.safe,
            usurped=ones * usurped,
            alarms=ones * (steps.alarm & ~previous.alarm),
            washout_cost=with_count(steps.cost, ~measured),
            measured=ones * measured,
            cost=with_count(steps.cost, measured),
            circumstances=np.hstack([with_count(given, counted), with_count(given, ~counted)]),
            y=with_count(y, counted),
            any_outside=ones * (excess > 0).any(axis=1),
            ranged=ranged.astype(float),
            outside=np.sign(excess),
            excess=excess,
            starts=(running & ~ran & counted).astype(float),
            travel=np.nan_to_num(abs(_sane(steps.u) - _sane(previous.u))) * counted,
        )


def _sane(values: Array) -> Array:
    return np.where(abs(values) < LARGEST, values, np.nan)


def with_count(values: Array, counted: Mask | bool = True) -> Array:
    """Pair each value with a 1, or give two zeros where it is missing or not counted."""
    known = (abs(values) < LARGEST) & counted
    return np.stack([np.where(known, values, 0), known], axis=-1)
