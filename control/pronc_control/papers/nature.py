"""Nature's y: what the plant would have shown had the learner never acted (PRONC, Definition 1)."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import State, Stateful, stored


class DelayLine(Stateful):
    """A signal's last values in one flat array, newest first."""

    STATE = stored("flat")

    def __init__(self, steps: int, width: int) -> None:
        self.width = width
        self.flat = flat = np.zeros(steps * width)
        """It only ever changes in place, so a view of it stays current."""
        self.newest, self._kept, self._older = flat[:width], flat[:-width], flat[width:]

    def restore(self, state: State) -> None:
        self.flat[...] = state["flat"]

    def push(self, value: Array) -> None:
        self._older[...] = self._kept
        self.newest[...] = value

    def clear(self) -> None:
        self.flat.fill(0.0)


def windows(flat: Array, steps: int, width: int) -> Array:
    """Return a view whose row k holds values k to k + steps - 1 of a flat signal."""
    shape = (len(flat) // width - steps + 1, steps * width)
    return np.ndarray(shape, flat.dtype, flat, strides=(width * flat.itemsize, flat.itemsize))


def side_by_side(operator: Array) -> Array:
    """Lay out (steps, rows, columns) so that its product with a `DelayLine` is a convolution."""
    return np.ascontiguousarray(operator.transpose(1, 0, 2)).reshape(operator.shape[1], -1)


class Nature(Stateful):
    """y_nat_t = y_t - sum_{i=1..H} G[i] v_{t-i}: line 4 of Algorithm 4."""

    STATE = stored("actions", "outputs")

    def __init__(self, inputs: int, outputs: int, memory: int, lags: int) -> None:
        self.actions = DelayLine(memory, inputs)
        self.outputs = DelayLine(memory + lags, outputs)
        self._markov = np.zeros((outputs, memory * inputs))
        self.recent = self.outputs.flat[: lags * outputs]
        """The last m values, which a disturbance-response policy multiplies (Definition 2)."""

    def adopt(self, markov: Array) -> None:
        """Take the operator G, whose row 0 is zero."""
        self._markov = side_by_side(markov[1:])

    def see(self, action: Array, y: Array | None) -> None:
        """Take the last action and the outputs after it. Without them, Nature's y stands still."""
        self.actions.push(action)
        if y is None:
            self.outputs.push(self.outputs.newest)
        else:
            self.outputs.push(y - self._markov.dot(self.actions.flat))

    def forget(self) -> None:
        self.actions.clear()
        self.outputs.clear()
