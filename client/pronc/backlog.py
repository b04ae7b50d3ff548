"""A session's latest steps, and how far the server is known to have them."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice

from pronc_api.v1.control_pb2 import Opened, Step

KEPT_STEPS = 1000


class Backlog:
    """Keeps answered steps too: a power cut can take those from the store. Each has its `taken`."""

    def __init__(self, next_step: int, inherited: Sequence[Step] = ()) -> None:
        self._steps: deque[Step] = deque()
        self.next_step = self.stored = next_step
        """`stored` is the first step that the server is not known to have."""
        for step in inherited:
            self.add(step, stored=False)
        self._first_own = self.next_step

    @property
    def oldest(self) -> int:
        return self.next_step - len(self._steps)

    @property
    def unreported(self) -> int:
        return self.next_step - max(self.stored, self.oldest)

    def since(self, number: int, most: int = KEPT_STEPS) -> list[Step]:
        start = max(number - self.oldest, 0)
        return list(islice(self._steps, start, start + most))

    def add(self, step: Step, *, stored: bool) -> None:
        self._steps.append(step)
        self.next_step += 1
        if stored:
            self.stored = self.next_step
        if len(self._steps) > KEPT_STEPS:
            unreported, dropped = self.stored <= self.oldest, self._steps.popleft()
            if unreported:
                _carry_targets(dropped, self._steps[0])

    def drop_through(self, number: int) -> None:
        """Give up the steps up to one that the server will never take. They become a gap."""
        while self._steps and self.oldest <= number:
            self._steps.popleft()

    def join(self, opened: Opened, *, same_session: bool) -> None:
        """Line the steps up with a session that has just been opened."""
        last = opened.next_step - 1
        if same_session and self._steps and last < self.oldest:
            self.stored = opened.next_step
            return
        step = next(iter(self.since(last, 1)), None)
        if same_session and step and (step.number, step.time) == (last, opened.last_time):
            action = opened.last_action
            late = (step.taken.u, step.taken.source) != (action.u, action.source)
            self.stored = last if late else opened.next_step
            return
        # Another client has stepped since, or this is another session: only later steps count.
        self._steps = deque(
            step
            for step in self._steps
            if step.number >= self._first_own or (same_session and step.time > opened.last_time)
        )
        for number, step in enumerate(self._steps, opened.next_step):
            step.number = number
        self.stored, self.next_step = opened.next_step, opened.next_step + len(self._steps)


def _carry_targets(lost: Step, successor: Step) -> None:
    """A target stands until it is changed, so it must outlive the step that set it."""
    for field in ("setpoint", "keep_low", "keep_high"):
        if earlier := getattr(lost, field):
            later = getattr(successor, field)
            pairs = zip(earlier, later or earlier, strict=True)
            later[:] = [old if math.isnan(new) else new for old, new in pairs]
