"""A run of rows as a block of history: compressed, and with a summary for plots.

Both start with the names of their columns, and are read back in whatever layout is asked for.
"""

import zlib
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from pronc_control.arrays import Array
from pronc_server.steps.columns import described, rearrange, split
from pronc_server.steps.rows import DIGEST, STEP, TIME, Layout
from pronc_server.store.records import HistoryBlock, Span


def build(
    layout: Layout, rows: Sequence[bytes], first_entry: int, stored_at: float
) -> HistoryBlock:
    table = layout.table(rows)
    table[:, DIGEST] = 0  # only the latest step can be retried
    steps, times = table[:, STEP], table[:, TIME]
    span = Span(first_entry, int(steps[0]), int(steps[-1]), float(times.min()), float(times.max()))
    summary = layout.header + summarise(table).tobytes()
    return HistoryBlock(span, stored_at, summary, layout.header + _compress(table))


def summarise(table: Array) -> Array:
    """Return each column's least, mean and greatest finite value, as three rows."""
    finite = np.isfinite(table)
    values = np.where(finite, table, np.nan)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = table.sum(axis=0, where=finite) / finite.sum(axis=0)
    return np.array([np.fmin.reduce(values), mean, np.fmax.reduce(values)], "<f8")


def open_body(body: bytes, layout: Layout) -> Array | None:
    """Return a block's rows, or None if it was damaged before blocks had checksums."""
    header, contents = split(body)
    try:
        planes = np.frombuffer(zlib.decompress(contents), np.uint8)
    except zlib.error:
        return None
    table = planes.reshape(8 * len(described(header)), -1).T.copy().view("<f8")
    return rearrange(table, header, layout.header)


def open_summaries(summaries: Sequence[bytes], layout: Layout) -> Array:
    """Return an array of (blocks, 3, columns)."""
    tables = [np.empty((0, layout.width))]
    for header, run in groupby(map(split, summaries), key=lambda parts: parts[0]):
        figures = np.frombuffer(b"".join(contents for _, contents in run), "<f8")
        tables.append(rearrange(figures.reshape(-1, len(described(header))), header, layout.header))
    return np.vstack(tables).reshape(-1, 3, layout.width)


def _compress(table: Array) -> bytes:
    """Put the same byte of each value in a column side by side, where it mostly repeats."""
    return zlib.compress(table.view(np.uint8).T.tobytes(), 1)
