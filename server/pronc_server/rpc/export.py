"""A session's history, as `ExportHistory` sends it."""

import math
from collections.abc import AsyncIterator

from pronc_api.v1 import sessions_pb2 as wire
from pronc_api.v1.config_pb2 import Mode
from pronc_api.v1.control_pb2 import Source
from pronc_control.settings import InvalidInputError
from pronc_server.fleet.fleet import Fleet
from pronc_server.loop.slices import in_slices
from pronc_server.steps import history
from pronc_server.steps.rows import COST, MODE, SOURCE, STEP, TIME, TURN, TURNS, Layout


async def responses(
    fleet: Fleet, request: wire.ExportHistoryRequest
) -> AsyncIterator[wire.ExportHistoryResponse]:
    """Raises `DamageError` at damaged steps, so that no export has a hole that it does not show."""
    since = request.from_time if request.HasField("from_time") else -math.inf
    until = request.to_time if request.HasField("to_time") else math.inf
    if not since < until:
        raise InvalidInputError("from_time: must be a time before to_time")
    listing = await fleet.listing(request.session)
    key, layout = listing.lease.key, Layout(await fleet.stored_config(listing))
    async for page in history.pages(
        fleet.store, key, layout, since=since, until=until, strict=True
    ):
        rows = [_row_to_wire(layout, row.tolist()) async for row in in_slices(page)]
        yield wire.ExportHistoryResponse(rows=rows)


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
        turn=TURNS.get(row[TURN], ""),
        keep_low=row[layout.keep_low],
        keep_high=row[layout.keep_high],
        baseline=row[layout.baseline],
    )
