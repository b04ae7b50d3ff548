"""What identification gives back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pronc_control.arrays import Array
from pronc_control.identification.findings import Finding
from pronc_control.identification.record import Record, is_constant
from pronc_control.identification.response import GAIN_TOLERANCE, is_within

RELIABLE_FIT = 50.0


@dataclass(frozen=True)
class Pair:
    """How an output answers a step of an input. Times are in seconds."""

    input: str
    output: str
    gain: float
    gain_range: tuple[float, float]
    lag: float
    dead_time: float
    doubt: str
    """Why these figures are not to be relied on; empty if they are."""
    response: Array
    """To a step of one unit."""
    period: float
    """Between the values of `response`."""
    horizon: float | None = None
    """If the log cannot bound the final gain: the time at which `response` is cut short. The gain,
    lag and dead time are then those of that part, and the range has no ends."""

    @property
    def supported(self) -> bool:
        """Whether the figures mean anything, if only roughly."""
        return self.doubt in ("", "uncertain gain", "steps too short", "untested", "open loop only")

    @property
    def is_clear(self) -> bool:
        return is_within(self.gain_range, self.gain, GAIN_TOLERANCE)

    def widened(self, *ends: float) -> Self:
        """Return it with a range that holds these gains too, and the doubt that this leaves."""
        low, high = min(*self.gain_range, *ends), max(*self.gain_range, *ends)
        pair = replace(self, gain_range=(low, high))
        if low <= 0 <= high:
            return replace(pair, doubt="no clear effect")
        return pair if pair.is_clear or pair.doubt else replace(pair, doubt="uncertain gain")


@dataclass(frozen=True)
class Identification:
    record: Record
    """As it was used, without its spikes."""
    spikes: int
    split: int
    """The first row that the model has not seen; past the end for a step test."""
    period: float
    """The quickest model's: the record's, or a multiple of it for a slow plant."""
    predicted: Array
    """The free run, which is NaN before `split`; for a step test, the fitted curve."""
    fit: dict[str, float | None]
    pairs: list[Pair]
    findings: list[Finding]

    @property
    def is_tested(self) -> bool:
        return bool(self.pairs) and self.split < len(self.record)


def fit_score(y: Array, predicted: Array) -> float | None:
    """100 (1 - |y - predicted| / |y - mean of y|), over the rows that have both."""
    both = np.isfinite(y + predicted)
    if is_constant(y[both]):
        return None
    error, spread = y[both] - predicted[both], y[both] - y[both].mean()
    return float(100 * (1 - np.linalg.norm(error) / np.linalg.norm(spread)))
