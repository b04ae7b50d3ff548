"""The client for asyncio programs.

async with pronc.aio.connect("127.0.0.1:50051") as client:
    session = await client.open("oven", "oven.toml")
    action = await session.step(y, cost=cost)
"""

import asyncio
import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import Any, Self, Unpack

from pronc import errors
from pronc.config_file import ConfigSource, load_config, read_warm_start
from pronc.link import Link
from pronc.signals import Values, vector
from pronc.stepping import step_together
from pronc.target import Target
from pronc.values import Action, Details, Reading, to_step
from pronc.writer import Writer
from pronc_api import convert
from pronc_api.limits import DEFAULT_ADDRESS, MAX_STEPS_PER_MESSAGE
from pronc_api.v1.control_pb2 import ChangeMode, ControlRequest, Leave, Open
from pronc_control.config import Config, Mode, check_name
from pronc_control.steps import MAX_HISTORY

TIMEOUT = 10.0
WAIT = 3.0
LEAVE_SECONDS = 2.0
STUDY_SECONDS = 0.02
"""The time allowed for each logged reading, on top of the timeout."""


class Session:
    """One plant's session. Get one from `Client.open`."""

    def __init__(self, link: Link, writer: Writer) -> None:
        self._link = link
        self._writer = writer
        self.name: str = writer.name
        self.config: Config = writer.config

    @property
    def mode(self) -> Mode:
        """The last known mode."""
        return self._writer.mirror.mode

    @property
    def next_step(self) -> int:
        """The number of the next step: above 0 on opening if the session was resumed."""
        return self._writer.backlog.next_step

    async def step(
        self, y: Values, cost: float | None = None, **details: Unpack[Details]
    ) -> Action:
        """Report the outputs now and the previous action's cost, and return the next action.

        With a `period`, this returns by the deadline, from the fallback if need be. Without one
        it retries until the client's timeout, and then raises `UnavailableError`.
        """
        with errors.checking():
            step = to_step(Reading(y, cost, **details), self.config)
        [result] = (await step_together(self._link, {self._writer: step})).values()
        if isinstance(result, errors.Error):
            raise result
        return result

    async def set_mode(self, mode: Mode, u: Values | None = None) -> None:
        """Change the mode. `u` is for manual mode, where the default is to stand still.

        With a `period`, a mode that needs no learner takes effect even if the server is away.
        """
        writer = self._writer
        writer.check_ready()
        with errors.checking():
            values = vector("u", u, self.config.inputs)
            change = ChangeMode(session=self.name, mode=convert.mode_to_wire(mode), u=values)
            writer.mirror.modes.check(mode, values)
        writer.abandon()
        local = self.config.period is not None and mode not in ("learning", "frozen")
        seconds = writer.patience if local else self._link.timeout
        try:
            await self._request(ControlRequest(change_mode=change), seconds)
        except errors.UnavailableError as error:
            if not local:
                raise
            writer.backlog.mode_change = change
            writer.backlog.report(str(error))
        writer.mirror.set_mode(mode, values)

    async def close(self) -> None:
        """Tell the server, if it can be reached, that the plant stops on purpose."""
        if self._writer.ended is None:
            self._writer.abandon()
            with suppress(errors.Error):
                await self._request(ControlRequest(leave=Leave(session=self.name)), LEAVE_SECONDS)
        self._writer.end(errors.Error(f"session {self.name!r} is closed: open it again"))

    async def _request(self, request: ControlRequest, seconds: float) -> None:
        """Send a request once the server has every step that came before it."""

        async def attempt() -> None:
            if not self._writer.backlog.clear:
                raise errors.UnavailableError(self._writer.backlog.trouble)
            await self._link.call(request)

        await self._link.persist(attempt, seconds)


class Client:
    """A connection to a server. Get one from `connect`."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._sessions: dict[str, Session] = {}

    async def open(
        self, name: str, config: ConfigSource, *, history: Sequence[Reading] = ()
    ) -> Session:
        """Create a session, or resume it and fence its last writer.

        A new session first learns from `history`: consecutive logged readings, oldest first.
        Without it, it learns from the log that the config's `warm_start` names, if there is one.
        """
        if len(history) > MAX_HISTORY:
            raise errors.LimitError(f"history: at most {MAX_HISTORY} readings, not {len(history)}")
        checked, log = load_config(config)
        if log and not history:
            history = await asyncio.to_thread(read_warm_start, log, checked)
        with errors.checking():
            request = Open(
                session=check_name(name, "session"),
                config=convert.config_to_wire(checked),
                history=[to_step(reading, checked) for reading in history],
            )
        call = partial(self.link.call, ControlRequest(open=request))
        response = await self.link.persist(call, self.link.timeout + STUDY_SECONDS * len(history))
        if earlier := self._sessions.get(name):
            earlier._writer.end(errors.FencedError(f"session {name!r} has been opened again"))
        self._sessions[name] = Session(self.link, Writer(self.link, name, checked, response.opened))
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
            with errors.checking(f"{session.name}: "):
                steps[session._writer] = to_step(reading, session.config)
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

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        await self.close(leave=not isinstance(error, Exception))  # a crash should raise an alarm


class Connecting:
    """What `connect` returns: await it, or use it in `async with`."""

    def __init__(self, target: Target, timeout: float, wait: float) -> None:
        self._target = target
        self._timeout = timeout
        self._wait = wait

    def __await__(self) -> Generator[Any, None, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        self._client = Client(Link(self._target, self._timeout))
        try:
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
) -> Connecting:
    """Connect to the server at HOST:PORT, waiting `wait` seconds for it to appear.

    `ca` is the path of the certificate to trust. The connection uses TLS unless it stays on
    loopback and there is no `ca`. `timeout` bounds each later call.
    """
    return Connecting(Target(address, token, ca), timeout, wait)
