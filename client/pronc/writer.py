"""Takes a session's steps: by the server's answer, or alone when that does not come.

aio.Session -> stepping -> Writer -> Link -> the server
                             |        ^
                             |     Courier       in the background: what the server has missed
                             v
                        LocalSession             the fallback: a `Controller` with no learner
                          Backlog, KnownMode     the latest steps, and the mode
                          Memory -> StateFile    both, kept across a restart
"""

import time
from collections.abc import Callable

import numpy as np

from pronc import errors
from pronc.courier import OUT_OF_RANGE, Courier
from pronc.link import Link
from pronc.local_session import LocalSession
from pronc.values import Action
from pronc_api import convert
from pronc_api.v1.control_pb2 import Confirm, Outcome, Step
from pronc_control.config import Config, Mode
from pronc_control.steps import Decision

BRIEF_SECONDS = 0.05
"""The most that a step waits for a link that is known to be down."""


class Writer:
    """A step goes `begin`, then `send` and `receive` until that answers, or else `give_up`."""

    def __init__(self, link: Link, name: str, config: Config, local: LocalSession) -> None:
        self.name = name
        self.config = config
        self.local = local
        self.modes = local.modes
        self.courier = Courier(link, local.backlog, local.modes, self._courier_finished)
        self.patience = link.timeout
        """How many seconds a step may wait for the server."""
        if config.period is not None:
            self.patience = config.deadline or config.period / 2
        self.trouble = ""
        """Why this step's last try failed."""
        self.ended: errors.Error | None = None
        self.hurry: Callable[[], None] | None = None
        """While a step waits for the server, this cuts the wait short."""
        self.epoch = 0
        """The highest seen. It rises whenever another replica takes the session."""
        self._link = link
        self._step = Step()
        self._changes = 0
        self._unanswered: Step | None = None
        """The last reading as it was given, if its call raised with the outcome unknown."""
        self._confirmed = 0

    @property
    def can_act_alone(self) -> bool:
        return self.config.period is not None or self.modes.mode == "off"

    def check_open(self) -> None:
        if error := self.ended or self.courier.error:
            raise error.with_traceback(None)

    def check_holds_file(self) -> None:
        if self.local.taken_over:
            cause = "another client on this computer has opened it"
            self.end(errors.FencedError(f"this client is not the writer of {self.name!r}: {cause}"))
        self.check_open()

    def end(self, why: errors.Error) -> None:
        self.ended = self.ended or why
        self.courier.stop()
        if isinstance(why, errors.FencedError | errors.NotFoundError):
            self.local.forget()
        self.local.release()

    def begin(self, reading: Step) -> None:
        self.check_open()
        if self.hurry:
            raise errors.Error(f"session {self.name!r} is in the middle of another call")
        self.trouble = ""
        if self._unanswered == reading:
            return  # a retry: the server may have it already, and must see the same step
        self.abandon()
        self._unanswered = reading
        self._step = Step(session=self.name, time=time.time())
        self._step.MergeFrom(reading)

    def send(self) -> Step:
        """Return the step to send now. Its number is settled only once the session is open."""
        self._step.number, self._changes = self.local.backlog.next_step, self.modes.changes
        return self._step

    def abandon(self) -> None:
        """Close a step whose call raised. The plant got no action, so it stood still."""
        if self._unanswered is not None and self.hurry is None:
            self._unanswered, still = None, Decision(self.local.mirror.commanded, "fallback")
            self.local.follow(self.send(), still, self.modes.mode, stored=False)
            self.courier.start()

    def is_hopeless(self, waited: float) -> bool:
        """Whether waiting out the deadline would only delay the fallback's action."""
        brief = min(self.patience / 10, BRIEF_SECONDS)
        return self.can_act_alone and self.courier.down and waited >= brief

    def receive(self, outcome: Outcome) -> Action | errors.Error | None:
        """Return what the caller gets, or None if the step should be sent again."""
        if outcome.error.code == OUT_OF_RANGE:
            self._step.after_gap = self.local.backlog.oldest == self._step.number
            self.local.backlog.stored = outcome.next_step
            self.courier.start()
            return None
        if outcome.HasField("error"):
            return self.refused(errors.from_code(outcome.error.code, outcome.error.message))
        action = outcome.action
        if action.epoch < self.epoch:
            self.trouble = "the answer came from a replica that has lost the session"
            return None
        self.epoch = action.epoch
        self.modes.hear_action(action, self._changes)
        mode = convert.MODES[action.mode]
        if mode != "off" and self.modes.mode == "off":
            return self._act_alone("the stop came after the server's answer", "")
        decision, self._unanswered = convert.decision_from_wire(action), None
        self.local.follow(self._step, decision, mode, stored=True)
        if action.HasField("in_force"):
            self._confirm(action.in_force.revision)
        return self._action(decision, mode)

    def refused(self, error: errors.Error) -> errors.Error | None:
        if isinstance(error, errors.UnavailableError):
            self.trouble = str(error)
            return None
        self._unanswered = None
        if isinstance(error, errors.FencedError | errors.NotFoundError):
            self.end(error)
        return error

    def give_up(self, waited: float) -> Action | errors.Error:
        """Act alone if the session may; otherwise the caller gets the error."""
        silence = self._link.silence(waited, self.trouble or self.courier.trouble)
        if not self.can_act_alone:
            return silence
        try:
            self.check_holds_file()
        except errors.Error as error:
            return error
        return self._act_alone(str(silence), self.trouble or "the server is slow")

    def _act_alone(self, cause: str, trouble: str) -> Action:
        decision, self._unanswered = self.local.decide(self.send()), None
        self.courier.start(trouble)
        if self.modes.pending is None and self.modes.in_force.revision != self._confirmed:
            self._confirm(self.modes.in_force.revision)
        return self._action(
            decision._replace(reason=f"{decision.reason}; {cause}"), self.modes.mode
        )

    def _confirm(self, revision: int) -> None:
        self._confirmed = revision
        self.courier.confirmation = Confirm(session=self.name, taken=revision)
        self.courier.start()

    def _courier_finished(self) -> None:
        if isinstance(self.courier.error, errors.FencedError | errors.NotFoundError):
            self.local.forget()
        elif self.config.period is None:
            self.local.save()

    def _action(self, decision: Decision, mode: Mode) -> Action:
        u, source, reason, proposal, turn = decision
        shown = None if proposal is None else np.array(proposal)
        return Action(np.array(u), source, reason, self._step.number, mode, shown, turn)
