"""Keeps a learner's numerical failures away from the plant."""

import math
from collections.abc import Callable

import numpy as np

from pronc_control.guard import NEVER
from pronc_control.learner import Learner, Sample
from pronc_control.state import State, Stateful, stored

CHECKPOINT_STEPS = 256
REST_STEPS = 5
MOST_RELAPSES = 20

# Raising at the first overflow keeps an infinity from reaching a checkpoint unnoticed.
_strictly = np.errstate(over="raise", divide="raise", invalid="raise")


class LearnerRecovery(Stateful):
    """After a failure the learner returns to its last good state, and rests for a few steps."""

    STATE = stored(
        "learner", "good", "age", "resting", "relapses", "unseen", "failures", "failure", "unsolved"
    )

    def __init__(self, build: Callable[[], Learner]) -> None:
        self._build = build
        self.learner = build()
        self.good: State | None = None
        self.age = 0
        """Samples since the learner was in the good state."""
        self.resting = 0
        self.relapses = 0
        self.unseen = NEVER
        """Steps that the learner has missed since its last sample."""
        self.failures = 0
        self.failure = ""
        self.unsolved = 0
        """How often the learner's solver has found no plan."""
        self.behind = True
        """Whether `catch_up` may have anything to do."""

    @_strictly
    def observe(self, sample: Sample) -> None:
        self._catch_up()
        self.behind = True
        sample.skipped = min(sample.skipped + self.unseen, NEVER)
        self.unseen = 0
        self.age += 1
        self.resting = max(self.resting - 1, 0)
        try:
            self.learner.observe(sample)
        except Exception as error:
            self._recover(error)

    @_strictly
    def propose(self, probing: float) -> tuple[list[float], str] | None:
        """Return the learner's action and deferral, or None while it recovers."""
        if self.resting:
            return None
        try:
            proposal = self.learner.propose(probing)
            u: list[float] = proposal.u.tolist()
            if not all(map(math.isfinite, u)):
                raise FloatingPointError("the proposal is not finite")
        except Exception as error:
            self._recover(error)
            return None
        self.unsolved += proposal.unsolved
        return u, proposal.deferral

    @_strictly
    def catch_up(self) -> None:
        """Between steps, do what would otherwise hold up the next one."""
        self._catch_up()

    def revert(self, state: State | None) -> None:
        """Put the learner back in an earlier state, or in its first."""
        self.learner = self._build()
        if state is not None:
            self.learner.restore(state)
        self.good, self.age, self.unseen = state, 0, NEVER

    def _catch_up(self) -> None:
        self.behind = False
        try:
            self.learner.catch_up()
        except Exception as error:
            self._recover(error)
        if self.age >= CHECKPOINT_STEPS:
            self.good, self.age, self.relapses = self.learner.state(), 0, 0

    def _recover(self, error: Exception) -> None:
        self.failures += 1
        self.failure = f"{type(error).__name__}: {error}"
        self.relapses = self.relapses + 1 if self.age <= REST_STEPS + 1 else 0
        # A state that fails at once, time after time, was not good after all.
        self.revert(self.good if self.relapses < MOST_RELAPSES else None)
        self.resting = REST_STEPS
