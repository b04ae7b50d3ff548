"""Reads a session's stored steps back, in today's layout whatever they were stored in."""

import logging
import math
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import numpy as np

from pronc_control.arrays import Array
from pronc_server.steps import blocks
from pronc_server.steps.rows import COST, HAS_APPLIED, STEP, TIME, Layout
from pronc_server.store import reads
from pronc_server.store.database import Database
from pronc_server.store.reads import LAST_STEP
from pronc_server.store.records import DamageError, Span
from pronc_server.store.store import Store

log = logging.getLogger(__name__)

PAGE_BLOCKS = 8


async def pages(
    store: Store,
    key: int,
    layout: Layout,
    first: int = 0,
    last: int = LAST_STEP,
    *,
    since: float = -math.inf,
    until: float = math.inf,
    strict: bool = False,
) -> AsyncIterator[Array]:
    """Yield one row for each step from `first` to `last`, in order, a few thousand at a time.

    `since` and `until`, which is exclusive, narrow that by the plant's clock. Damaged steps are
    left out, or if `strict` raise `DamageError`.

    In these rows `u` is what was really applied from that step on, and the cost is that action's:
    both are known only from the row after.
    """
    if (since, until) != (-math.inf, math.inf):
        low, high = await store.read(_steps_between, key, layout, float(since), float(until))
        first, last = max(first, low), min(last, high)
    entry, carried, final = 0, np.empty((0, layout.width)), first > last
    while not final:
        table, damage, entry, final = await store.read(_read_page, key, layout, entry, first, last)
        for what in damage:
            if strict:
                raise DamageError(what)
            log.warning("%s", what, extra={"session": await store.read(reads.name, key)})
        table = np.vstack([carried, table[table[:, STEP] >= first]])
        table = table[np.diff(table[:, STEP], append=np.inf) > 0]  # an overruling row wins
        carried = table[-1:].copy()
        _settle(table, layout)
        page = table if final else table[:-1]
        wanted = (page[:, STEP] <= last) & (page[:, TIME] >= since) & (page[:, TIME] < until)
        if wanted.any():
            yield page[wanted]


def summaries(
    database: Database, key: int, layout: Layout, first: int = 0, last: int = LAST_STEP
) -> tuple[Array, Array, Array]:
    """Return the least, mean and greatest of each block, then of each step not in one yet."""
    recent, _ = _read_journal(database, key, layout)
    stored = reads.summaries(database, key, first, last)
    figures = blocks.open_summaries([summary for _, summary in stored if summary], layout)
    if repaired := [
        blocks.summarise(table)
        for entry, summary in stored
        if not summary
        for _, body in reads.blocks(database, key, from_entry=entry, limit=1)
        if body and (table := blocks.open_body(body, layout)) is not None
    ]:
        figures = np.concatenate([figures, repaired])
        figures = figures[np.argsort(figures[:, 0, STEP], kind="stable")]
    after_blocks = figures[-1, 2, STEP] + 1 if len(figures) else first
    recent = recent[(recent[:, STEP] >= after_blocks) & (recent[:, STEP] <= last)]
    low, mean, high = (np.vstack([figures[:, row], recent]) for row in range(3))
    return low, mean, high


def _steps_between(
    database: Database, key: int, layout: Layout, since: float, until: float
) -> tuple[int, int]:
    """Return a first and a last step that take in all those between two times."""
    recent, _ = _read_journal(database, key, layout)
    steps = recent[(recent[:, TIME] >= since) & (recent[:, TIME] < until), STEP].tolist()
    steps += reads.steps_between(database, key, since, until)
    return int(min(steps, default=LAST_STEP)), int(max(steps, default=-1))


def _read_page(
    database: Database, key: int, layout: Layout, entry: int, first: int, last: int
) -> tuple[Array, list[str], int, bool]:
    """Return some rows, what is damaged among them, the next entry, and whether they end it."""
    recent, lost = _read_journal(database, key, layout)
    found = reads.blocks(database, key, from_entry=entry, from_step=first, limit=PAGE_BLOCKS)
    if not found:
        named = [f"step {n} is damaged" for n in lost if first <= n <= last]
        return recent, named, entry, True
    tables = [np.empty((0, layout.width))]
    damage: list[str] = []
    for span, body in found:
        if body and (table := blocks.open_body(body, layout)) is not None:
            tables.append(table)
            if span.last_step > last:  # it has the row that settles the last
                return np.vstack(tables), damage, entry, True
        elif span.first_step <= last or span.last_step <= last:  # either may be what is damaged
            damage.append(_damaged(span))
    return np.vstack(tables), damage, span.first_entry + 1, False


def _read_journal(database: Database, key: int, layout: Layout) -> tuple[Array, list[int]]:
    """Return the rows that are not yet in a block, and the steps of any damaged ones."""
    entries = reads.journal(database, key)
    rows = [row for entry in entries if (row := layout.row_of(entry.body))]
    return layout.table(rows), [entry.step for entry in entries if not entry.body]


def _damaged(span: Span) -> str:
    steps = f"steps {span.first_step} to {span.last_step}"
    return f"the block of {steps} is damaged ({_date(span.earliest)} to {_date(span.latest)})"


def _date(seconds: float) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).isoformat()
    except (OverflowError, OSError, ValueError):
        return repr(seconds)


def _settle(table: Array, layout: Layout) -> None:
    """Move each row's cost and applied values to the step that they describe."""
    now, after = table[:-1], table[1:]
    follows = after[:, STEP] == now[:, STEP] + 1
    applied = after[:, layout.applied]
    reported = (follows & (after[:, HAS_APPLIED] > 0))[:, None] & np.isfinite(applied)
    now[:, layout.u] = np.where(reported, applied, now[:, layout.u])
    now[:, COST] = np.where(follows, after[:, COST], np.nan)
    table[-1:, COST] = np.nan
