"""Sessions to read a plan or a model from, without taking them over or keeping them resident."""

import time
from typing import NamedTuple

from pronc_server.fleet import recovery
from pronc_server.sessions.session import Session
from pronc_server.store.records import Listing
from pronc_server.store.store import Store

KEPT = 8
FRESH_SECONDS = 5.0
"""A copy costs a replay of the latest steps, which is too much for every poll."""


class _Copy(NamedTuple):
    listing: Listing
    made: float
    session: Session


class Copies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._copies: dict[int, _Copy] = {}
        """By the session's key, the last used last."""

    async def get(self, listing: Listing) -> Session:
        """Return a copy that may be a little behind."""
        key = listing.lease.key
        copy = self._copies.pop(key, None)
        if copy is None or (
            copy.listing != listing and time.monotonic() > copy.made + FRESH_SECONDS
        ):
            session = await recovery.follow(self._store, listing)
            copy = _Copy(listing, time.monotonic(), session)
        self._copies[key] = copy
        if len(self._copies) > KEPT:
            del self._copies[next(iter(self._copies))]
        return copy.session
