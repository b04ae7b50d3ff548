"""The JSON that the page polls. Any replica can answer, as all of it can come from the store."""

import base64
import time
from typing import Any

import numpy as np
from aiohttp import web

from pronc_api.convert import SOURCES
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError
from pronc_server import recovery
from pronc_server.fleet import Fleet
from pronc_server.rows import COST, SOURCE, STEP, TIME, Layout
from pronc_server.store import reads
from pronc_server.store.database import Database
from pronc_server.store.records import Event, Listing
from pronc_server.trouble import Standing
from pronc_server.web.envelope import Envelope, envelope
from pronc_server.web.gate import COOKIE, GRANT
from pronc_server.web.survey import gently, survey

Json = dict[str, Any]

FLEET_ROWS = 100
EVENTS = 100
LANDMARKS = ("mode", "fault", "alarm")
"""The kinds of event that a flood of others must not push off the axis."""


class Views:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    async def sessions(self, request: web.Request) -> web.Response:
        """The first sessions whose names contain `filter`, trouble first."""
        grant, wanted = request[GRANT], request.query.get("filter", "").casefold()
        listings = await self._fleet.store.read(reads.listings)
        standings = await survey(self._fleet.status(s) for s in listings if grant.covers(s.name))
        matches = [s for s in standings if wanted in s.status.name.casefold()]
        return _reply(
            request,
            total=len(standings),
            troubled=sum(bool(standing.troubles) for standing in standings),
            left=sum(not standing.status.attached for standing in standings),
            matches=len(matches),
            sessions=[_describe(standing) async for standing in gently(matches[:FLEET_ROWS])],
        )

    async def session(self, request: web.Request) -> web.Response:
        """A session, and its history from step `first` to `last`, or for its last `span` steps."""
        listing, store = await self._listing(request), self._fleet.store
        status, config = self._fleet.status(listing), await self._fleet.stored_config(listing)
        first, last = _window(request, status.steps)
        key, layout = listing.lease.key, Layout(config)
        points = await envelope(store, key, layout, first, last)
        comparators = await self._comparators(listing)
        # A change of mode belongs to the step to come, which may be one past the last.
        events = await store.read(_read_events, key, first, last + 1)
        return _reply(
            request,
            status=_describe(Standing.of(status, time.time())),
            config=config.model_dump(mode="json", include={"inputs", "outputs", "context"}),
            baseline=config.baseline.kind,
            sources=SOURCES,
            events=[event._asdict() for event in events],
            events_omitted=len(events) >= EVENTS,
            history=_history(points, layout, comparators),
        )

    async def response(self, request: web.Request) -> web.Response:
        """The learned step response, by output and then by input."""
        listing = await self._listing(request)
        session = self._fleet.current(listing) or await recovery.peek(self._fleet.store, listing)
        step, response = session.next_step, session.failsafe.learner.step_response()
        if response is None:
            return _reply(request, step=step, curves=None)
        curves = [[_pack(curve) for curve in output] for output in response.transpose(1, 2, 0)]
        return _reply(request, step=step, curves=curves)

    async def _listing(self, request: web.Request) -> Listing:
        name = request.query.get("session", "")
        request[GRANT].require("read", name)
        return await self._fleet.listing(name)

    async def _comparators(self, listing: Listing) -> list[str]:
        """Return the comparators in the order of their columns, which a status does not keep."""
        session = self._fleet.current(listing) or await recovery.peek(self._fleet.store, listing)
        return session.ledger.comparators


def _reply(request: web.Request, **fields: object) -> web.Response:
    return web.json_response({"now": time.time(), "signed_in": COOKIE in request.cookies, **fields})


def _window(request: web.Request, steps: int) -> tuple[int, int]:
    def number(field: str, default: int) -> int:
        text = request.query.get(field, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) <= 18):
            raise InvalidInputError(f"{field}: {text[:40]!r} is not a whole number of steps")
        return int(text)

    newest = max(steps - 1, 0)
    last = min(number("last", newest), newest)
    first = number("first", max(last + 1 - number("span", last + 1), 0))
    return min(first, last), last


def _describe(standing: Standing) -> Json:
    status = standing.status
    return status._asdict() | {
        "troubles": [trouble._asdict() for trouble in standing.troubles],
    }


def _history(points: Envelope, layout: Layout, comparators: list[str]) -> Json:
    def band(column: int) -> Json:
        return {name: _pack(table[:, column]) for name, table in points._asdict().items()}

    def bands(columns: slice) -> list[Json]:
        return [band(column) for column in range(layout.width)[columns]]

    def means(columns: slice) -> list[Json]:
        return [_pack(column) for column in points.mean[:, columns].T]

    return {
        "step": band(STEP),
        "time": _pack(points.mean[:, TIME]),
        "source": band(SOURCE),
        "cost": band(COST),
        "outputs": bands(layout.y),
        "setpoints": means(layout.setpoint),
        "inputs": bands(layout.u),
        "context": bands(layout.context),
        "regrets": list(zip(comparators, means(layout.regrets), strict=False)),
        "estimate": dict(zip(("mean", "low", "high"), means(layout.estimate), strict=True)),
    }


def _pack(values: Array) -> Json:
    """Raw doubles carry NaN, which JSON cannot, and cost the event loop no formatting."""
    return {"doubles": base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()}


def _read_events(database: Database, key: int, first: int, last: int) -> list[Event]:
    events = set(reads.events(database, key, first, last, limit=EVENTS))
    if len(events) == EVENTS:
        for kind in LANDMARKS:
            events.update(reads.events_of_kind(database, key, kind, first, last, limit=EVENTS))
    return sorted(events)
