"""Opens a session: with the server, or from what was remembered while the server is away."""

import logging
from functools import partial

from pronc import errors
from pronc.link import Link
from pronc.local_session import LocalSession
from pronc.memory import Memory
from pronc.state_file import StateFile
from pronc.writer import Writer
from pronc_api.v1.control_pb2 import ControlRequest, Open, Opened
from pronc_control.config import Config

GLANCE_SECONDS = 0.1
"""How long to try a server that has just been found to be away."""
WARM_START_SECONDS = 0.02
"""The time allowed for each logged reading, on top of the timeout."""

log = logging.getLogger(__name__)


async def open_session(link: Link, file: StateFile | None, request: Open, config: Config) -> Writer:
    """`request.keep_mode` says that the config gives no mode."""
    name, mode_given = request.session, not request.keep_mode
    recall = partial(Memory.load, file, name, config) if file else lambda: None
    memory, seconds = recall(), link.timeout + WARM_START_SECONDS * len(request.history)
    # A request that is waiting must be ordered against the file's, which only this end can do.
    request.keep_mode |= bool(memory and memory.pending)
    can_start = config.period is not None and memory is not None and memory.whole
    opened, absence = None, ""
    try:
        opened = await _ask(link, request, GLANCE_SECONDS if can_start and link.away else seconds)
    except errors.UnavailableError as error:
        if not can_start:
            raise
        link.away = request.keep_mode = True
        absence = str(error)
        log.warning("session %r starts alone, in the mode that it last knew: %s", name, error)

    memory = recall() or memory  # a client that is only now fenced may have added to it
    if memory and link.offset is None:
        link.offset = memory.offset
    local = LocalSession(link, name, config, file, memory or Memory(opened or Opened()))
    writer = Writer(link, name, config, local)

    def join(opened: Opened, *, running: bool) -> None:
        writer.epoch = opened.last_action.epoch
        local.join(opened, running=running)

    async def open_later() -> None:
        join(await _ask(link, request, seconds), running=True)
        writer.courier.opening = None

    if opened is None:
        writer.courier.opening = open_later
        local.save()
    else:
        join(opened, running=False)
    edited = mode_given and memory is not None and memory.config_mode not in (None, config.mode)
    if edited and request.keep_mode:  # the server was not told, so this end asks
        local.modes.ask(config.mode, (), link.clock(), from_file=True)
    if opened is None or local.modes.pending or local.backlog.unreported:
        writer.courier.start(absence)
    return writer


async def _ask(link: Link, request: Open, seconds: float) -> Opened:
    response = await link.persist(partial(link.call, ControlRequest(open=request)), seconds)
    return response.opened
