"""The time-varying linear dynamical system of PRONC's Section 5.1.

x' = (A + dA_t) x + (B + dB_t) u + xi_t,    y = C x + e_t,    cost = y' R_t y + u' P_t u
"""

from typing import Any

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators import patterns
from pronc_simulators.hindsight import best_policies, path_length, policy_actions
from pronc_simulators.plant import Comparator, Plant

SPECTRAL_RADIUS = 0.9
JITTER = 0.01
"""The standard deviation of each entry of dA_t and dB_t."""
SENSOR_NOISE = 0.1
LIMIT = 10.0
LAGS = 3
"""m, the length of the comparators' disturbance-response policies."""
TAPS = 128
"""Of the Markov operator that they are fitted with. The rest has decayed to about a millionth."""
LEAST_WEIGHT = 0.01
"""The comparators price every signal at least so: a free input would be driven out of range."""
BLOCK = 1024
"""The matrices of this many steps are drawn at once."""


class LDS(Plant):
    """A random stable plant. The seed picks its matrices as well as its disturbances."""

    name = "lds"
    DEFAULT_STEPS = 5000

    def __init__(
        self,
        steps: int | None = None,
        seed: int = 0,
        *,
        disturbance: str = "gaussian",
        cost: str = "abrupt",
        states: int = 4,
        inputs: int = 2,
        outputs: int = 2,
    ) -> None:
        super().__init__(steps, seed)
        rng = self.random(0)
        A = rng.standard_normal((states, states))
        self.A: Array = A * (SPECTRAL_RADIUS / np.abs(np.linalg.eigvals(A)).max())
        self.B: Array = rng.standard_normal((states, inputs)) / states**0.5
        self.C: Array = rng.standard_normal((outputs, states)) / states**0.5
        self.disturbances = patterns.disturbances(disturbance, self.random(1), self.steps, states)
        self.weights = patterns.cost_weights(cost, self.random(2), self.steps, outputs, inputs)
        self._state = np.zeros(states + outputs)
        """x, then y."""
        self._block = self.transitions(0)

    def config(self) -> dict[str, Any]:
        limits = {"low": -LIMIT, "high": LIMIT, "safe": 0.0}
        return {
            "inputs": [{"name": f"u{i + 1}", **limits} for i in range(self.B.shape[1])],
            "outputs": [{"name": f"y{j + 1}", "setpoint": 0.0} for j in range(len(self.C))],
        }

    def model(self) -> dict[str, Any]:
        """Return the `model` option that tells a paper's learner this plant's fixed matrices."""
        return {"A": self.A.tolist(), "B": self.B.tolist(), "C": self.C.tolist()}

    def measure(self) -> Array:
        return self._state[len(self.A) :]

    def cost(self, u: Array) -> float:
        signals = np.concatenate((self.measure(), u))
        return float(self.weights.diagonal[self.t % self.steps].dot(signals * signals))

    def curvature(self) -> float:
        return float(self.weights.curvature[self.t % self.steps])

    def _move(self, u: Array) -> None:
        block, row = divmod(self.t % self.steps, BLOCK)
        if row == 0:
            self._block = self.transitions(block)
        self._state = self._block[row].dot(np.concatenate((self._state, u, (1.0,))))

    def natures_y(self) -> Array:
        """Return the outputs of the whole run under no action (PRONC, Definition 1)."""
        clone, rest = self.clone(), np.zeros(self.B.shape[1])
        outputs = np.empty((self.steps, len(self.C)))
        for t in range(self.steps):
            outputs[t] = clone.measure()
            clone.advance(rest)
        return outputs

    def comparators(self) -> dict[str, Comparator]:
        """Add the best disturbance-response policy in hindsight, and the best for each stage."""
        nature, stages = self.natures_y(), patterns.stage_of(self.steps)
        powers = (np.linalg.matrix_power(self.A, i) for i in range(TAPS))
        markov = np.array([self.C @ power @ self.B for power in powers])
        weights = np.maximum(self.weights.diagonal, LEAST_WEIGHT)
        fixed, staged = best_policies(nature, markov, weights, stages, LAGS)

        def following(policies: Array) -> Comparator:
            actions = np.clip(policy_actions(nature, policies, stages), -LIMIT, LIMIT)
            return Comparator(lambda t, y: actions[t % len(actions)], path_length(policies))

        best = {"best_fixed": following(fixed), "best_per_stage": following(staged)}
        return super().comparators() | best

    def transitions(self, block: int) -> Array:
        """Return for each step the matrix that takes (x, y, u, 1) to the next (x, y)."""
        rng, (states, inputs), outputs = self.random(3, block), self.B.shape, len(self.C)
        xi = self.disturbances[block * BLOCK : (block + 1) * BLOCK, :, None]
        A = self.A + JITTER * rng.standard_normal((BLOCK, states, states))[: len(xi)]
        B = self.B + JITTER * rng.standard_normal((BLOCK, states, inputs))[: len(xi)]
        to_x = np.concatenate([A, np.zeros((len(xi), states, outputs)), B, xi], axis=2)
        to_y = self.C @ to_x
        to_y[:, :, -1] += SENSOR_NOISE * rng.standard_normal((len(xi), outputs))
        return np.concatenate([to_x, to_y], axis=1)
