"""Lets learners catch up while no step is waiting.

A session's next step forces its work, so each has a whole period in which to find a quiet moment.
That keeps most of the refitting out of the round trip.
"""

from collections import OrderedDict
from selectors import DefaultSelector, SelectorKey

from pronc_server.loop import aside
from pronc_server.sessions.session import Session


class IdleWork(DefaultSelector):
    """The event loop's selector, as only that knows when the loop would sleep.

    A task that took its turn in every round would not do: gRPC hands over one event in each.
    """

    def __init__(self) -> None:
        super().__init__()
        self._sessions: OrderedDict[Session, None] = OrderedDict()

    def add(self, session: Session) -> None:
        if session.recovery.behind and not session.busy:
            if session.heavy:
                aside.start(session, session.recovery.catch_up)
            else:
                self._sessions[session] = None

    def drop(self, session: Session) -> None:
        self._sessions.pop(session, None)

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        if timeout == 0 or not self._sessions:
            return super().select(timeout)
        ready = super().select(0)
        if not ready:
            session, _ = self._sessions.popitem(last=False)
            if not session.heavy:  # as it may have become since
                session.recovery.catch_up()
        return ready
