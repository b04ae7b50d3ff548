"""The steps that the server may lack, and the background task that reports them."""

import asyncio
from collections import deque
from itertools import islice

from grpc import StatusCode

from pronc import errors
from pronc.link import Link, pauses
from pronc_api.convert import SOURCE_CODES
from pronc_api.v1.control_pb2 import ChangeMode, ControlRequest, Outcome, Step, Steps, Taken
from pronc_control.steps import Decision

KEPT_STEPS = 1000
STEPS_PER_MESSAGE = 100
OUT_OF_RANGE = StatusCode.OUT_OF_RANGE.value[0]


class Backlog:
    """Keeps the latest steps, answered ones too: a power cut can take those from the store."""

    def __init__(self, link: Link, next_step: int) -> None:
        self._link = link
        self._steps: deque[tuple[Step, Decision]] = deque(maxlen=KEPT_STEPS)
        self.next_step = next_step
        self._stored = next_step
        """The first step that the server is not known to have."""
        self.mode_change: ChangeMode | None = None
        """A change that took effect here while the server could not be told."""
        self.trouble = ""
        """Why the last attempt to report failed; empty if it succeeded."""
        self.error: errors.Error | None = None
        """A refusal that trying again would not cure."""
        self._task: asyncio.Task[None] | None = None

    @property
    def clear(self) -> bool:
        return self._task is None

    @property
    def oldest(self) -> int:
        return self.next_step - len(self._steps)

    def add(self, step: Step, taken: Decision, *, stored: bool) -> None:
        self._steps.append((step, taken))
        self.next_step += 1
        if stored:
            self._stored = self.next_step

    def rewind(self, next_step: int) -> None:
        """Report again from the step that the server says is its next."""
        self._stored = next_step
        self.report("")

    def report(self, trouble: str) -> None:
        """Start reporting in the background, unless that is under way."""
        if self._task is None:
            self.trouble = trouble
            self._task = asyncio.create_task(self._run())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        waits = pauses()
        while max(self._stored, self.oldest) < self.next_step or self.mode_change:
            try:
                async with asyncio.timeout(self._link.timeout):
                    await self._send()
                self.trouble = ""
            except (errors.UnavailableError, TimeoutError) as error:
                self.trouble = str(error) or "the server is slow"
                await asyncio.sleep(next(waits))
            except errors.Error as error:
                self.error = error
                break
        self._task = None

    async def _send(self) -> None:
        start = max(self._stored - self.oldest, 0)
        steps = Steps()
        for step, taken in islice(self._steps, start, start + STEPS_PER_MESSAGE):
            steps.steps.append(step)
            steps.steps[-1].taken.CopyFrom(Taken(u=taken.u, source=SOURCE_CODES[taken.source]))
        if not steps.steps:
            change = self.mode_change
            await self._link.call(ControlRequest(change_mode=change))
            if self.mode_change is change:
                self.mode_change = None
            return
        steps.steps[0].after_gap = start == 0
        response = await self._link.call(ControlRequest(steps=steps))
        for outcome in response.outcomes.outcomes:
            if outcome.HasField("error"):
                self._refused(outcome)
                return
            self._stored = outcome.action.step + 1

    def _refused(self, outcome: Outcome) -> None:
        if outcome.error.code != OUT_OF_RANGE:
            raise errors.from_code(outcome.error.code, outcome.error.message)
        self._stored = outcome.next_step
