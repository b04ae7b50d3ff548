"""Trials over gRPC. `trials.proto` is the specification."""

from google.protobuf.message import Message

from pronc_api.v1 import trials_pb2 as wire
from pronc_control.savings.pacing import Request
from pronc_server.access.grants import Access
from pronc_server.fleet.fleet import Fleet
from pronc_server.rpc.calls import Context, authorized
from pronc_server.trials import desk


class TrialService:
    def __init__(self, fleet: Fleet, access: Access) -> None:
        self._fleet = fleet
        self._access = access

    async def StartTrial(
        self, request: wire.StartTrialRequest, context: Context
    ) -> wire.StartTrialResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            asked = Request(**_given(request, *Request._fields))
            return await desk.start(self._fleet, request.session, asked, grant.by("command"))

    async def StopTrial(
        self, request: wire.StopTrialRequest, context: Context
    ) -> wire.StopTrialResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            await desk.stop(self._fleet, request.session, grant.by("command"))
            return wire.StopTrialResponse()

    async def GetSavings(
        self, request: wire.GetSavingsRequest, context: Context
    ) -> wire.GetSavingsResponse:
        async with authorized(self._access, context, "read", request.session):
            dates = _given(request, "since", "until")
            return await desk.savings(self._fleet, request.session, **dates)


def _given(request: Message, *fields: str) -> dict[str, float]:
    return {field: getattr(request, field) for field in fields if request.HasField(field)}
