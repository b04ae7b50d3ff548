"""The client for ordinary programs: `pronc.aio`, run on one background thread."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Mapping, Sequence
from functools import cache
from types import TracebackType
from typing import Any, Generic, Self, TypeVar, Unpack

from pronc import aio
from pronc.config_file import ConfigSource
from pronc.errors import Error
from pronc.forks import refuse_forked_child
from pronc.mode_requests import PROMPT_SECONDS
from pronc.signals import Values
from pronc.values import Action, Details, Reading
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_control.config import Config, Mode

T = TypeVar("T")

_starting = threading.RLock()
"""Reentrant, since a signal handler may stop a plant in the middle of a call."""


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="pronc", daemon=True).start()
    return loop


def _run(work: Coroutine[Any, Any, T]) -> T:
    try:
        refuse_forked_child()
    except Error:
        work.close()
        raise
    with _starting:
        loop = _background_loop()
    errand = _Errand(work)
    try:
        loop.call_soon_threadsafe(errand.start)
        errand.done.acquire()
    except BaseException:  # as after Ctrl-C
        loop.call_soon_threadsafe(errand.cancel)
        raise
    return errand.result()


class _Errand(Generic[T]):
    """`run_coroutine_threadsafe`, less its second future and a round of the loop."""

    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self._work = work
        self._task: asyncio.Task[None] | None = None
        self._error: BaseException | None = None
        self.done = threading.Lock()
        self.done.acquire()

    def start(self) -> None:
        self._task = asyncio.create_task(self._run())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._task.add_done_callback(lambda _: self._work.close())  # if it never began

    def result(self) -> T:
        if self._error:
            raise self._error
        return self._value

    async def _run(self) -> None:
        try:
            self._value = await self._work
        except BaseException as error:
            self._error = error
        self.done.release()


class Session:
    """One plant's session. Get one from `Client.open`."""

    def __init__(self, inner: aio.Session) -> None:
        self._inner = inner
        self.name: str = inner.name
        self.config: Config = inner.config

    @property
    def mode(self) -> Mode:
        """The last known mode."""
        return self._inner.mode

    @property
    def next_step(self) -> int:
        """The number of the next step: above 0 on opening if the session was resumed."""
        return self._inner.next_step

    def step(self, y: Values, cost: float | None = None, **details: Unpack[Details]) -> Action:
        """Report the outputs and the last action's cost; return the next. See `aio.Session`."""
        return _run(self._inner.step(y, cost, **details))

    def set_mode(self, mode: Mode, u: Values | None = None) -> None:
        """Change the mode, from any thread. See `aio.Session.set_mode`."""
        _run(self._inner.set_mode(mode, u))

    def confirm(self, seconds: float = PROMPT_SECONDS) -> None:
        """Bring `mode` up to date, and raise if this client is no longer the session's writer."""
        _run(self._inner.confirm(seconds))

    def close(self) -> None:
        """Tell the server, if it can be reached, that the plant stops on purpose."""
        _run(self._inner.close())


class Client:
    """A connection to a server, which threads may share. Get one from `connect`."""

    def __init__(self, inner: aio.Client) -> None:
        self._inner = inner

    def open(
        self,
        name: str,
        config: ConfigSource,
        *,
        history: Sequence[Reading] = (),
        new_mode: Mode = "learning",
    ) -> Session:
        """Create a session, or resume it and fence its last writer. See `aio.Client.open`."""
        return Session(_run(self._inner.open(name, config, history=history, new_mode=new_mode)))

    def step_many(self, readings: Mapping[Session, Reading]) -> dict[Session, Action | Error]:
        """Step many sessions in one message. See `aio.Client.step_many`."""
        results = _run(self._inner.step_many({s._inner: value for s, value in readings.items()}))
        return {session: results[session._inner] for session in readings}

    def close(self, *, leave: bool = True) -> None:
        """Disconnect. Unless the sessions `leave` first, their plants show as silent."""
        _run(self._inner.close(leave=leave))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        _run(self._inner.__aexit__(kind, error, trace))


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
    timeout: float = aio.TIMEOUT,
    wait: float = aio.WAIT,
    remember: bool = True,
) -> Client:
    """Connect to the server at HOST:PORT. The arguments are those of `aio.connect`."""
    connecting = aio.connect(
        address, token=token, ca=ca, timeout=timeout, wait=wait, remember=remember
    )
    return Client(_run(connecting.__aenter__()))
