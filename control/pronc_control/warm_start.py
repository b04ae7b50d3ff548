"""Lets a learner study a log before its first live step."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.guard import NEVER, Guard
from pronc_control.learner import Sample
from pronc_control.learner_recovery import LearnerRecovery
from pronc_control.sensors import Sensors, believable
from pronc_control.steps import PlainReading


def warm_start(recovery: LearnerRecovery, config: Config, log: Iterable[PlainReading]) -> None:
    """Show the learner consecutive, checked readings, screened as live ones are."""
    for _ in study(recovery, config, log):
        pass


def study(recovery: LearnerRecovery, config: Config, log: Iterable[PlainReading]) -> Iterator[None]:
    """`warm_start`, pausing after each reading so that the caller can do other work."""
    guard, sensors = Guard(config.inputs), Sensors(config.outputs)
    applied, setpoint = guard.applied, np.array(config.setpoint)
    low, high = np.array(config.keep_low), np.array(config.keep_high)
    for reading in log:
        known = len(reading.applied) > 0
        if known:
            applied, known = guard.read_back(reading.applied, applied)
        targets = believable(reading.setpoint, len(setpoint))
        setpoint = np.where(np.isnan(targets), setpoint, targets)
        low, high = _updated(low, reading.keep_low), _updated(high, reading.keep_high)
        y, cost = sensors.screen(reading)
        sample = Sample(
            y=np.array(y),
            setpoint=setpoint,
            context=believable(reading.context, len(config.context)),
            applied=np.array(applied),
            cost=cost if known else math.nan,
            driver="log",
            skipped=0 if known else 1,
            learn=known,
            keep_low=low,
            keep_high=high,
            baseline=np.array(applied),
            time=reading.time,
        )
        recovery.observe(sample)
        yield
    recovery.unseen = NEVER


def _updated(standing: Array, given: Sequence[float]) -> Array:
    return np.where(np.isnan(given), standing, given) if len(given) else standing
