"""The client's half of a session: it numbers the steps, and can act alone."""

import time

import numpy as np

from pronc import errors
from pronc.backlog import OUT_OF_RANGE, Backlog
from pronc.link import Link
from pronc.values import Action
from pronc_api import convert
from pronc_api.v1.control_pb2 import Opened, Outcome, Step
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.steps import Decision

BRIEF_SECONDS = 0.05
"""The most that a step waits for a link that is known to be down."""


class Writer:
    """A step goes `begin`, then `receive` until that answers, or else `give_up`."""

    def __init__(self, link: Link, name: str, config: Config, opened: Opened) -> None:
        self.name = name
        self.config = config
        self.backlog = Backlog(link, opened.next_step)
        self.mirror = Controller(config)
        """Follows the server's actions, ready to take over from the last of them."""
        self.mirror.set_mode(convert.MODES[opened.mode])
        self.mirror.resume(setpoint=opened.setpoint[:])
        if opened.HasField("last_action"):
            self.mirror.resume(convert.decision_from_wire(opened.last_action))
        self.patience = link.timeout
        """How many seconds a step may wait for the server."""
        if config.period is not None:
            self.patience = config.deadline or config.period / 2
        self.step = Step()
        self.trouble = ""
        self.ended: errors.Error | None = None
        self.busy = False
        self._link = link
        self._epoch = opened.last_action.epoch
        self._unanswered: Step | None = None
        """The last reading as it was given, if its call raised with the outcome unknown."""
        self._alone = False

    def check_ready(self) -> None:
        if error := self.ended or self.backlog.error:
            raise error.with_traceback(None)
        if self.busy:
            raise errors.Error(f"session {self.name!r} is in the middle of another call")

    def end(self, why: errors.Error) -> None:
        self.ended = self.ended or why
        self.backlog.stop()

    def begin(self, reading: Step) -> None:
        self.trouble = ""
        if self._unanswered == reading:
            return  # a retry: the server may have it already, and must see the same step
        self.abandon()
        self._unanswered = reading
        self.step = Step(session=self.name, number=self.backlog.next_step, time=time.time())
        self.step.MergeFrom(reading)

    def abandon(self) -> None:
        """Close a step whose call raised. The plant got no action, so it stood still."""
        if self._unanswered is not None:
            self._follow(Decision(self.mirror.commanded, "fallback"), stored=False)
            self.backlog.report("")

    def is_hopeless(self, waited: float) -> bool:
        """Whether waiting out the deadline would only delay the fallback's action."""
        down = not self.backlog.clear and self.backlog.trouble != ""
        brief = min(self.patience / 10, BRIEF_SECONDS)
        return self.config.period is not None and down and waited >= brief

    def receive(self, outcome: Outcome) -> Action | errors.Error | None:
        """Return what the caller gets, or None if the step should be sent again."""
        if outcome.error.code == OUT_OF_RANGE:
            self.step.after_gap = self.backlog.oldest == self.step.number
            self.backlog.rewind(outcome.next_step)
            return None
        if outcome.HasField("error"):
            return self.refused(errors.from_code(outcome.error.code, outcome.error.message))
        action = outcome.action
        if action.epoch < self._epoch:
            self.trouble = "the answer came from a replica that has lost the session"
            return None
        self._epoch = action.epoch
        self.mirror.set_mode(convert.MODES[action.mode])
        decision = convert.decision_from_wire(action)
        self._follow(decision, stored=True)
        self._alone = False
        return self._action(decision)

    def refused(self, error: errors.Error) -> errors.Error | None:
        if isinstance(error, errors.UnavailableError):
            self.trouble = str(error)
            return None
        self._unanswered = None
        if isinstance(error, errors.FencedError | errors.NotFoundError):
            self.end(error)
        return error

    def give_up(self) -> Action | errors.Error:
        """Act alone if the session has a period; otherwise the caller gets the error."""
        silence = self._link.silence(self.patience, self.trouble or self.backlog.trouble)
        if self.config.period is None:
            return silence
        if not self._alone:  # the server's baseline is not quite this one
            self.mirror.take_over()
        self._alone = True
        local = self.mirror.step(convert.reading_from_wire(self.step, self.step.time))
        decision = Decision(local.u, "fallback", f"{local.reason}; {silence}")
        self._unanswered = None
        self.backlog.add(self.step, decision, stored=False)
        self.backlog.report(self.trouble or "the server is slow")
        return self._action(decision)

    def _follow(self, decision: Decision, *, stored: bool) -> None:
        self._unanswered = None
        self.mirror.follow(convert.reading_from_wire(self.step, self.step.time), decision)
        self.backlog.add(self.step, decision, stored=stored)

    def _action(self, decision: Decision) -> Action:
        u, source, reason, proposal, turn = decision
        shown = None if proposal is None else np.array(proposal)
        return Action(np.array(u), source, reason, self.step.number, self.mirror.mode, shown, turn)
