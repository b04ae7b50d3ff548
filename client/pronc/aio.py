"""The client for asyncio programs.

For example:

    async with pronc.aio.connect("127.0.0.1:50051") as client:
        session = await client.open("oven", "oven.toml")
        action = await session.step(y, cost=cost)
"""

import asyncio
import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self, Unpack

from pronc import errors, mode_requests
from pronc.config_file import ConfigSource, load_config, read_warm_start
from pronc.link import Link
from pronc.opening import open_session
from pronc.signals import Values, vector
from pronc.state_file import StateFile, folder_for, holds_sessions
from pronc.stepping import step_together
from pronc.target import Target
from pronc.values import Action, Details, Reading, to_step
from pronc.writer import Writer
from pronc_api import convert
from pronc_api.limits import DEFAULT_ADDRESS, MAX_STEPS_PER_MESSAGE
from pronc_api.v1.control_pb2 import ControlRequest, Leave, Open
from pronc_control.config import Config, Mode, check_name
from pronc_control.steps import MAX_HISTORY

TIMEOUT = 10.0
WAIT = 3.0
LEAVE_SECONDS = 2.0


class Session:
    """One plant's session. Get one from `Client.open`."""

    def __init__(self, link: Link, writer: Writer, closed: Callable[["Session"], None]) -> None:
        self._link = link
        self._writer = writer
        self._closed = closed
        self.name: str = writer.name
        self.config: Config = writer.config

    @property
    def mode(self) -> Mode:
        """The last known mode."""
        return self._writer.modes.mode

    @property
    def next_step(self) -> int:
        """The number of the next step: above 0 on opening if the session was resumed."""
        return self._writer.local.backlog.next_step

    async def step(
        self, y: Values, cost: float | None = None, **details: Unpack[Details]
    ) -> Action:
        """Report the outputs now and the previous action's cost, and return the next action.

        With a `period`, this returns by the deadline, from the fallback if need be. Without one
        it retries until the client's timeout, and then raises `UnavailableError`, except in `off`.
        """
        with errors.checking():
            step = to_step(Reading(y, cost, **details), self.config, self._writer.local.check)
        [result] = (await step_together(self._link, {self._writer: step})).values()
        if isinstance(result, errors.Error):
            raise result
        return result

    async def set_mode(self, mode: Mode, u: Values | None = None) -> None:
        """Change the mode. `u` is for manual mode, where the default is to stand still.

        `off` takes effect at once, even in the middle of a step and with the server away. With a
        `period`, `manual` and `shadow` need no server either. If this raises, it has no effect.
        """
        with errors.checking():
            convert.mode_to_wire(mode)
            values = vector("u", u, self.config.inputs)
            self._writer.local.mirror.modes.check(mode, values)
        await mode_requests.request_mode(self._link, self._writer, mode, values)

    async def confirm(self, seconds: float = mode_requests.PROMPT_SECONDS) -> None:
        """Bring `mode` up to date, and raise if this client is no longer the session's writer.

        If the server does not answer in time, nothing is known against it, and this returns.
        """
        with suppress(errors.UnavailableError):
            await mode_requests.confirm(self._link, self._writer, seconds)

    async def close(self) -> None:
        """Tell the server, if it can be reached, that the plant stops on purpose."""
        if self._writer.ended is None:
            self._writer.abandon()
            with suppress(errors.Error):
                await self._link.persist(self._leave, LEAVE_SECONDS)
        self._writer.end(errors.Error(f"session {self.name!r} is closed: open it again"))
        self._closed(self)

    async def _leave(self) -> None:
        """Leave, once the server has all that came before."""
        self._writer.check_open()
        if not self._writer.courier.clear:
            raise errors.UnavailableError(self._writer.courier.trouble)
        await self._link.call(ControlRequest(leave=Leave(session=self.name)))


