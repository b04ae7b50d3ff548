"""What every gRPC service does with a call: find its token, and end it with a refusal."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from pronc_server import metrics
from pronc_server.access.grants import Access, Grant, Role, bearer
from pronc_server.refusal import as_refusal

Context = grpc.aio.ServicerContext[Any, Any]


def token_of(context: Context) -> str:
    return bearer(str(dict(context.invocation_metadata() or ()).get("authorization", "")))


async def abort(context: Context, error: Exception) -> None:
    refusal = as_refusal(error)
    metrics.ERRORS[refusal.code].inc()
    await context.abort(refusal.code, refusal.message)


@asynccontextmanager
async def authorized(
    access: Access, context: Context, role: Role | None = None, session: str = ""
) -> AsyncIterator[Grant]:
    """Check the caller's token, and turn any failure into the call's status."""
    try:
        grant = access.authenticate(token_of(context))
        if role:
            grant.require(role, session)
        yield grant
    except Exception as error:
        await abort(context, error)
