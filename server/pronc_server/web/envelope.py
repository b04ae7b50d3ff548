"""Any stretch of a session's history as a few hundred points that keep its extremes."""

import asyncio
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_server.steps import history
from pronc_server.steps.rows import DELEGATED, HAS_APPLIED, OVERRIDDEN, STEP, Layout
from pronc_server.store.store import Store

POINTS = 600
MOST_EXACT_STEPS = 32_768
"""A longer stretch is drawn from the summary of each block, without opening the blocks."""


class Envelope(NamedTuple):
    """Three tables in a session's `Layout`, with a row for each point, and NaN rows at gaps."""

    low: Array
    mean: Array
    high: Array


async def envelope(store: Store, key: int, layout: Layout, first: int, last: int) -> Envelope:
    steps_per_point = (last - first) // POINTS + 1
    if last - first >= MOST_EXACT_STEPS:
        parts = Envelope(*await store.read(history.summaries, key, layout, first, last))
        _prefer_applied(parts, layout)
    else:
        rows = await _read_rows(store, key, layout, first, last)
        parts = Envelope(rows, rows, rows)
    return await asyncio.to_thread(_merge, parts, steps_per_point)


async def _read_rows(store: Store, key: int, layout: Layout, first: int, last: int) -> Array:
    tables = [np.empty((0, layout.width))]
    async for page in history.pages(store, key, layout, first, last):
        tables.append(page)
    rows, told_late = np.vstack(tables), [OVERRIDDEN, DELEGATED]
    rows[:-1, told_late] = rows[1:, told_late]  # a step says this of the action before it
    return rows


def _prefer_applied(blocks: Envelope, layout: Layout) -> None:
    """Put what the plant reported as applied in place of the commands, as `history.pages` does.

    A summary does not say which steps had a report, so a block with only some is a blend.
    """
    low, mean, high = blocks
    u, applied = layout.u, layout.applied
    reported = np.isfinite(mean[:, applied])
    share = reported * mean[:, [HAS_APPLIED]]
    mean[:, u] = share * np.where(reported, mean[:, applied], 0) + (1 - share) * mean[:, u]
    for table, extreme in ((low, np.fmin), (high, np.fmax)):
        both = extreme(table[:, applied], table[:, u])
        table[:, u] = np.where(share == 1, table[:, applied], both)


@np.errstate(invalid="ignore", over="ignore")
def _merge(parts: Envelope, steps_per_point: int) -> Envelope:
    """Points cover fixed runs of steps, so that a plot does not shimmer as it moves."""
    low, mean, high = parts
    if not len(mean):
        return parts
    starts = np.flatnonzero(np.diff(low[:, STEP] // steps_per_point, prepend=-1))
    finite = np.isfinite(mean)
    weights = finite * (high[:, [STEP]] - low[:, [STEP]] + 1)
    totals = np.add.reduceat(np.where(finite, mean, 0) * weights, starts)
    merged = Envelope(
        np.fmin.reduceat(np.where(finite, low, np.nan), starts),
        totals / np.add.reduceat(weights, starts),
        np.fmax.reduceat(np.where(finite, high, np.nan), starts),
    )
    gaps = np.flatnonzero(merged.low[1:, STEP] - merged.high[:-1, STEP] > steps_per_point) + 1
    return Envelope(*(np.insert(table, gaps, np.nan, axis=0) for table in merged))
