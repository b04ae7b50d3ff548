"""The background task that tells the server what it has missed. Live steps wait for it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from grpc import StatusCode

from pronc import errors
from pronc.backlog import Backlog
from pronc.known_mode import KnownMode
from pronc.link import Link, fits, pauses
from pronc_api.v1.control_pb2 import ChangeMode, Confirm, ControlRequest, Outcome

STEPS_PER_MESSAGE = 100
OUT_OF_RANGE = StatusCode.OUT_OF_RANGE.value[0]

log = logging.getLogger(__name__)


class Courier:
    """In order: the opening, a request for a mode, the steps, and that a mode has been taken."""

    def __init__(
        self, link: Link, backlog: Backlog, modes: KnownMode, finished: Callable[[], None]
    ) -> None:
        self._link = link
        self._backlog = backlog
        self._modes = modes
        self._finished = finished
        self.opening: Callable[[], Awaitable[None]] | None = None
        """Opens a session that has started without the server."""
        self.confirmation: Confirm | None = None
        self.trouble = ""
        """Why the last attempt failed; empty if it succeeded."""
        self.error: errors.Error | None = None
        """A refusal that trying again would not cure."""
        self._task: asyncio.Task[None] | None = None

    @property
    def clear(self) -> bool:
        return self._task is None

    @property
    def down(self) -> bool:
        return self._task is not None and self.trouble != ""

    def start(self, trouble: str = "") -> None:
        """Set out, unless that is under way."""
        if self._task is None:
            self.trouble = trouble
            self._task = asyncio.create_task(self._run())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        waits = pauses()
        while errand := self._next_errand():
            try:
                await errand
                self.trouble = ""
            except (errors.UnavailableError, errors.LimitError, TimeoutError) as error:
                self.trouble = str(error) or "the server is slow"
                await asyncio.sleep(next(waits))
            except errors.Error as error:
                self.error = error
                break
        self._task = None
        self._finished()

    def _next_errand(self) -> Awaitable[None] | None:
        if self.opening:
            return self.opening()
        if self._modes.pending:
            errand = self._request_mode(self._modes.pending)
        elif self._backlog.unreported:
            errand = self._report()
        elif self.confirmation:
            errand = self._confirm(self.confirmation)
        else:
            return None
        return self._in_time(errand)

    async def _in_time(self, errand: Awaitable[None]) -> None:
        async with asyncio.timeout(self._link.timeout):
            await errand

    async def _request_mode(self, request: ChangeMode) -> None:
        try:
            response = await self._link.call(ControlRequest(change_mode=request))
        except errors.InvalidArgumentError as error:  # as when the limits have changed since
            log.warning("session %r gave up a request for a mode: %s", request.session, error)
            confirm = Confirm(session=request.session)
            response = await self._link.call(ControlRequest(confirm=confirm))
        self._modes.answered(request, response.done.in_force)

    async def _confirm(self, confirmation: Confirm) -> None:
        response = await self._link.call(ControlRequest(confirm=confirmation))
        self._modes.hear(response.done.in_force)
        if self.confirmation is confirmation:
            self.confirmation = None

    async def _report(self) -> None:
        backlog, request, changes = self._backlog, ControlRequest(), self._modes.changes
        steps = request.steps.steps
        steps.extend(backlog.since(backlog.stored, STEPS_PER_MESSAGE))
        while not fits(request):
            del steps[len(steps) // 2 :]
        steps[0].after_gap = steps[0].number == backlog.oldest
        response = await self._link.call(request)
        for step, outcome in zip(steps, response.outcomes.outcomes, strict=True):
            if outcome.HasField("error"):
                self._refused(step.session, step.number, outcome)
                return
            backlog.stored = step.number + 1
            # A plant whose every answer comes late must still hear of a stop.
            self._modes.hear_action(outcome.action, changes)

    def _refused(self, name: str, number: int, outcome: Outcome) -> None:
        error = errors.from_code(outcome.error.code, outcome.error.message)
        if outcome.error.code == OUT_OF_RANGE:
            self._backlog.stored = outcome.next_step
        elif isinstance(error, errors.InvalidArgumentError | errors.LimitError):
            log.warning("session %r could not report step %d: %s", name, number, error)
            self._backlog.drop_through(number)
        else:
            raise error
