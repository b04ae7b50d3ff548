"""Trials over gRPC. `trials.proto` is the specification."""

from google.protobuf.message import Message

from pronc_api.v1 import trials_pb2 as wire
from pronc_control.savings.pacing import Request
from pronc_server.access.grants import Access
from pronc_server.rpc.calls import Context, authorized
from pronc_server.trials import operations
from pronc_server.workers.crew import Crew


class TrialService:
    def __init__(self, crew: Crew, access: Access) -> None:
        self._crew = crew
        self._access = access

    async def StartTrial(
        self, request: wire.StartTrialRequest, context: Context
    ) -> wire.StartTrialResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            asked = Request(**_given(request, *Request._fields))
            by = grant.by("command")
            return await self._crew.ask(operations.start, request.session, asked, by)

    async def StopTrial(
        self, request: wire.StopTrialRequest, context: Context
    ) -> wire.StopTrialResponse:
        async with authorized(self._access, context, "control", request.session) as grant:
            await self._crew.ask(operations.stop, request.session, grant.by("command"))
            return wire.StopTrialResponse()

    async def GetSavings(
        self, request: wire.GetSavingsRequest, context: Context
    ) -> wire.GetSavingsResponse:
        async with authorized(self._access, context, "read", request.session):
            dates = _given(request, "since", "until")
            return await self._crew.ask(operations.savings, request.session, **dates)


def _given(request: Message, *fields: str) -> dict[str, float]:
    return {field: getattr(request, field) for field in fields if request.HasField(field)}
