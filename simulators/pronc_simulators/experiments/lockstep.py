"""Many runs of PRONC's printed algorithms on one LDS, a step of all of them at a time.

Section 5 repeats only the learner's randomness, so its runs share every disturbance. Within a
mini-batch a learner is a fixed linear filter, and all the filters are applied as one array. Each
probe, update and random draw is still the learner's own, so the costs are those of `run_bare`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.learner import Sample
from pronc_control.papers.batches import RandomBatches
from pronc_control.papers.learner import PaperLearner
from pronc_control.papers.nature import side_by_side
from pronc_simulators.lds import BLOCK, LDS, LIMIT


class _Copies:
    """Copies of one plant from its start, with a row for each."""

    def __init__(self, plant: LDS, count: int) -> None:
        self.plant = plant
        self.t = 0
        self.costs = np.empty((plant.steps, count))
        states, inputs = plant.B.shape
        self._rows = np.zeros((count, states + len(plant.C) + inputs + 1))
        """x, y, u and 1."""
        self._rows[:, -1] = 1.0
        self._state, self._priced = self._rows[:, : -inputs - 1], self._rows[:, states:-1]
        self.y, self.u = self._state[:, states:], self._priced[:, -inputs:]

    def take(self, actions: Array) -> None:
        np.minimum(np.maximum(actions, -LIMIT), LIMIT, out=self.u)
        self.costs[self.t] = (self._priced * self._priced).dot(self.plant.weights.diagonal[self.t])
        block, row = divmod(self.t, BLOCK)
        if row == 0:
            self._block = self.plant.transitions(block)
        self._state[...] = self._rows.dot(self._block[row].T)
        self.t += 1


def run_in_lockstep(plant: LDS, learners: Sequence[PaperLearner]) -> Array:
    """Return a row of costs for each learner. They must share their H, m and T0."""
    copies = _Copies(plant, len(learners))
    _probe(copies, learners)
    if copies.t < plant.steps:
        _control(copies, learners)
    return copies.costs.T


def _probe(copies: _Copies, learners: Sequence[PaperLearner]) -> None:
    """Step the learners one by one, until they have their models."""
    setpoint, context = np.zeros(copies.y.shape[1]), np.zeros(0)
    while copies.t < copies.plant.steps:
        for learner, y, u in zip(learners, copies.y.copy(), copies.u.copy(), strict=True):
            sample = Sample(y, setpoint, context, u, math.nan)
            if copies.t == 0:
                sample.driver, sample.skipped = "other", 1
            learner.observe(sample)
        if learners[0].response is not None:
            return
        copies.take(np.array([learner.perturbed for learner in learners]))


def _control(copies: _Copies, learners: Sequence[PaperLearner]) -> None:
    markov = np.array([_markov(learner) for learner in learners])
    policies = np.array([learner.policy + learner.perturbation for learner in learners])
    actions = np.array([learner.nature.actions.flat for learner in learners])
    recent = np.array([learner.nature.recent for learner in learners])
    ending: dict[int, list[int]] = defaultdict(list)
    for run, learner in enumerate(learners):
        ending[copies.t + _batch_length(learner)].append(run)
    while copies.t < copies.plant.steps:
        copies.take(np.einsum("ruf,rf->ru", policies, recent))
        _push(actions, copies.u)
        _push(recent, copies.y - np.einsum("ryf,rf->ry", markov, actions))
        for run in ending.pop(copies.t, ()):
            learner = learners[run]
            learner.end_batch(_batches(learner).outcome(copies.costs.item(copies.t - 1, run), 0.0))
            policies[run] = learner.policy + learner.perturbation
            ending[copies.t + _batch_length(learner)].append(run)


def _push(histories: Array, newest: Array) -> None:
    width = newest.shape[1]
    histories[:, width:] = histories[:, :-width]
    histories[:, :width] = newest


def _markov(learner: PaperLearner) -> Array:
    assert learner.response is not None, "learners in lockstep finish probing together"
    return side_by_side(learner.response.y[1:])


def _batches(learner: PaperLearner) -> RandomBatches:
    assert isinstance(learner.batches, RandomBatches), "only the theory's tuning runs in lockstep"
    return learner.batches


def _batch_length(learner: PaperLearner) -> int:
    """Draw the next mini-batch's bits ahead of its steps: they do not depend on the plant."""
    ends, rng, steps = _batches(learner).ends, learner.rng, 1
    while not ends(rng):
        steps += 1
    return steps
