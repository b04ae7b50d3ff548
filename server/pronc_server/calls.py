"""What every gRPC service does with a call: find its token, and end it with a refusal."""

from typing import Any

import grpc

from pronc_server import metrics
from pronc_server.access import bearer
from pronc_server.refusal import as_refusal

Context = grpc.aio.ServicerContext[Any, Any]


def token_of(context: Context) -> str:
    return bearer(str(dict(context.invocation_metadata() or ()).get("authorization", "")))


async def abort(context: Context, error: Exception) -> None:
    refusal = as_refusal(error)
    metrics.ERRORS[refusal.code].inc()
    await context.abort(refusal.code, refusal.message)
