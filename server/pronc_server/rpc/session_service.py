"""Operations on sessions. `sessions.proto` is their specification."""

import math
import time
from operator import attrgetter

from grpc import StatusCode

from pronc_api import convert
from pronc_api.v1 import sessions_pb2 as wire
from pronc_api.v1.control_pb2 import SOURCE_UNSPECIFIED
from pronc_control.settings import InvalidInputError
from pronc_server.access.grants import Access
from pronc_server.fleet import upkeep
from pronc_server.fleet.fleet import Fleet
from pronc_server.fleet.rollback import roll_back
from pronc_server.loop import aside
from pronc_server.loop.slices import in_slices
from pronc_server.refusal import RefusedError
from pronc_server.rpc import export
from pronc_server.rpc.calls import Context, authorized
from pronc_server.sessions.session import Session
from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import TroubleStanding, is_live
from pronc_server.store import reads
from pronc_server.trials.wire import standing_to_wire
from pronc_server.workers import census
from pronc_server.workers.crew import Crew

SHOWN_EVENTS = 20


class SessionService:
    def __init__(self, crew: Crew, access: Access) -> None:
        self._crew = crew
        self._fleet = crew.fleet
        self._access = access

    async def ListSessions(
        self, _request: wire.ListSessionsRequest, context: Context
    ) -> wire.ListSessionsResponse:
        async with authorized(self._access, context) as grant:
            listings = await self._fleet.store.read(reads.listings)
            covered = sorted((s for s in listings if grant.covers(s.name)), key=attrgetter("name"))
            statuses = await census.statuses(self._crew, covered)
            sessions = [_status_to_wire(status) async for status in in_slices(statuses)]
            return wire.ListSessionsResponse(sessions=sessions)

    async def GetSession(
        self, request: wire.GetSessionRequest, context: Context
    ) -> wire.GetSessionResponse:
        async with authorized(self._access, context, "read", request.session):
            return await self._crew.ask(_show, request.session)

    async def GetPlan(self, request: wire.GetPlanRequest, context: Context) -> wire.GetPlanResponse:
        async with authorized(self._access, context, "read", request.session):
            return await self._crew.ask(_plan, request.session)

    async def ExportHistory(self, request: wire.ExportHistoryRequest, context: Context) -> None:
        async with authorized(self._access, context, "read", request.session):
            async for response in export.responses(self._fleet, request):
                await context.write(response)

    async def SetMode(self, request: wire.SetModeRequest, context: Context) -> wire.SetModeResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            by = grant.by("command")
            revision = await self._crew.ask(request_mode, request.session, request, by)
            return wire.SetModeResponse(revision=revision)

    async def Rollback(
        self, request: wire.RollbackRequest, context: Context
    ) -> wire.RollbackResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            by = grant.by("command")
            step = await self._crew.ask(roll_back, request.session, request.step, by=by)
            return wire.RollbackResponse(step=step)

    async def Prune(self, request: wire.PruneRequest, context: Context) -> wire.PruneResponse:
        async with authorized(self._access, context, "control", request.session):
            if not math.isfinite(request.before):
                raise InvalidInputError("before: must be a finite time")
            key = (await self._fleet.listing(request.session)).lease.key
            return wire.PruneResponse(steps=await upkeep.prune(self._fleet, key, request.before))

    async def DeleteSession(
        self, request: wire.DeleteSessionRequest, context: Context
    ) -> wire.DeleteSessionResponse:
        async with authorized(self._access, context, "control", request.session):
            await self._crew.ask(_delete, request.session, force=request.force)
            return wire.DeleteSessionResponse()


async def request_mode(fleet: Fleet, name: str, request: wire.SetModeRequest, by: str) -> int:
    """Take an operator's request, and return the mode's revision once it is stored."""
    mode, revision = convert.mode_from_wire(request.mode), 0

    def change(session: Session) -> None:
        nonlocal revision
        if mode != "off":
            _require_timely(request, session)
        session.set_mode(mode, request.u[:], by)
        revision = session.modes.revision

    await fleet.change(name, change)
    return revision


async def _show(fleet: Fleet, name: str) -> wire.GetSessionResponse:
    listing, read = await fleet.listing(name), fleet.store.read
    points = await read(reads.restore_times, listing.lease.key)
    events = await read(reads.events, listing.lease.key, limit=SHOWN_EVENTS)
    return wire.GetSessionResponse(
        status=_status_to_wire(fleet.status(listing)),
        config=convert.config_to_wire(await fleet.stored_config(listing)),
        snapshots=[wire.Snapshot(step=step, time=when) for step, when in points.items()],
        events=[wire.Event(**event._asdict()) for event in events],
        clock=time.time(),
    )


async def _plan(fleet: Fleet, name: str) -> wire.GetPlanResponse:
    session, response = await fleet.view(name), wire.GetPlanResponse()
    if plan := await aside.run(session, session.plan):
        response.plan.step, response.plan.time = session.next_step - 1, session.watch.time or 0
        *tables, response.plan.binding = plan
        for field, table in zip(plan._fields, tables, strict=False):
            convert.write_table(getattr(response.plan, field), table)
    return response


async def _delete(fleet: Fleet, name: str, *, force: bool) -> None:
    if is_live(fleet.status(await fleet.listing(name)), time.time()) and not force:
        message = f"the plant of {name!r} is running: stop it first, or use force"
        raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
    await fleet.delete(name)


def _require_timely(request: wire.SetModeRequest, session: Session) -> None:
    if request.HasField("expires") and time.time() > request.expires:
        raise RefusedError(StatusCode.DEADLINE_EXCEEDED, "the request came too late to be taken")
    if request.HasField("known") and request.known != session.modes.revision:
        message = f"another request has meanwhile set the mode to {session.modes.mode}"
        raise RefusedError(StatusCode.FAILED_PRECONDITION, message)


def _status_to_wire(status: Status) -> wire.SessionStatus:
    message = wire.SessionStatus(
        name=status.name,
        controller=status.controller,
        mode=convert.MODE_CODES[status.mode],
        source=convert.SOURCE_CODES[status.source] if status.source else SOURCE_UNSPECIFIED,
        reason=status.reason,
        steps=status.steps,
        last_seen=status.last_seen,
        attached=status.attached,
        alarm=status.alarm,
        phase=status.phase,
        phase_reason=status.phase_reason,
        authority=status.authority,
        mean_cost=status.mean_cost,
        driver=status.driver or "",
        driver_since=status.driver_since,
        plant_time=status.plant_time,
        out_of_range=status.out_of_range,
        cost_unit=status.cost_unit,
        solve_failures=status.solve_failures,
        mode_taken=status.mode_taken,
        mode_revision=status.mode_revision,
        trial=standing_to_wire(status.trial),
    )
    for comparator, value in status.regrets.items():
        message.regrets.add(comparator=comparator, value=value, basis="measured")
    for trouble in TroubleStanding.of(status, time.time()).troubles:
        message.conditions.add(**trouble._asdict())
    return message
