"""Operations on sessions. `sessions.proto` is their specification."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grpc import StatusCode

from pronc_api import convert
from pronc_api.v1 import sessions_pb2 as wire
from pronc_api.v1.config_pb2 import Mode
from pronc_api.v1.control_pb2 import SOURCE_UNSPECIFIED, Source
from pronc_control.settings import InvalidInputError
from pronc_server import history, upkeep
from pronc_server.access import Access, Grant, Role
from pronc_server.calls import Context, abort, token_of
from pronc_server.fleet import Fleet
from pronc_server.refusal import RefusedError
from pronc_server.rollback import roll_back
from pronc_server.rows import COST, MODE, SOURCE, STEP, TIME, Layout
from pronc_server.status import Status
from pronc_server.store import reads
from pronc_server.turns import in_turns

SHOWN_EVENTS = 20
RUNNING_SECONDS = 10


class SessionService:
    def __init__(self, fleet: Fleet, access: Access) -> None:
        self._fleet = fleet
        self._access = access

    async def ListSessions(
        self, _request: wire.ListSessionsRequest, context: Context
    ) -> wire.ListSessionsResponse:
        async with self._call(context) as grant:
            statuses = [s for s in await self._fleet.statuses() if grant.covers(s.name)]
            sessions = [_status_to_wire(status) async for status in in_turns(statuses)]
            return wire.ListSessionsResponse(sessions=sessions)

    async def GetSession(
        self, request: wire.GetSessionRequest, context: Context
    ) -> wire.GetSessionResponse:
        async with self._call(context, "read", request.session):
            listing, read = await self._fleet.listing(request.session), self._fleet.store.read
            points = await read(reads.restore_times, listing.lease.key)
            events = await read(reads.events, listing.lease.key, limit=SHOWN_EVENTS)
            return wire.GetSessionResponse(
                status=_status_to_wire(self._fleet.status(listing)),
                config=convert.config_to_wire(await self._fleet.stored_config(listing)),
                snapshots=[wire.Snapshot(step=step, time=when) for step, when in points.items()],
                events=[
                    wire.Event(step=e.step, time=e.plant_time, kind=e.kind, text=e.text)
                    for e in events
                ],
            )

    async def GetPlan(self, request: wire.GetPlanRequest, context: Context) -> wire.GetPlanResponse:
        async with self._call(context, "read", request.session):
            session = await self._fleet.view(request.session)
            response = wire.GetPlanResponse()
            if plan := session.plan():
                response.plan.step, response.plan.time = session.next_step - 1, session.plant_time
                *tables, response.plan.binding = plan
                for field, table in zip(plan._fields, tables, strict=False):
                    convert.write_table(getattr(response.plan, field), table)
            return response

    async def ExportHistory(self, request: wire.ExportHistoryRequest, context: Context) -> None:
        async with self._call(context, "read", request.session):
            listing = await self._fleet.listing(request.session)
            layout = Layout(await self._fleet.stored_config(listing))
            async for page in history.pages(self._fleet.store, listing.lease.key, layout):
                rows = [_row_to_wire(layout, row.tolist()) async for row in in_turns(page)]
                await context.write(wire.ExportHistoryResponse(rows=rows))

    async def SetMode(self, request: wire.SetModeRequest, context: Context) -> wire.SetModeResponse:
        async with self._call(context, "control", request.session):
            mode, u = convert.mode_from_wire(request.mode), request.u[:]
            await self._fleet.change(request.session, lambda session: session.set_mode(mode, u))
            return wire.SetModeResponse()

    async def Rollback(
        self, request: wire.RollbackRequest, context: Context
    ) -> wire.RollbackResponse:
        async with self._call(context, "control", request.session):
            step = await roll_back(self._fleet, request.session, request.step, by="")
            return wire.RollbackResponse(step=step)

    async def Prune(self, request: wire.PruneRequest, context: Context) -> wire.PruneResponse:
        async with self._call(context, "control", request.session):
            if not math.isfinite(request.before):
                raise InvalidInputError("before: must be a finite time")
            key = (await self._fleet.listing(request.session)).lease.key
            return wire.PruneResponse(steps=await upkeep.prune(self._fleet, key, request.before))

    async def DeleteSession(
        self, request: wire.DeleteSessionRequest, context: Context
    ) -> wire.DeleteSessionResponse:
        async with self._call(context, "control", request.session):
            status = self._fleet.status(await self._fleet.listing(request.session))
            if _is_running(status) and not request.force:
                message = f"the plant of {status.name!r} is running: stop it first, or use force"
                raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
            await self._fleet.delete(request.session)
            return wire.DeleteSessionResponse()

    @asynccontextmanager
    async def _call(
        self, context: Context, role: Role | None = None, session: str = ""
    ) -> AsyncIterator[Grant]:
        """Check the caller's token, and turn any failure into the call's status."""
        try:
            grant = self._access.authenticate(token_of(context))
            if role:
                grant.require(role, session)
            yield grant
        except Exception as error:
            await abort(context, error)


def _is_running(status: Status) -> bool:
    quiet = time.time() - (status.last_seen or 0)
    return status.attached and quiet < max(RUNNING_SECONDS, 2 * (status.period or 0))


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
    )
    for comparator, value in status.regrets.items():
        message.regrets.add(comparator=comparator, value=value, basis="measured")
    if status.estimate:
        message.regrets.add(comparator="baseline", basis="estimated", **status.estimate._asdict())
    return message


def _row_to_wire(layout: Layout, row: list[float]) -> wire.HistoryRow:
    return wire.HistoryRow(
        step=int(row[STEP]),
        time=row[TIME],
        y=row[layout.y],
        setpoint=row[layout.setpoint],
        context=row[layout.context],
        u=row[layout.u],
        cost=row[COST],
        mode=Mode.ValueType(int(row[MODE])),
        source=Source.ValueType(int(row[SOURCE])),
    )
