"""gRPC reflection, for any valid token. Only health checks are open to all."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_reflection.v1alpha.reflection import aio
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionResponse
from grpc_reflection.v1alpha.reflection_pb2_grpc import add_ServerReflectionServicer_to_server

from pronc_server.access.grants import Access
from pronc_server.refusal import RefusedError
from pronc_server.rpc.calls import Context, abort, token_of


class ReflectionService:
    def __init__(self, services: list[str], access: Access) -> None:
        self._standard: Any = aio.ReflectionServicer(services)
        self._access = access

    def add_to(self, server: grpc.aio.Server) -> None:
        add_ServerReflectionServicer_to_server(self, server)  # type: ignore[no-untyped-call]

    async def ServerReflectionInfo(
        self, requests: AsyncIterator[Any], context: Context
    ) -> AsyncIterator[ServerReflectionResponse]:
        try:
            self._access.authenticate(token_of(context))
        except RefusedError as error:
            await abort(context, error)
        async for response in self._standard.ServerReflectionInfo(requests, context):
            yield response
