"""One plant's controller, with the numbering and the records that make it durable.

Nothing here waits: a change and its journal entry happen together or not at all.
"""

import math
import time
import zlib

from grpc import StatusCode

from pronc_api.convert import SOURCES, reading_from_wire
from pronc_api.v1.control_pb2 import Step
from pronc_control.config import Config, Mode
from pronc_control.controller import Controller
from pronc_control.failsafe import Failsafe
from pronc_control.guard import NEVER
from pronc_control.kinds import build_learner
from pronc_control.learner import Plan
from pronc_control.reconfigure import conflicts, reconfigure
from pronc_control.settings import InvalidInputError
from pronc_control.state import State, Stateful, stored
from pronc_control.steps import Decision, Reading, check_length
from pronc_server import metrics
from pronc_server.condition import condition_of, events
from pronc_server.journal import Journal
from pronc_server.ledger import Ledger
from pronc_server.refusal import BehindError, RefusedError
from pronc_server.rows import Head, Kind
from pronc_server.status import Status
from pronc_server.store.records import Lease


class Session(Stateful):
    STATE = stored("writer", "next_step", "controller", "ledger", "journal")

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.controller = Controller(config, build_learner)
        self.ledger = Ledger()
        self.journal = Journal(name, config)
        self.writer = ""
        self.next_step = 0
        self.last: Decision | None = None
        self.condition = condition_of(self.controller)
        self.plant_time = math.nan
        self.last_seen: float | None = None
        self.latency: float | None = None

        self.lease = Lease(0, 0)
        self.fault: RefusedError | None = None
        """Once set, this copy may be ahead of the store, and must answer nothing more."""
        self.touched = time.monotonic()

    @property
    def config(self) -> Config:
        return self.controller.config

    @property
    def failsafe(self) -> Failsafe:
        assert self.controller.failsafe is not None
        return self.controller.failsafe

    def step(self, step: Step, now: float) -> tuple[int, Decision]:
        """Take a live or a reported step. Return its number and its action."""
        number = step.number if step.HasField("number") else self.next_step
        taken = self._taken(step) if step.HasField("taken") else None
        digest = zlib.crc32(step.SerializeToString(deterministic=True))
        if number < self.next_step:
            return number, self._repeat(number, digest, taken)
        skipped = number - self.next_step
        if skipped and not step.after_gap:
            raise BehindError(self.next_step)
        if skipped > NEVER:
            raise InvalidInputError(f"number: {number} is too far past {self.next_step}")
        reading = reading_from_wire(step, now)
        self.controller.check(reading)
        if costs := step.comparator_costs:
            self.journal.wants_checkpoint |= self.ledger.admit(costs)
            self.ledger.compare(reading.cost, costs)

        mode = self.controller.mode
        decision = self.advance(number, reading, taken, skipped)
        head = Head(number, Kind.DECIDED if taken is None else Kind.REPORTED, skipped, digest, mode)
        self.journal.record(head, reading, decision, self.controller, self.ledger.regrets)
        self._note_changes(number, decision)
        self.last_seen = now
        metrics.STEPS[decision.source].inc()
        if skipped:
            self.journal.note(number, "gap", f"{skipped} steps were never reported")
        return number, decision

    def advance(
        self, number: int, reading: Reading, taken: Decision | None, skipped: int
    ) -> Decision:
        """Make all of a checked step's changes to the state. A replay calls this too."""
        if taken is None:
            taken = self.controller.step(reading, skipped)
        else:
            self.controller.follow(reading, taken, skipped)
        self.ledger.charge(reading.cost)
        self.plant_time = reading.time
        self.next_step, self.last = number + 1, taken
        return taken

    def overrule(self, taken: Decision) -> None:
        """Put the action that the plant really got in place of the last, live or in a replay."""
        self.controller.commit(taken)
        self.last = taken

    def settle(self) -> None:
        """Take a recovered state as known, so that it makes no events."""
        self.condition = condition_of(self.controller)

    def attach(self, writer: str, config: Config) -> None:
        """Give the session to a writer, which fences the one before."""
        if differences := [*conflicts(self.config, config)]:
            raise RefusedError(
                StatusCode.FAILED_PRECONDITION,
                f"session {self.name!r} learned under another config: {'; '.join(differences)}. "
                "Open it under a new name, or delete it first",
            )
        old = self.config
        changed = [key for key, value in config if key != "mode" and value != getattr(old, key)]
        if changed:
            self.controller = reconfigure(self.controller, config)
            self.journal.reconfigure(config)
            self._change("config", f"changed: {', '.join(changed)}")
        self.writer = writer
        self.controller.rejoin()
        self._change("opened", "a client opened the session")

    def leave(self) -> None:
        self.writer = ""
        self._change("left", "the client left")

    def set_mode(self, mode: Mode, u: list[float]) -> None:
        self.controller.set_mode(mode, u)
        self._change("mode", f"the mode is {mode}" + (f", at {u}" if u else ""))

    def revert(self, learner: State, step: int, by: str) -> None:
        """Put the learner back in the state that it had at a step."""
        self.failsafe.revert(learner)
        self.controller.take_over()
        self._change("rollback", f"the learner is back at step {step}", by)

    def plan(self) -> Plan | None:
        """Return the plan behind the last action, in the modes in which the learner makes one."""
        if self.last is None or self.controller.mode in ("manual", "off"):
            return None
        return self.failsafe.learner.plan()

    def status(self) -> Status:
        report, ledger = self.failsafe.learner.report(), self.ledger
        return Status(
            name=self.name,
            controller=self.config.controller.kind,
            period=self.config.period,
            mode=self.controller.mode,
            source=self.last.source if self.last else None,
            reason=self.last.reason if self.last else "",
            steps=self.next_step,
            last_seen=self.last_seen,
            attached=bool(self.writer),
            alarm=self.condition.alarm,
            latency=self.latency,
            phase=report.phase,
            phase_reason=report.reason,
            authority=report.authority,
            failures=self.failsafe.failures,
            mean_cost=ledger.mean if ledger.count else None,
            recent_cost=ledger.recent if ledger.count else None,
            regrets=ledger.measured(),
            estimate=report.regret,
        )

    def _taken(self, step: Step) -> Decision:
        u = step.taken.u[:]
        check_length("taken.u", u, self.config.inputs)
        if not all(map(math.isfinite, u)) or step.taken.source not in SOURCES:
            raise InvalidInputError("taken: needs finite values in u, and a source")
        source = SOURCES[step.taken.source]
        return Decision(u, source, "the client acted alone" if source == "fallback" else "")

    def _repeat(self, number: int, digest: int, taken: Decision | None) -> Decision:
        assert self.last is not None
        latest = number == self.next_step - 1
        if taken is None:
            if latest and digest == self.journal.digest:
                return self.last
            cause = "was sent before with other content" if latest else "is already past"
            message = f"number: step {number} {cause}; the next step is {self.next_step}"
            raise RefusedError(StatusCode.ALREADY_EXISTS, message)
        if latest and taken[:2] != self.last[:2]:
            metrics.LATE_ACTIONS.inc()
            self.overrule(taken)
            self.journal.overrule(taken)
            self._note_changes(number, taken)
        return taken

    def _note_changes(self, number: int, decision: Decision) -> None:
        before, self.condition = self.condition, condition_of(self.controller)
        if self.condition == before:
            return
        if self.condition.failures > before.failures:
            metrics.LEARNER_FAILURES.inc()
            self.journal.note(number, "fault", f"the learner failed: {self.failsafe.failure}")
        for kind, text in events(before, self.condition, decision.reason):
            self.journal.note(number, kind, text)

    def _change(self, kind: str, text: str, by: str = "") -> None:
        """Note a change that is not a step. The journal holds only steps, so it is checkpointed."""
        self.journal.note(self.next_step, kind, text, by=by)
        self.journal.secure()
