"""The rows of a forecast, each with the time for which it stands."""

from typing import NamedTuple, Self

import numpy as np

from pronc_control.arrays import Array


class Rows(NamedTuple):
    starts: Array
    ends: Array
    values: Array

    @classmethod
    def empty(cls) -> Self:
        """One row, which stands for no time."""
        return cls(np.zeros(1), np.zeros(1), np.full(1, np.nan))

    @property
    def end(self) -> float:
        return float(self.ends[-1])

    def at(self, times: Array, *, linear: bool) -> Array:
        row = (np.searchsorted(self.starts, times, side="right") - 1).clip(min=0)
        start, end, value = self.starts[row], self.ends[row], self.values[row]
        if linear:
            following = np.minimum(row + 1, len(self.starts) - 1)
            rise = np.nan_to_num(self.values[following] - value) * (self.starts[following] == end)
            value = value + rise * (times - start) / np.maximum(end - start, 1e-9)
        return np.where((start <= times) & (times < end), value, np.nan)

    def after(self, earlier: Self, now: float) -> Self:
        """Keep what `earlier` knew up to the first row: tomorrow's prices may come alone."""
        kept = (earlier.ends > now) & (earlier.starts < self.starts[0])
        columns = zip(earlier, self, strict=True)
        return type(self)(*(np.concatenate([old[kept], new]) for old, new in columns))
