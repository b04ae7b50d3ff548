"""The horizon, condensed: errors and inputs at the end of each block, linear in what is chosen.

Moves are v = K x + w, where K is the regulator's feedback and w is constant over blocks of steps
that lengthen further ahead. With the feedback inside it, the prediction of even an unstable plant
is well conditioned. w is scaled and shifted so that a plan costs |w|^2 / 2 more than the best.
"""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto.algebra import cholesky, general_inverse
from pronc_control.auto.plan.problem import Problem
from pronc_control.auto.plan.regulator import Regulator, powers

CHOICES, BLOCKS = 64, (10, 24)
"""A plan has about this many numbers to choose, within a least and a most number of blocks."""
TAIL = (1.4, 2, 3)
"""In horizons: the ends of the blocks that stand in for the days after it."""
GROWTH = 3
"""The end of a block moves out as this power of its number."""


@lru_cache
def block_ends(horizon: int, inputs: int) -> NDArray[np.intp]:
    """Return the last step of each block. They start with one step, and lengthen."""
    count = int(np.clip(CHOICES // inputs, *BLOCKS))
    index = np.arange(count)
    return np.asarray(
        index + np.floor((horizon - count) * (index / (count - 1)) ** GROWTH).astype(int)
    )


class Prediction:
    """A row of its trajectories is for one block: (errors after it, inputs in it) - centre."""

    def __init__(self, regulator: Regulator, problem: Problem, horizon: int) -> None:
        inputs, self._regulator = regulator.move.shape[1], regulator
        tail = horizon * np.array(TAIL if problem.tail else ())
        self.horizon = horizon
        self.ends = ends = np.append(block_ends(horizon, inputs), tail).astype(np.intp)
        self.starts = starts = np.append(0, ends[:-1] + 1)
        steps = np.arange(ends[-1] + 1)
        weights = ((steps >= starts[:, None]) & (steps <= ends[:, None])) * problem.discount**steps
        self.weights = weights.sum(axis=1)
        """How many steps each block counts for."""
        self._means = weights / self.weights[:, None]

        # What the context's level and the constant ask for is known ahead, so it goes into w.
        feedback = regulator.gain.copy()
        feedback[:, regulator.context.start :] = 0.0
        push = regulator.step @ regulator.move
        seen = np.eye(len(push))[regulator.steered]
        self._responses = powers(seen, regulator.step + push @ feedback, len(steps) + 1)
        held = np.concatenate([[0 * seen @ push], (self._responses @ push).cumsum(axis=0)])
        since = (ends[:, None] + 1 - starts).clip(min=0), (ends[:, None] - ends).clip(min=0)
        by_block = (held[since[0]] - held[since[1]]).swapaxes(1, 2)
        self._by_block = by_block.reshape(len(ends) * len(seen), -1)

        root = general_inverse(cholesky(2 * regulator.stiffness / problem.stake))
        scaled = by_block @ root / np.sqrt(self.weights)[:, None]
        self.by_choice = scaled.reshape(len(ends), len(seen), -1)
        standing = by_block.sum(axis=2) @ (regulator.gain - feedback)
        self._by_state = self._responses[ends + 1] + standing
        self._by_change: dict[int, Array] = {}

    def best(self, state: Array, changes: Array | None) -> Array:
        """Return the trajectory with no limits. Row k of `changes` is d after step k."""
        trajectory: Array = self._by_state @ state
        if changes is not None:
            for signal in np.flatnonzero(changes.any(axis=0)).tolist():
                effect = self._effect_of(signal) @ changes[:, signal]
                trajectory += effect.reshape(trajectory.shape)
        return trajectory

    def expect(self, changes: Array | None) -> None:
        """Work out now what the first plan for such changes would have to."""
        self.best(np.zeros(self._by_state.shape[-1]), changes)

    def deviation(self, noise: Array) -> Array:
        """Return the standard deviation of each output at each step, under the feedback alone."""
        shocks = self._responses[: self.horizon, : len(noise)] @ (self._regulator.shock * noise)
        return np.asarray(np.sqrt((shocks**2).sum(axis=2).cumsum(axis=0)))

    @cached_property
    def _preview(self) -> Array:
        return self._regulator.preview(self.horizon + 1)

    def _effect_of(self, signal: int) -> Array:
        """Return what one signal's changes do to the trajectory. Most signals never have any."""
        if signal not in self._by_change:
            regulator, steps = self._regulator, np.arange(self.horizon + 1)
            known, early = regulator.known[:, signal], steps - np.arange(self.ends[-1] + 1)[:, None]
            settled = regulator.gain[:, regulator.context] @ known[regulator.context]
            moves = np.where(
                early[..., None] < 0, settled, self._preview[early.clip(min=0), :, signal]
            )
            means = np.tensordot(self._means, moves, 1)
            since = self.ends[:, None] - steps
            direct = (self._responses @ known)[since.clip(min=0)] * (since >= 0)[..., None]
            effect = direct.transpose(0, 2, 1).reshape(-1, len(steps))
            effect += self._by_block @ means.transpose(0, 2, 1).reshape(-1, len(steps))
            self._by_change[signal] = effect
        return self._by_change[signal]
