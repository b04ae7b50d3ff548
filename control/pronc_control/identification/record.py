"""A plant's signals on an even clock."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from pronc_control.arrays import Array


@dataclass(frozen=True)
class Record:
    """One row for each step and NaN for "missing". A row's `u` acts from that row to the next."""

    y: Array
    u: Array
    context: Array
    period: float
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, y=self.y[rows], u=self.u[rows], context=self.context[rows])

    @property
    def complete_rows(self) -> int:
        return int(np.isfinite(self.y.sum(1) + self.u.sum(1) + self.context.sum(1)).sum())

    def coarsen(self, stride: int, through: int) -> tuple[Self, Array]:
        """Average blocks of `stride` rows, one of which ends at row `through`.

        Also return the middle of each block, as a row of this record.
        """
        first = (through + 1) % stride
        count = (len(self) - first) // stride

        def means(signals: Array, start: int) -> Array:
            rows = np.minimum(np.arange(start, start + count * stride), len(self) - 1)
            blocks = signals[rows].reshape(count, stride, signals.shape[1])
            known = np.isfinite(blocks).sum(axis=1)
            return np.asarray(np.nansum(blocks, axis=1) / np.where(known, known, np.nan))

        coarse = replace(
            self,
            y=means(self.y, first),
            u=means(self.u, first + stride - 1),  # from the end of one block to the end of the next
            context=means(self.context, first),
            period=self.period * stride,
        )
        return coarse, first + (stride - 1) / 2 + stride * np.arange(count, dtype=float)

    def with_earlier(self, inputs: list[int]) -> Self:
        """Move these inputs up a row: they were logged beside the reading that they had led to."""
        u = self.u.copy()
        u[:-1, inputs] = u[1:, inputs]
        return replace(self, u=u)

    def busiest(self, length: int) -> slice:
        """Return the stretch of at most `length` rows in which the inputs move most."""
        if len(self) <= length:
            return slice(None)
        moves = np.nan_to_num(np.diff(self.u, axis=0, prepend=self.u[:1])) ** 2
        so_far = np.cumsum(moves / (moves.sum(axis=0) + 1e-300), axis=0)
        # The root favours a stretch in which every input moves; of equals, the latest wins.
        activity = np.sqrt(so_far[length:] - so_far[:-length]).sum(axis=1)
        start = len(activity) - int(activity[::-1].argmax())
        return slice(start, start + length)

    def without_spikes(self) -> Self:
        """Drop each reading that is further from its neighbours than the signal's whole range."""
        y = self.y.copy()
        for column in y.T:
            known = np.flatnonzero(np.isfinite(column))
            if known.size:
                smooth = median_filter(column[known], size=5, mode="mirror")
                reach = max(np.ptp(smooth), 2 * np.ptp(np.quantile(column[known], [0.05, 0.95])))
                column[known[abs(column[known] - smooth) > (reach or np.inf)]] = np.nan
        return replace(self, y=y)


def is_constant(signal: Array) -> bool:
    known = signal[np.isfinite(signal)]
    return not known.size or bool(np.ptp(known) <= 1e-9 * abs(known).max())


def bridge_gaps(signals: Array, longest: int) -> Array:
    """Draw a straight line across each gap of at most `longest` rows."""
    bridged, rows = signals.copy(), np.arange(len(signals))
    for column in bridged.T:
        known = rows[np.isfinite(column)]
        if known.size > 1:
            after = np.searchsorted(known, rows).clip(1, known.size - 1)
            short = known[after] - known[after - 1] <= longest + 1
            column[short] = np.interp(rows[short], known, column[known])
    return bridged
