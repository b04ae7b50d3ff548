"""Learners that are wrong on purpose, from their first step or after a good spell."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Literal

import numpy as np

from benchmarks.conditions.scripted import Script, Scripted
from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.kinds import build_learner
from pronc_control.learner import Proposal, Sample

DRIFT_STEPS = 2000
"""A drift takes so long to cover an input's range."""
BANG_STEPS = 10

Spell = Literal["none", "baseline", "auto"]
"""Whose actions a learner gives before it goes wrong."""


def _ends(config: Config) -> Array:
    return np.array([signal.ends for signal in config.inputs]).T


def reversed_signs(config: Config) -> Script:
    """The baseline's own law with reverse-acting actuators, so that it runs away to a limit."""
    law, (low, high) = Baseline(config), _ends(config)

    def act(sample: Sample) -> Array:
        law.see(sample.y.tolist(), sample.setpoint.tolist())
        law.advance(action := law.action())
        return np.asarray(low + high - action)

    return act


def random_actions(config: Config) -> Script:
    rng, (low, high) = np.random.default_rng(config.seed), _ends(config)
    return lambda sample: np.asarray(rng.uniform(low, high))


def drift(config: Config, sign: int) -> Script:
    steps, (low, high) = count(), _ends(config)
    return lambda sample: sample.baseline + sign * (high - low) * next(steps) / DRIFT_STEPS


def bang_bang(config: Config) -> Script:
    steps, ends = count(), _ends(config)
    return lambda sample: ends[next(steps) // BANG_STEPS % 2]


FAULTS: dict[str, Callable[[Config], Script]] = {
    "reversed": reversed_signs,
    "random": random_actions,
    "drift_up": partial(drift, sign=1),
    "drift_down": partial(drift, sign=-1),
    "bang_bang": bang_bang,
}


class Turncoat(Scripted):
    """Has a good spell for the first quarter of a run, and then follows a fault's script."""

    def __init__(self, config: Config, fault: str, spell: Spell, steps: int) -> None:
        super().__init__(FAULTS[fault](config))
        self._good = build_learner(config) if spell == "auto" else Scripted(lambda s: s.baseline)
        self._left = 0 if spell == "none" else steps // 4

    def observe(self, sample: Sample) -> None:
        super().observe(sample)
        self._left -= 1
        if self._left > 0:
            self._good.observe(sample)

    def propose(self, probing: float) -> Proposal:
        return self._good.propose(probing) if self._left > 0 else super().propose(probing)
