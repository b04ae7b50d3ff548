"""Lets a learner study a log, or its session's own history, while other sessions run on."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from pronc_api.convert import MODE_CODES
from pronc_control.arrays import Array
from pronc_control.clock import GAP_PERIODS
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.state import State
from pronc_control.steps import MAX_HISTORY, PlainReading
from pronc_control.warm_start import study
from pronc_server.loop.slices import in_slices
from pronc_server.sessions.journal import CHECKPOINT_ENTRIES
from pronc_server.steps import history
from pronc_server.steps.rows import (
    COST,
    DELEGATED,
    HAS_APPLIED,
    MODE,
    OVERRIDDEN,
    STEP,
    TIME,
    Layout,
)
from pronc_server.store.database import Database
from pronc_server.store.store import Store

READINGS_AT_ONCE = 16
"""Between these a study can be cancelled, and another gets its turn."""

_thread = ThreadPoolExecutor(1, "study")
"""On the event loop, one long refit would hold up every step."""


async def learn(config: Config, log: Sequence[PlainReading], start: State | None = None) -> State:
    """Return the state of a learner, new or from `start`, that has studied a log."""
    controller = Controller(config, build_learner)
    controller.roll_back(start)
    assert controller.recovery is not None
    readings = study(controller.recovery, config, log)
    for _ in range(len(log) // READINGS_AT_ONCE + 1):
        await asyncio.get_running_loop().run_in_executor(_thread, _advance, readings)
    return controller.recovery.learner.state()


async def recent_log(
    store: Store, key: int, config: Config, first: int, end: int
) -> list[PlainReading]:
    """Return the latest steps from `first` to before `end`, as the plant reported them.

    As when they were live, those of mode off are left out, so a long stop costs no learning.
    """
    layout = Layout(config)
    first = await store.read(_start_of_log, key, layout, first, end - 1)
    tables = [np.empty((0, layout.width))]
    async for page in history.pages(store, key, layout, first, end - 1):
        tables.append(page[page[:, MODE] != MODE_CODES["off"]])
    log: list[PlainReading] = []
    before: list[float] | None = None
    async for row in in_slices(map(np.ndarray.tolist, np.vstack(tables)[-MAX_HISTORY:])):
        reading = PlainReading(row[layout.y], context=row[layout.context], time=row[TIME])
        if np.isfinite(row[layout.baseline]).all():
            reading = reading._replace(baseline=row[layout.baseline])
        if before is not None and _explains(before, row, config.period):
            # In a page, an action and its cost share a row. A reading has those of the last.
            applied = row[layout.applied] if row[HAS_APPLIED] else before[layout.u]
            reading = reading._replace(applied=applied, cost=before[COST])
        log.append(reading._replace(**layout.targets(row)))
        before = row
    return log


def _advance(readings: Iterator[None]) -> None:
    for _ in islice(readings, READINGS_AT_ONCE):
        pass


def _start_of_log(database: Database, key: int, layout: Layout, first: int, last: int) -> int:
    """Return a step after which there are enough to learn from, going by the blocks' summaries."""
    low, _, high = history.summaries(database, key, layout, first, last)
    running = (low[:, MODE] != MODE_CODES["off"]) & (high[:, MODE] != MODE_CODES["off"])
    counts: Array = running * np.minimum(high[:, STEP] - low[:, STEP] + 1, CHECKPOINT_ENTRIES)
    enough = np.cumsum(counts[::-1])[::-1] >= MAX_HISTORY + CHECKPOINT_ENTRIES
    return max(first, int(low[enough, STEP].max(initial=0)))


def _explains(before: list[float], row: list[float], period: float | None) -> bool:
    """Whether it is known what the actuators did from one row to the next."""
    paused = period is not None and row[TIME] - before[TIME] > GAP_PERIODS * period
    if paused or before[STEP] + 1 != row[STEP]:
        return False
    shadowed = MODE_CODES["shadow"] in (before[MODE], row[MODE])
    driven_elsewhere = shadowed or row[OVERRIDDEN] or row[DELEGATED] > 0
    return bool(row[HAS_APPLIED]) or not driven_elsewhere
