"""Linear models of a plant, and their Markov operators under a stabilising controller.

PRONC assumes a stable plant, and reduces any other to one (Section 3.2): the action is
u = feedback(y) + v, and the algorithms choose v for the closed loop.
"""

from typing import NamedTuple, Self

import numpy as np

from pronc_control.arrays import Array

DIVERGED = 1e30
"""States are held within this, so that an unstable model's operator is huge but finite."""

DOUBT = 2.0
"""A stretch of a response is believed as far as it exceeds this many standard errors."""

MEDIAN_SQUARE = 0.455
"""Of a normal variable, over its variance."""

REACH = 32
"""A plant needs a stabiliser if its response has not begun to die away within this many steps."""


class StateSpace(NamedTuple):
    """x' = A x + B u and y = C x: PRONC (3.1) without the disturbances.

    The first axis of `A` and `B` holds the best estimate, then any others as likely as the truth.
    """

    A: Array
    B: Array
    C: Array

    @classmethod
    def from_lags(cls, on_outputs: Array, on_inputs: Array) -> Self:
        """Realise y_t = sum_i on_outputs[i] y_{t-1-i} + on_inputs[i] u_{t-1-i} in observer form."""
        estimates, lags, outputs, inputs = on_inputs.shape
        A = np.tile(np.eye(lags * outputs, k=outputs), (estimates, 1, 1))
        A[:, : on_outputs.shape[1] * outputs, :outputs] = on_outputs.reshape(estimates, -1, outputs)
        return cls(A, on_inputs.reshape(estimates, -1, inputs), np.eye(outputs, lags * outputs))


class ImpulseResponse(NamedTuple):
    """What a unit impulse in v does to y and to u. Row i is i steps later; row 0 of `y` is zero."""

    y: Array
    """The Markov operator G of Definition 3, shaped (steps, outputs, inputs)."""
    u: Array
    unfaded: Array
    """The best estimate of G, with the stretches that are too doubtful to subtract from y."""


def respond(model: StateSpace, steps: int, gain: Array, integral_gain: Array) -> ImpulseResponse:
    """Return the response under u = v - gain y - integral_gain (sum of earlier y)."""
    y, u = _impulse(model, steps, gain, integral_gain)
    return ImpulseResponse(_believed(y), _believed(u), y[:, 0])


def respond_alone(model: StateSpace, steps: int) -> ImpulseResponse:
    """Return the response with no feedback: G[i] = C A^(i-1) B."""
    return respond(model, steps, _no_gain(model), _no_gain(model))


def step_response(model: StateSpace, steps: int) -> Array:
    """Return the best estimate of the response to a unit step, with no feedback."""
    y, _ = _impulse(model._replace(A=model.A[:1], B=model.B[:1]), steps, *[_no_gain(model)] * 2)
    return y[:, 0].cumsum(axis=0)


def settling_steps(markov: Array) -> int:
    """Return the steps after which each output has felt most of an impulse, and of a step."""
    energy = (markov**2).sum(axis=2).cumsum(axis=0)
    steps = markov.cumsum(axis=0)
    to_go, peak = np.linalg.norm(steps - steps[-1], axis=2), np.linalg.norm(steps, axis=2).max(0)
    moving = ((energy < 0.7 * energy[-1]) | (to_go > 0.35 * peak)).any(axis=1)
    return int(np.flatnonzero(moving).max(initial=0)) + 1


def stabilising_gain(model: StateSpace) -> Array | None:
    """Return a gentle proportional gain for a plant that does not settle alone, if one serves.

    Each candidate would undo half of an error in a given number of steps.
    """
    if _lingering(respond_alone(model, REACH).y) < 0.5:
        return None
    steps = step_response(model, REACH)
    for reach in (8, 4, 16, 2, 32):
        gain: Array = np.linalg.pinv(steps[reach], rtol=0.05) / 2
        if _lingering(respond(model, 4 * REACH, gain, _no_gain(model)).y) < 0.3:
            return gain
    return None


def _impulse(
    model: StateSpace, steps: int, gain: Array, integral_gain: Array
) -> tuple[Array, Array]:
    """Return y and u, each shaped (steps + 1, estimates, signals, inputs)."""
    (estimates, _, inputs), outputs = model.B.shape, len(model.C)
    y = np.zeros((steps + 1, estimates, outputs, inputs))
    u = np.zeros((steps + 1, estimates, inputs, inputs))
    u[0] = np.eye(inputs)
    x, total = np.zeros_like(model.B), np.zeros_like(y[0])
    for i in range(1, steps + 1):
        x = np.minimum(np.maximum(model.A @ x + model.B @ u[i - 1], -DIVERGED), DIVERGED)
        y[i] = model.C @ x
        u[i] = -gain @ y[i] - integral_gain @ total
        total += y[i]
    return y, u


def _believed(responses: Array) -> Array:
    """Return the best estimate, faded out where the others disagree with it.

    A regression explains a slow disturbance by a slow mode, which the input should not excite but
    does by a little error. Summed over the long tail, that error would swamp the true response.
    """
    best = responses[:, 0]
    if responses.shape[1] == 1:
        return best
    variance = np.median((responses[:, 1:] - best[:, None]) ** 2, axis=1) / MEDIAN_SQUARE
    lags = np.arange(len(best))
    nearby = np.abs(lags - lags[:, None]) <= lags[:, None] / 4
    noise, signal = np.tensordot(nearby, variance, 1), np.tensordot(nearby, best**2, 1)
    believed: Array = best * (signal / (np.hypot(signal, DOUBT**2 * noise) + 1e-300)) ** 2
    return believed


def _lingering(markov: Array) -> float:
    """Return the size of a response's last quarter as a share of its peak, at the worst output."""
    size = np.abs(markov).max(axis=2)
    return float((size[-len(size) // 4 :].max(axis=0) / (size.max(axis=0) + 1e-300)).max())


def _no_gain(model: StateSpace) -> Array:
    return np.zeros((model.B.shape[2], len(model.C)))
