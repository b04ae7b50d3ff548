"""Keeps the saving in each session's status up to date. A step pays nothing for it."""

import asyncio
import logging
import math
import time
from weakref import WeakKeyDictionary

from pronc_control.trial import Result, Standing
from pronc_server.fleet.fleet import Fleet
from pronc_server.sessions.session import Session
from pronc_server.store.records import StoreError
from pronc_server.trials.books import Books

log = logging.getLogger(__name__)

LATEST_ROUNDS = 100
REST = 4
"""After each session, it rests for this many times as long as it worked."""


class Bookkeeper:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._books: WeakKeyDictionary[Session, Books] = WeakKeyDictionary()

    async def catch_up(self) -> None:
        """Work out the result of every session in which a turn has ended since the last."""
        for session in list(self._fleet.resident.values()):
            standing = session.controller.trial.standing
            if standing is None or standing.schedules[-1].start is None:
                continue
            if standing.turns != standing.result.turns and not session.fault:
                began = time.monotonic()
                await self._update(session, standing)
                await asyncio.sleep(REST * (time.monotonic() - began))

    async def _update(self, session: Session, standing: Standing) -> None:
        await self._fleet.committer.commit([session])  # the turn's last cost may not be stored yet
        books = self._books.get(session)
        if books is None or books.config is not session.config:
            books = self._books[session] = Books(
                self._fleet.store, session.lease.key, session.config
            )
        try:
            account = await books.account(standing, since=_latest_rounds_begin(standing))
            ready = None if account.wait is None else (standing.time or 0) + account.wait
            result = Result(standing.turns, account.share, account.per_step, ready)
        except StoreError:
            raise
        except Exception:  # one session's history must not keep the others' results back
            log.exception("cannot work out the saving", extra={"session": session.name})
            result = Result(standing.turns)
        trial = session.controller.trial
        if tuple(trial.schedules) == standing.schedules:
            trial.result, session.journal.unpublished = result, True


def _latest_rounds_begin(standing: Standing) -> float:
    wanted = LATEST_ROUNDS
    for schedule in reversed(standing.schedules):
        rounds = schedule.ended(standing.time).stop // schedule.round_turns
        if rounds >= wanted:
            return schedule.begins((rounds - wanted) * schedule.round_turns)
        wanted -= rounds
    return -math.inf
