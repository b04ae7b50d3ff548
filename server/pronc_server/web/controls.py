"""What the page's buttons do: the same as the commands, under the same rules."""

from typing import TypeVar

from aiohttp import web
from pydantic import Field

from pronc_api.convert import MODE_CODES
from pronc_api.v1.sessions_pb2 import SetModeRequest
from pronc_control.config import Mode
from pronc_control.savings import pacing
from pronc_control.settings import InvalidInputError, Settings
from pronc_server.fleet.fleet import Fleet
from pronc_server.rpc.session_service import request_mode
from pronc_server.trials import operations, words
from pronc_server.web.gate import GRANT, session_of
from pronc_server.workers.crew import Crew

S = TypeVar("S", bound=Settings)


class _ModeOrder(Settings):
    """The fields of `SetModeRequest`."""

    mode: Mode
    u: tuple[float, ...] = ()
    known: int | None = Field(None, ge=0, lt=2**32)
    expires: float | None = None


class _TrialOrder(Settings):
    block: float | None = None
    washout: float | None = None
    baseline_share: float | None = None


class Controls:
    """Each answers once the change is stored, with what tells when the plant has taken it."""

    def __init__(self, crew: Crew) -> None:
        self._crew = crew

    async def set_mode(self, request: web.Request) -> web.Response:
        name, by, order = await _read(request, _ModeOrder)
        message = SetModeRequest(
            session=name, mode=MODE_CODES[order.mode], **order.model_dump(exclude={"mode"})
        )
        revision = await self._crew.ask(request_mode, name, message, by)
        return web.json_response({"revision": revision})

    async def start_trial(self, request: web.Request) -> web.Response:
        name, by, order = await _read(request, _TrialOrder)
        asked = pacing.Request(**order.model_dump())
        started = await self._crew.ask(operations.start, name, asked, by)
        notes = [f"A figure takes {words.span(started.wait)}.", *started.cautions]
        return web.json_response({"steps": await self._crew.ask(_steps, name), "notes": notes})

    async def stop_trial(self, request: web.Request) -> web.Response:
        name, by, _ = await _read(request, Settings)
        await self._crew.ask(operations.stop, name, by)
        return web.json_response({"steps": await self._crew.ask(_steps, name), "notes": []})


async def _steps(fleet: Fleet, name: str) -> int:
    return fleet.status(await fleet.listing(name)).steps


async def _read(request: web.Request, kind: type[S]) -> tuple[str, str, S]:
    """Return the session, who asks, and the order."""
    name = session_of(request, "control")
    # A browser sends this type to another origin only if that agrees, which this server never does.
    if request.content_type != "application/json":
        raise InvalidInputError("Content-Type: must be application/json")
    try:
        table = await request.json()
    except (ValueError, LookupError, RecursionError):
        raise InvalidInputError("body: is not JSON") from None
    return name, request[GRANT].by("page"), kind.parse(table)
