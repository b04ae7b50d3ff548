"""The stream on which plants step. Each request goes to the workers that have its sessions."""

import time
import uuid
from collections.abc import AsyncIterator, Awaitable
from typing import Any

import grpc
from grpc import StatusCode

from pronc_api.limits import MAX_STEPS_PER_MESSAGE
from pronc_api.v1 import control_pb2 as wire
from pronc_server import metrics
from pronc_server.access.grants import Access, Grant
from pronc_server.refusal import RefusedError
from pronc_server.rpc.answers import answer, refuse
from pronc_server.rpc.calls import Context, abort, token_of
from pronc_server.workers.crew import Crew


class ControlService:
    def __init__(self, crew: Crew, access: Access, max_streams: int) -> None:
        self._crew = crew
        self._access = access
        self._max_streams = max_streams
        self.draining = False

    async def Control(self, _requests: AsyncIterator[Any], context: Context) -> None:
        token, stream = token_of(context), uuid.uuid4().hex
        metrics.STREAMS.inc()
        try:
            self._access.authenticate(token)
            if metrics.STREAMS.total() > self._max_streams:
                raise RefusedError(
                    StatusCode.RESOURCE_EXHAUSTED,
                    f"the server has its limit of {self._max_streams} open streams: "
                    "let sessions share them, or raise --max-streams",
                )
            while (request := await context.read()) is not grpc.aio.EOF:
                if self.draining:
                    raise RefusedError(StatusCode.UNAVAILABLE, "the server is shutting down")
                grant = self._access.authenticate(token)  # it may have been revoked since
                response = await self._route(request, request.writer or stream, grant)
                response.clock = time.time()
                await context.write(response)
        except RefusedError as error:
            await abort(context, error)
        finally:
            metrics.STREAMS.inc(-1)

    def _route(
        self, request: wire.ControlRequest, writer: str, grant: Grant
    ) -> Awaitable[wire.ControlResponse]:
        crew = self._crew
        if crew.size == 1 or not (owners := [*map(crew.owner, _sessions(request))]):
            return answer(crew.fleet, request, writer, grant)
        if len(set(owners)) > 1:
            return self._divide(request, owners, writer, grant)
        return _settled(crew.ask_worker(owners[0], answer, request, writer, grant), request)

    async def _divide(
        self, request: wire.ControlRequest, owners: list[int], writer: str, grant: Grant
    ) -> wire.ControlResponse:
        """Have each worker take its share of the steps, all at the same time."""
        crew, steps = self._crew, request.steps.steps[:]
        own_first = sorted(set(owners), key=lambda worker: worker != crew.index)
        shares = {worker: wire.ControlRequest() for worker in own_first}
        for owner, step in zip(owners, steps, strict=True):
            shares[owner].steps.steps.append(step)
        asked = {w: crew.ask_worker(w, answer, share, writer, grant) for w, share in shares.items()}
        replies = {w: await _settled(asked[w], share) for w, share in shares.items()}
        outcomes = {w: iter(reply.outcomes.outcomes[:]) for w, reply in replies.items()}
        response = wire.ControlResponse()
        response.outcomes.outcomes.extend([next(outcomes[owner]) for owner in owners])
        return response


def _sessions(request: wire.ControlRequest) -> list[str]:
    """Name a request's sessions, or none if it is to be refused whole."""
    kind = request.WhichOneof("request")
    if kind != "steps":
        return [getattr(request, kind).session] if kind else []
    steps = request.steps.steps[:]
    return [step.session for step in steps] if len(steps) <= MAX_STEPS_PER_MESSAGE else []


async def _settled(
    asked: Awaitable[wire.ControlResponse], request: wire.ControlRequest
) -> wire.ControlResponse:
    """Return a worker's answer. If it has gone, that costs only its own steps, not the stream."""
    try:
        return await asked
    except RefusedError as error:
        response = wire.ControlResponse()
        for _ in request.steps.steps:
            refuse(response.outcomes.outcomes.add().error, error)
        if not request.HasField("steps"):
            refuse(response.error, error)
        return response
