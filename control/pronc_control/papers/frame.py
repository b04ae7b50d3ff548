"""From a decision w to a disturbance-response policy M (PRONC, Definition 2)."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.model import ImpulseResponse
from pronc_control.papers.nature import DelayLine, windows
from pronc_control.papers.robust import cut_off
from pronc_control.state import Stateful, stored

RIDGE = 0.1
"""Directions of Nature's y that carry less than this share of its power are not amplified."""
MEMORY = 100_000
"""Steps over which the power of Nature's y is averaged."""
STALE = 0.05
"""The frame is scaled anew once this share of those steps is newer than it."""
WILD = 10.0
"""Nature's y counts for at most this many times its usual size."""
REACH = 0.1
"""The share of its range by which a unit decision moves an input, at most, on a usual step."""
FLOOR = 0.4
"""An input's gain counts as at least this share of its peak, however doubtful that peak is.

What the model leaves out of G stays in Nature's y, so the policy closes a loop around it.
"""
FLOOR_UNDER_FEEDBACK = 2.0
"""The same for the peak that is believed, in a loop with less to gain and a margin to lose."""


class Frame(Stateful):
    """M = diag(left) W right, where W is w as a matrix. In the paper's frame, M = W."""

    STATE = stored("left", "right", "excitation")

    def __init__(self, inputs: int, outputs: int, lags: int, excitation: float) -> None:
        self.left = np.ones((inputs, 1))
        self.right = np.eye(lags * outputs)
        self.excitation = excitation
        """The least mean square action of a unit decision: from a cost's curvature to w's."""

    def policy(self, decision: Array) -> Array:
        policy: Array = (self.left * decision.reshape(len(self.left), -1)).dot(self.right)
        return policy

    def pull_back(self, gradient: Array) -> Array:
        """Turn a gradient with respect to M into one with respect to w."""
        return (self.left * gradient @ self.right.T).ravel()

    def adopt(self, response: ImpulseResponse) -> None:
        """Take the plant's model."""

    def see(self, nature: DelayLine, steps: int) -> None:
        """Take the newest `steps` values of Nature's y."""

    def blame(self, errors: Array, nature: DelayLine) -> float:
        """Return the share of the newest outputs' power that the learner added to Nature's."""
        return 0.0


class WhitenedFrame(Frame):
    """Coordinates in which one step size and one perturbation serve any plant in any units.

    `right` whitens Nature's y. `left` scales each input so that, at the frequencies where Nature
    is active, it moves the outputs by as much as Nature does.
    """

    STATE = stored(*Frame.STATE, "power", "spectrum", "weight", "unseen", "unused")

    def __init__(self, spans: Array, outputs: int, lags: int, steps: int, feedback: bool) -> None:
        super().__init__(len(spans), outputs, lags, excitation=0.0)
        self.spans = spans
        self.lags = lags
        self.floor = FLOOR_UNDER_FEEDBACK if feedback else FLOOR
        self.left = np.zeros((len(spans), 1))
        self.power = np.zeros_like(self.right)
        self.weight = 0.0
        self.unseen = 0
        """Steps that `power` and `spectrum` have yet to take in."""
        self.unused = 0
        """Steps that they have taken in since the frame was last scaled."""
        self.spectrum = np.zeros(steps // 2 + 1)
        self._steps = steps
        self._gains = np.zeros((2, len(self.spectrum), len(spans), outputs))
        """Squared gains at each frequency: those that are believed, and the unfaded ones."""

    def adopt(self, response: ImpulseResponse) -> None:
        spectra = np.fft.rfft([response.y, response.unfaded], self._steps, axis=1)
        self._gains = np.abs(spectra).swapaxes(2, 3) ** 2

    def see(self, nature: DelayLine, steps: int) -> None:
        self.unseen += steps
        stale = self.unused + self.unseen > STALE * self.weight
        if stale or self.unseen + steps > self._steps:  # the history may not hold another batch
            self._measure(nature)
        if stale:
            self._rescale()

    def blame(self, errors: Array, nature: DelayLine) -> float:
        inverse = self._inverse_sizes()
        natural = nature.flat[: errors.size].reshape(errors.shape)
        found, unaided = (float(((rows * inverse) ** 2).sum()) for rows in (errors, natural))
        return 1 - unaided / found if found > unaided else 0.0

    def _measure(self, nature: DelayLine) -> None:
        rows = windows(nature.flat, self.lags, nature.width)[: self.unseen]
        rows = cut_off(np.ascontiguousarray(rows), np.sqrt(self.power.diagonal()), WILD)
        self.weight = min(self.weight + len(rows), MEMORY)
        self.power += (rows.T @ rows - len(rows) * self.power) / self.weight
        shares = _power_shares(nature.flat.reshape(-1, nature.width)[: self._steps])
        self.spectrum += (shares - self.spectrum) * (len(rows) / self.weight)
        self.unused += len(rows)
        self.unseen = 0

    def _inverse_sizes(self) -> Array:
        """Return one over each output's usual size in Nature's y, or zero if it has none."""
        size = np.sqrt(self.power.diagonal().reshape(self.lags, -1).mean(axis=0))
        inverse: Array = np.divide(1.0, size, out=np.zeros_like(size), where=size > 1e-60)
        return inverse

    def _rescale(self) -> None:
        self.unused = 0
        inverse = self._inverse_sizes()
        believed, unfaded = self._gains @ inverse**2
        least = np.maximum(self.floor**2 * believed, FLOOR**2 * unfaded).max(axis=0)
        gain = np.sqrt(np.maximum(self.spectrum @ believed, least))
        self.left = 1 / np.maximum(gain, 1 / (REACH * self.spans))[:, None]
        inverse = np.tile(inverse, self.lags)
        powers, axes = np.linalg.eigh(self.power * inverse * inverse[:, None])
        powers = np.maximum(powers, 0.0)
        self.right = (axes / np.sqrt(powers + RIDGE)) @ axes.T * inverse
        self.excitation = float(self.left.min() ** 2 * powers[0] / (powers[0] + RIDGE))


def _power_shares(signals: Array) -> Array:
    """Return the share of its power that the average signal has at each frequency."""
    power = np.abs(np.fft.rfft(signals.T)) ** 2
    shares: Array = (1 / (len(power) * power.sum(axis=1) + 1e-300)).dot(power)
    return shares
