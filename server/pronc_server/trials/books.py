"""Reads what a trial needs to know from a session's history."""

import asyncio
import math
from collections.abc import AsyncIterator
from functools import partial

import numpy as np

from pronc_api.convert import MODE_CODES, SOURCE_CODES
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.savings.account import Settlement, settle
from pronc_control.savings.pacing import HOUR
from pronc_control.savings.tally import Steps, Tally, mean, with_count
from pronc_control.trial import Standing
from pronc_server.steps import history, rows
from pronc_server.store.store import Store

PACE_STEPS = 200
RECENT_HOURS = 7 * 24


class Books:
    """Asked for a second account, it reads only the turns that have ended since the first."""

    def __init__(self, store: Store, key: int, config: Config) -> None:
        self.config = config
        self._layout = rows.Layout(config)
        self._pages = partial(history.pages, store, key, self._layout)
        self._tally = Tally(config)
        self._tallied: dict[float | None, range] = {}
        """The turns in the tally, by the start of their trial."""

    async def account(
        self, standing: Standing, since: float = -math.inf, until: float = math.inf
    ) -> Settlement:
        wanted = {s.start: s.ended(standing.time, since, until) for s in standing.schedules}
        tally, tallied = self._tally, self._tallied
        # A read that fails leaves these two empty, so that no step is ever added twice.
        self._tally, self._tallied = Tally(self.config), {}
        if any(_went_back(old, wanted.get(start)) for start, old in tallied.items()):
            tally, tallied = Tally(self.config), {}
        tally.forget(since)
        for schedule in standing.schedules:
            turns, known = wanted[schedule.start], tallied.get(schedule.start, range(0))
            if new := range(max(turns.start, known.stop), turns.stop):
                async for steps in self._steps(*map(schedule.begins, (new.start, new.stop))):
                    await asyncio.to_thread(tally.add, steps, schedule)
        self._tally, self._tallied = tally, wanted
        return await asyncio.to_thread(settle, tally, standing, since, until)

    async def pace(self, next_step: int) -> float | None:
        """Return the usual seconds between the latest steps."""
        pages = self._pages(max(next_step - PACE_STEPS, 0))
        gaps = np.diff([time async for page in pages for time in page[:, rows.TIME]])
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else None

    async def hourly(self, now: float) -> Array:
        """Return the means of the cost and of all that is given, for each hour of the last week."""
        since, layout = now - RECENT_HOURS * HOUR, self._layout
        given = (layout.context, layout.setpoint, layout.keep_low, layout.keep_high)
        columns = np.r_[(rows.COST, *given)]
        sums = np.zeros((RECENT_HOURS + 1, len(columns), 2))
        async for page in self._pages(since=since, until=now):
            hours = ((page[:, rows.TIME] - since) // HOUR).astype(int)
            np.add.at(sums, hours, with_count(page[:, columns]))
        return mean(sums)

    async def _steps(self, since: float, until: float) -> AsyncIterator[Steps]:
        layout = self._layout
        automatic = [MODE_CODES["learning"], MODE_CODES["frozen"]]
        async for page in self._pages(since=since, until=until):
            source, turn = page[:, rows.SOURCE], page[:, rows.TURN]
            yield Steps(
                time=page[:, rows.TIME],
                cost=page[:, rows.COST],
                u=page[:, layout.u],
                y=page[:, layout.y],
                setpoint=page[:, layout.setpoint],
                keep_low=page[:, layout.keep_low],
                keep_high=page[:, layout.keep_high],
                context=page[:, layout.context],
                learners_turn=turn == rows.TURN_CODES["learner"],
                baselines_turn=turn == rows.TURN_CODES["baseline"],
                halted=~np.isin(page[:, rows.MODE], automatic),
                alone=source == SOURCE_CODES["fallback"],
                safe=source == SOURCE_CODES["safe"],
                learner_acted=source == SOURCE_CODES["learner"],
                overridden=page[:, rows.OVERRIDDEN] > 0,
                delegated=page[:, rows.DELEGATED] > 0,
                alarm=rows.has_condition(page[:, rows.CONDITIONS], "alarm"),
            )


def _went_back(old: range, new: range | None) -> bool:
    """Whether the plant's clock has been set back since the old turns, if any, were read."""
    return new is not None and (new.start < old.start or new.stop < old.stop)
