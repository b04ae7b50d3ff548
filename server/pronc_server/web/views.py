"""The JSON that the page polls. Any replica can answer, as all of it can come from the store."""

import logging
import time
from collections.abc import Mapping
from functools import partial

from aiohttp import web

from pronc_control.settings import InvalidInputError
from pronc_server.fleet.fleet import Fleet
from pronc_server.loop import aside
from pronc_server.loop.slices import gently
from pronc_server.sessions.session import Session
from pronc_server.sessions.trouble import TroubleStanding
from pronc_server.steps.rows import Layout
from pronc_server.store import reads
from pronc_server.store.database import Database
from pronc_server.store.records import Event
from pronc_server.trials import operations, report
from pronc_server.web import traces
from pronc_server.web.envelope import envelope
from pronc_server.web.gate import GRANT, cookie_name, session_of
from pronc_server.web.standings import describe
from pronc_server.web.survey import survey
from pronc_server.workers import census
from pronc_server.workers.crew import Crew

log = logging.getLogger(__name__)

FLEET_ROWS = 100
MOST_FLEET_ROWS = 1000
EVENTS = 100
LANDMARKS = ("mode", "fault", "alarm")
"""The kinds of event that a flood of others must not push off the axis."""
CHANGES = ("mode", "config", "trial", "rollback")
"""The kinds of event that someone asked for."""


class Views:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew

    async def sessions(self, request: web.Request) -> web.Response:
        """The first `rows` sessions whose names contain `filter`, trouble first."""
        grant, wanted = request[GRANT], request.query.get("filter", "").casefold()
        rows = min(_number(request.query, "rows", FLEET_ROWS), MOST_FLEET_ROWS)
        listings = await self._crew.fleet.store.read(reads.listings)
        covered = [listing for listing in listings if grant.covers(listing.name)]
        standings = await survey(await census.statuses(self._crew, covered))
        matches = [s for s in standings if wanted in s.status.name.casefold()]
        calm = [standing.status for standing in standings if not standing.troubles]
        return _reply(
            request,
            total=len(standings),
            troubled=len(standings) - len(calm),
            starting=sum(status.attached and not status.steps for status in calm),
            left=sum(not status.attached for status in calm),
            matches=len(matches),
            more=rows < min(len(matches), MOST_FLEET_ROWS),
            sessions=[describe(standing) async for standing in gently(matches[:rows])],
        )

    async def session(self, request: web.Request) -> web.Response:
        """A session, and its history from step `first` to `last`, or for its last `span` steps."""
        name = session_of(request, "read")
        return _reply(request, **await self._crew.ask(_session, name, dict(request.query)))

    async def response(self, request: web.Request) -> web.Response:
        """The learned step response, by output and then by input."""
        return _reply(request, **await self._crew.ask(_response, session_of(request, "read")))

    async def report(self, request: web.Request) -> web.Response:
        """What `pronc savings --out` writes."""
        savings = await self._crew.ask(operations.savings, session_of(request, "read"))
        return web.Response(text=report.render(savings), content_type="text/html")


async def _session(fleet: Fleet, name: str, query: Mapping[str, str]) -> dict[str, object]:
    listing, store = await fleet.listing(name), fleet.store
    config, session = await fleet.stored_config(listing), await fleet.glance(listing)
    await aside.free(session)
    status = fleet.status(listing)
    first, last = _window(query, status.steps)
    # Nothing is awaited since the status was taken, so the plan starts where the history ends.
    ahead = last + 1 >= status.steps and status.mode not in ("manual", "off")
    plan = await aside.run(session, partial(_plan, session)) if ahead else None
    key, layout = listing.lease.key, Layout(config)
    points = await envelope(store, key, layout, first, last)
    # A change of mode belongs to the step to come, which may be one past the last.
    events = await store.read(_read_events, key, first, last + 1)
    return {
        "status": describe(TroubleStanding.of(status, time.time())),
        "config": config.model_dump(mode="json", include={"inputs", "outputs", "context"}),
        "baseline": config.baseline.kind,
        "action": session.last and session.last.u,
        "events": [event._asdict() for event in events],
        "events_omitted": len(events) >= EVENTS,
        "changes": [event._asdict() for event in await store.read(_read_changes, key)],
        "first": first,
        "history": traces.history(points, layout, status, session.ledger.comparators),
        "plan": plan,
    }


async def _response(fleet: Fleet, name: str) -> dict[str, object]:
    session = await fleet.glance(await fleet.listing(name))
    step, response = session.next_step, await aside.run(session, session.step_response)
    if response is None:
        return {"step": step, "curves": None}
    curves = [list(map(traces.pack, output)) for output in response.transpose(1, 2, 0)]
    return {"step": step, "curves": curves}


def _reply(request: web.Request, **fields: object) -> web.Response:
    grant, signed_in = request[GRANT], cookie_name(request) in request.cookies
    viewer = {"name": grant.name, "role": grant.role, "signed_in": signed_in}
    return web.json_response({"now": time.time(), "viewer": viewer, **fields})


def _plan(session: Session) -> traces.Json | None:
    """A learner that fails must not take with it the view from which its plant is stopped."""
    try:
        plan = session.plan()
    except Exception:
        log.exception("the plan cannot be shown", extra={"session": session.name})
        return None
    return plan and traces.plan(plan, session.next_step - 1)


def _number(query: Mapping[str, str], field: str, default: int) -> int:
    text = query.get(field, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) <= 18):
        raise InvalidInputError(f"{field}: {text[:40]!r} is not a whole number")
    return int(text)


def _window(query: Mapping[str, str], steps: int) -> tuple[int, int]:
    newest = max(steps - 1, 0)
    last = min(_number(query, "last", newest), newest)
    first = _number(query, "first", max(last + 1 - _number(query, "span", last + 1), 0))
    return min(first, last), last


def _read_events(database: Database, key: int, first: int, last: int) -> list[Event]:
    events = set(reads.events(database, key, first, last, limit=EVENTS))
    if len(events) == EVENTS:
        for kind in LANDMARKS:
            events.update(reads.events(database, key, first, last, kind=kind, limit=EVENTS))
    return sorted(events)


def _read_changes(database: Database, key: int) -> list[Event]:
    """Return the latest of each kind, so that many changes of mode hide no rollback."""
    return sorted(
        event for kind in CHANGES for event in reads.events(database, key, kind=kind, limit=EVENTS)
    )
