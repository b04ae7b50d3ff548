"""Reads a session's stored steps back."""

from collections.abc import AsyncIterator

import numpy as np

from pronc_control.arrays import Array
from pronc_server.rows import COST, HAS_APPLIED, STEP, Layout
from pronc_server.store import reads
from pronc_server.store.database import Database
from pronc_server.store.store import Store

PAGE_BLOCKS = 8


async def pages(store: Store, key: int, layout: Layout, first: int = 0) -> AsyncIterator[Array]:
    """Yield one row for each step from `first` on, in order, a few thousand at a time.

    In these rows `u` is what was really applied from that step on, and the cost is that action's:
    both are known only from the row after.
    """
    entry, carried = 0, np.empty((0, layout.width))
    while True:
        table, entry, final = await store.read(_read_page, key, layout, entry, first)
        table = np.vstack([carried, table[table[:, STEP] >= first]])
        table = table[np.diff(table[:, STEP], append=np.inf) > 0]  # an overruling row wins
        carried = table[-1:].copy()
        _settle(table, layout)
        if len(page := table if final else table[:-1]):
            yield page
        if final:
            return


def _read_page(
    database: Database, key: int, layout: Layout, entry: int, step: int
) -> tuple[Array, int, bool]:
    journal = reads.journal(database, key)
    blocks = reads.blocks(database, key, from_entry=entry, from_step=step, limit=PAGE_BLOCKS)
    if not blocks:
        return layout.table([item.row for item in journal]), entry, True
    table = np.vstack([layout.decompress(block.body) for block in blocks])
    return table, blocks[-1].first_entry + 1, False


def _settle(table: Array, layout: Layout) -> None:
    """Move each row's cost and applied values to the step that they describe."""
    now, after = table[:-1], table[1:]
    follows = after[:, STEP] == now[:, STEP] + 1
    applied = after[:, layout.applied]
    reported = (follows & (after[:, HAS_APPLIED] > 0))[:, None] & np.isfinite(applied)
    now[:, layout.u] = np.where(reported, applied, now[:, layout.u])
    now[:, COST] = np.where(follows, after[:, COST], np.nan)
    table[-1:, COST] = np.nan