class Client:
    """A connection to a server. Get one from `connect`."""

    def __init__(self, link: Link, folder: Path | None) -> None:
        self.link = link
        self._folder = folder
        self._sessions: dict[str, Session] = {}

    async def open(
        self,
        name: str,
        config: ConfigSource,
        *,
        history: Sequence[Reading] = (),
        new_mode: Mode = "learning",
    ) -> Session:
        """Create a session, or resume it and fence its last writer.

        A new session first learns from `history`: consecutive logged readings, oldest first.
        Without it, it learns from the log that the config's `warm_start` names, if there is one.
        It starts in `new_mode`, unless the config gives a mode.

        With a `period`, a session that this user has run before starts even if the server is away.
        """
        if not hasattr(history, "__len__") or not all(isinstance(r, Reading) for r in history):
            raise errors.InvalidArgumentError(
                "history: must be a list of pronc.Reading. For a log, put warm_start in the config"
            )
        if len(history) > MAX_HISTORY:
            raise errors.LimitError(f"history: at most {MAX_HISTORY} readings, not {len(history)}")
        checked, log = load_config(config)
        if log and not history:
            history = await asyncio.to_thread(read_warm_start, log, checked)
        with errors.checking():
            request = Open(session=check_name(name, "session"))
            if "mode" not in checked.model_fields_set:
                convert.mode_to_wire(new_mode)
                checked, request.keep_mode = checked.model_copy(update={"mode": new_mode}), True
            request.config.CopyFrom(convert.config_to_wire(checked))
        for index, reading in enumerate(history):
            with errors.checking(f"history[{index}]."):
                request.history.append(to_step(reading, checked))
            request.history[-1].ClearField("forecast")  # what came of it is in the history itself
        file = StateFile(self._folder, name) if self._folder else None
        writer = await open_session(self.link, file, request, checked)
        if earlier := self._sessions.get(name):
            earlier._writer.local.release()
            earlier._writer.end(errors.FencedError(f"session {name!r} has been opened again"))
        self._sessions[name] = Session(self.link, writer, self._forget)
        return self._sessions[name]

    async def step_many(
        self, readings: Mapping[Session, Reading]
    ) -> dict[Session, Action | errors.Error]:
        """Step many sessions in one message.

        A bad reading raises before any is sent. After that, a session that fails has its error
        in place of an action, so that the others' actions are not lost.
        """
        if len(readings) > MAX_STEPS_PER_MESSAGE:
            raise errors.LimitError(f"readings: at most {MAX_STEPS_PER_MESSAGE} in one call")
        steps = {}
        for session, reading in readings.items():
            if session._link is not self.link:
                raise errors.InvalidArgumentError(f"{session.name}: another client opened it")
            if not isinstance(reading, Reading):
                raise errors.InvalidArgumentError(f"{session.name}: must be a pronc.Reading")
            with errors.checking(f"{session.name}: "):
                writer = session._writer
                steps[writer] = to_step(reading, session.config, writer.local.check)
        results = await step_together(self.link, steps)
        return {session: results[session._writer] for session in readings}

    async def close(self, *, leave: bool = True) -> None:
        """Disconnect. Unless the sessions `leave` first, their plants show as silent."""
        sessions, self._sessions = self._sessions.values(), {}
        if leave:
            await asyncio.gather(*(session.close() for session in sessions))
        for session in sessions:
            session._writer.end(errors.Error("the client is closed: connect again"))
        await self.link.close()

    def _forget(self, session: Session) -> None:
        if self._sessions.get(session.name) is session:  # or the name has been opened again
            del self._sessions[session.name]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        await self.close(leave=not isinstance(error, Exception))  # a crash should raise an alarm


class Connecting:
    """What `connect` returns: await it, or use it in `async with`."""

    def __init__(self, target: Target, timeout: float, wait: float, *, remember: bool) -> None:
        self._target = target
        self._folder = folder_for(target.address) if remember else None
        self._timeout = timeout
        self._wait = wait

    def __await__(self) -> Generator[Any, None, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        self._client = Client(Link(self._target, self._timeout), self._folder)
        known = self._folder is not None and holds_sessions(self._folder)
        try:
            with suppress(errors.UnavailableError) if known else nullcontext():
                await self._client.link.greet(self._wait)
        except BaseException:
            await self._client.close()
            raise
        return self._client

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        await self._client.__aexit__(kind, error, trace)


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
    timeout: float = TIMEOUT,
    wait: float = WAIT,
    remember: bool = True,
) -> Connecting:
    """Connect to the server at HOST:PORT, waiting `wait` seconds for it to appear.

    `ca` is the path of the certificate to trust. The connection uses TLS unless it stays on
    loopback and there is no `ca`. `timeout` bounds each later call.

    With `remember`, each session keeps a small file, by which it survives a restart. If there are
    such files for this address, a server that is away is no error.
    """
    return Connecting(Target(address, token, ca), timeout, wait, remember=remember)
