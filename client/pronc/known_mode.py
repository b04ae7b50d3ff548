"""The mode as the plant knows it: the server's last word, or a request of its own on top of that.

Which request holds is for the server to say, by the rule of `pronc_control.modes`.
"""

import math
import time
from collections.abc import Callable, Sequence

from pronc_api.convert import MODE_CODES, MODES
from pronc_api.v1.config_pb2 import MODE_OFF
from pronc_api.v1.control_pb2 import Action, ChangeMode, ModeInForce
from pronc_control.config import Mode

NEED_NO_LEARNER: tuple[Mode, ...] = ("off", "manual", "shadow")


class KnownMode:
    def __init__(
        self,
        name: str,
        in_force: ModeInForce,
        pending: ChangeMode | None,
        changed: Callable[[], None],
    ) -> None:
        self._name = name
        self._changed = changed
        self.in_force = in_force
        """The mode that the server last said was in force."""
        self.pending = pending
        """A request that has taken effect here, and that the server has yet to answer."""
        self.asked = -math.inf
        """When this end last made one, on the monotonic clock."""
        self.changes = 0
        """A count, by which an answer that was overtaken on its way is known."""

    @property
    def mode(self) -> Mode:
        return MODES[(self.pending or self.in_force).mode]

    @property
    def manual(self) -> list[float]:
        return (self.pending or self.in_force).u[:]

    @property
    def stop_pending(self) -> bool:
        return self.pending is not None and self.pending.mode == MODE_OFF

    @property
    def latest(self) -> float:
        """When the last request that is known here was made, on the server's clock."""
        return max(self.in_force.made, self.pending.made if self.pending else 0.0)

    def ask(self, mode: Mode, u: Sequence[float], made: float, *, from_file: bool = False) -> None:
        self.asked = time.monotonic()
        self.set_pending(
            ChangeMode(
                session=self._name,
                mode=MODE_CODES[mode],
                u=u,
                made=max(made, math.nextafter(self.latest, math.inf)),
                known=self.in_force.revision,
                from_file=from_file,
            )
        )

    def set_pending(self, request: ChangeMode | None) -> None:
        self.pending = request
        self.changes += 1
        self._changed()

    def answered(self, request: ChangeMode, in_force: ModeInForce) -> None:
        if self.pending is request:
            self.in_force = in_force
            self.set_pending(None)

    def hear(self, in_force: ModeInForce) -> None:
        """Take the server's word if it is news. While a request waits, its answer will tell."""
        if self.pending is None and in_force.revision > self.in_force.revision:
            self.adopt(in_force)

    def hear_action(self, action: Action, changes: int) -> None:
        """Take the mode that came with an action. `changes` is the count when it was asked for."""
        if action.HasField("in_force"):
            self.hear(action.in_force)
        if self.pending is None and changes == self.changes and action.mode != self.in_force.mode:
            # The store has gone back in time, as when a backup is restored.
            self.adopt(action.in_force if action.in_force.mode else ModeInForce(mode=action.mode))

    def adopt(self, in_force: ModeInForce) -> None:
        self.in_force = ModeInForce()
        self.in_force.CopyFrom(in_force)  # or it would keep its whole response alive
        self.set_pending(None)

    def change_session(self, in_force: ModeInForce, now: float, *, running: bool) -> None:
        """Go over to another session of the same name, as when the server is a new one.

        An undelivered stop goes along. So does a mode in which the plant is `running` without a
        learner, as the oldest of all requests unless it is a stop.
        """
        mode, manual = self.mode, self.manual
        if not (self.stop_pending or (running and mode in NEED_NO_LEARNER)):
            self.adopt(in_force)
            return
        self.in_force, self.pending = ModeInForce(mode=in_force.mode), None
        self.ask(mode, manual, now if mode == "off" else 0.0)
