"""The plant's own requests for a mode.

A request that raises must have no effect, but one that was sent may be carried out at any later
time. So whatever can fail comes first, and sends no request. Then the request takes effect here
and is kept in the file, and from there on it is only a matter of delivering it.
"""

import asyncio
import time
from contextlib import suppress

from pronc import errors
from pronc.known_mode import NEED_NO_LEARNER
from pronc.link import POLL_SECONDS, Link, pauses
from pronc.writer import Writer
from pronc_api.v1.control_pb2 import Confirm, ControlRequest, ModeInForce
from pronc_control.config import Mode

PROMPT_SECONDS = 0.5
"""The longest wait for the server over a request that does not need it."""


async def request_mode(link: Link, writer: Writer, mode: Mode, u: list[float]) -> None:
    modes, courier = writer.modes, writer.courier
    local = mode == "off" or (writer.config.period is not None and mode in NEED_NO_LEARNER)
    seconds = min(writer.patience, PROMPT_SECONDS) if local else link.timeout
    writer.check_holds_file()
    if mode == "off":
        made, heard = link.clock(), True
    else:
        made, heard = await _prepare(link, writer, seconds, local=local)
    writer.abandon()
    before = modes.pending
    modes.ask(mode, u, made)
    request = modes.pending
    courier.start()
    if mode == "off" and writer.hurry:
        writer.hurry()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds if heard else 0):
            for pause in pauses(POLL_SECONDS):
                if modes.pending is not request or courier.error or (local and courier.down):
                    break
                await asyncio.sleep(pause)
    if modes.pending is not request:
        return
    if courier.error:
        modes.set_pending(before)
        writer.end(courier.error)
        raise courier.error
    courier.trouble = courier.trouble or "the server is slow"


async def confirm(link: Link, writer: Writer, seconds: float) -> ModeInForce:
    """Ask which mode is in force, and whether this client is still the session's writer."""

    async def attempt() -> ModeInForce:
        writer.check_holds_file()
        if writer.courier.opening:
            raise errors.UnavailableError(writer.courier.trouble)
        response = await link.call(ControlRequest(confirm=Confirm(session=writer.name)))
        return response.done.in_force

    try:
        in_force = await link.persist(attempt, seconds)
    except (errors.FencedError, errors.NotFoundError) as error:
        writer.end(error)
        raise
    writer.modes.hear(in_force)
    return in_force


async def _prepare(
    link: Link, writer: Writer, seconds: float, *, local: bool
) -> tuple[float, bool]:
    """Return when a request is made, on the server's clock, and whether the server answers."""
    modes, started = writer.modes, time.monotonic()
    latest, in_force = modes.latest, None
    try:
        if not (local and writer.courier.down):
            in_force = await confirm(link, writer, seconds)
    except errors.UnavailableError:
        if not local:
            raise
    writer.check_open()
    # It dates from the call, not from the link's return. A prompt answer counts as no wait.
    made = link.clock() - max(time.monotonic() - started - PROMPT_SECONDS, 0)
    own = modes.asked > started
    if own or (in_force is not None and in_force.made > max(latest, made)):
        raise errors.ConflictError(f"a later request has meanwhile set the mode to {modes.mode}")
    return made, in_force is not None
