"""The with-history loss of the ICML poster: an exact reduction from control to online learning.

f_t(N_0, ..., N_H) is the cost at step t had the last H + 1 policies been N_0, ..., N_H, with all
earlier actions as they really were. At the policies really played it is the true cost, which is
why a bandit learner may read it from the plant and never needs to evaluate it. A learner that
knows the cost's formula differentiates it.
"""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array


class WithHistory(NamedTuple):
    """All that f_t depends on besides the cost. Sequences run from step t backwards."""

    y: Array
    markov: Array
    """G[0..H], laid out by `side_by_side`."""
    features: Array
    """Row i is the stretch of Nature's y that the policy of step t - i multiplied."""
    actions: Array
    """Row i is the action taken at step t - i."""

    def signals(self, policies: Array) -> tuple[Array, Array]:
        """Return the (y, u) that f_t prices, if `policies[i]` had acted at step t - i.

        One policy alone stands for all H + 1.
        """
        if policies.ndim == 2:
            actions = self.features.dot(policies.T)
        else:
            actions = np.einsum("iuf,if->iu", policies, self.features)
        return self.y + self.markov.dot((actions - self.actions).ravel()), actions[0]

    def gradient(self, by_y: Array, by_u: Array) -> Array:
        """Return the gradient of f_t(M, ..., M) in M, given the cost's at those signals."""
        by_actions = by_y.dot(self.markov).reshape(self.actions.shape)
        by_actions[0] += by_u
        gradient: Array = by_actions.T.dot(self.features)
        return gradient
