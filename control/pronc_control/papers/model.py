"""Linear models of a plant, and their Markov operators under a stabilising controller.

PRONC assumes a stable plant, and reduces any other to one (Section 3.2): the action is
u = feedback(y) + v, and the algorithms choose v for the closed loop.
"""

from typing import NamedTuple, Self

import numpy as np

from pronc_control.arrays import Array

DIVERGED = 1e30
"""States are held within this, so that an unstable model's operator is huge but finite."""

SETTLED = 0.3
"""A response has died away once its last quarter stays below this share of its peak."""


class StateSpace(NamedTuple):
    """x' = A x + B u and y = C x: PRONC (3.1) without the disturbances."""

    A: Array
    B: Array
    C: Array

    @classmethod
    def from_lags(cls, on_outputs: Array, on_inputs: Array) -> Self:
        """Realise y_t = sum_i on_outputs[i] y_{t-1-i} + on_inputs[i] u_{t-1-i} in observer form."""
        lags, outputs, inputs = on_inputs.shape
        A = np.eye(lags * outputs, k=outputs)
        A[: len(on_outputs) * outputs, :outputs] = on_outputs.reshape(-1, outputs)
        return cls(A, on_inputs.reshape(-1, inputs), np.eye(outputs, lags * outputs))


class Response(NamedTuple):
    """What a unit impulse in v does to y and to u. Row i is i steps later; row 0 of `y` is zero."""

    y: Array
    """The Markov operator G of Definition 3, shaped (steps, outputs, inputs)."""
    u: Array

    def unsettled(self) -> float:
        """Return the size of the response's last quarter, as a share of its peak."""
        size = np.abs(self.y).max(axis=2)
        peak = np.maximum(size.max(axis=0), np.finfo(float).tiny)
        return float((size[-len(size) // 4 :].max(axis=0) / peak).max())


def respond(model: StateSpace, steps: int, gain: Array, integral_gain: Array) -> Response:
    """Return the response under u = v - gain y - integral_gain (sum of earlier y)."""
    outputs, inputs = len(model.C), model.B.shape[1]
    y, u = np.zeros((steps + 1, outputs, inputs)), np.zeros((steps + 1, inputs, inputs))
    u[0] = np.eye(inputs)
    x, total = np.zeros_like(model.B), np.zeros((outputs, inputs))
    for i in range(1, steps + 1):
        x = np.clip(model.A @ x + model.B @ u[i - 1], -DIVERGED, DIVERGED)
        y[i] = model.C @ x
        u[i] = -gain @ y[i] - integral_gain @ total
        total += y[i]
    return Response(y, u)


def respond_alone(model: StateSpace, steps: int) -> Response:
    """Return the response with no feedback: G[i] = C A^(i-1) B."""
    no_gain = np.zeros((model.B.shape[1], len(model.C)))
    return respond(model, steps, no_gain, no_gain)


def stabilising_gain(model: StateSpace, steps: int) -> Array:
    """Return the gentlest proportional gain that settles the plant within `steps`, or else zero.

    Each candidate would undo half of an error in a given number of steps.
    """
    alone = respond_alone(model, steps)
    no_gain = np.zeros((model.B.shape[1], len(model.C)))
    if alone.unsettled() < SETTLED:
        return no_gain
    step_response = alone.y.cumsum(axis=0)
    for reach in (8, 4, 16, 2, 32):
        gain: Array = np.linalg.pinv(step_response[reach], rtol=0.05) / 2
        if respond(model, steps, gain, no_gain).unsettled() < SETTLED:
            return gain
    return no_gain
