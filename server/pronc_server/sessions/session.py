"""One plant's controller, with the numbering and the records that make it durable.

Nothing here waits: a change and its journal entry happen together or not at all.
"""

import asyncio
import math
import time
import uuid
import zlib

from grpc import StatusCode

from pronc_api.convert import SOURCES, mode_from_wire, reading_from_wire
from pronc_api.v1.control_pb2 import Step
from pronc_control.arrays import Array
from pronc_control.config import Config, Mode
from pronc_control.controller import Controller
from pronc_control.guard import NEVER
from pronc_control.kinds import build_learner
from pronc_control.learner import Plan
from pronc_control.learner_recovery import LearnerRecovery
from pronc_control.modes import Modes, Origin
from pronc_control.reconfigure import conflicts, reconfigure
from pronc_control.settings import InvalidInputError
from pronc_control.state import State, Stateful, stored
from pronc_control.steps import Decision, PlainReading, check_length
from pronc_server import metrics
from pronc_server.refusal import BehindError, RefusedError
from pronc_server.sessions.chronicle import Chronicle, Notice
from pronc_server.sessions.journal import Journal
from pronc_server.sessions.ledger import Ledger
from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import overdue
from pronc_server.sessions.watch import Watch
from pronc_server.steps.rows import Head, Kind
from pronc_server.store.records import Lease

MOST_SMALL_SIGNALS = 12
"""Up to here a refit takes some 20 ms, and most steps less than a hop to a thread would."""


class Session(Stateful):
    STATE = stored(
        "writer", "next_step", "controller", "ledger", "journal", "identity", "watch", "chronicle"
    )

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.identity = uuid.uuid4().hex
        self.controller = Controller(config, build_learner)
        self.ledger = Ledger()
        self.journal = Journal(name, config)
        self.writer = ""
        self.next_step = 0
        self.last: Decision | None = None
        self.watch = Watch(config)
        self.chronicle = Chronicle(self.journal)
        self.last_seen: float | None = None
        self.latency: float | None = None

        self.lease = Lease(0, 0)
        self.fault: RefusedError | None = None
        """Once set, this copy may be ahead of the store, and must answer nothing more."""
        self.touched = time.monotonic()
        self.large = _is_large(config)
        self.busy: asyncio.Future[None] | None = None
        """Set while a thread has the session: see `loop/aside.py`."""
        self.held_status: Status | None = None
        """The status from before that, to show meanwhile."""

    @property
    def heavy(self) -> bool:
        """Whether its next work belongs in a thread, or must wait for one."""
        return self.large or self.busy is not None or self.recovery.learner.has_long_work

    @property
    def config(self) -> Config:
        return self.controller.config

    @property
    def recovery(self) -> LearnerRecovery:
        assert self.controller.recovery is not None
        return self.controller.recovery

    @property
    def modes(self) -> Modes:
        return self.controller.modes

    @property
    def mode_taken(self) -> bool:
        return self.watch.taken >= self.modes.revision

    def step(self, step: Step, now: float) -> tuple[int, Decision]:
        """Take a live or a reported step. Return its number and its action."""
        number = step.number if step.HasField("number") else self.next_step
        taken = self._taken(step) if step.HasField("taken") else None
        mode = mode_from_wire(step.taken.mode) if taken and step.taken.mode else self.modes.mode
        digest = zlib.crc32(step.SerializeToString(deterministic=True))
        if number < self.next_step:
            return number, self._repeat(number, digest, taken, mode)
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

        if self.chronicle.silent or (not skipped and self._was_silent(reading, now)):
            self.chronicle.end_silence(number, self.watch.time, reading.time)
        decision = self.advance(number, reading, taken, skipped, mode)
        head = Head(number, Kind.DECIDED if taken is None else Kind.REPORTED, skipped, digest, mode)
        self.journal.record(head, reading, decision, self.controller, self.ledger.regrets)
        self.chronicle.update(number, self.controller, self.watch, decision.reason)
        self.last_seen = now
        metrics.STEPS[decision.source].inc()
        if skipped:
            text = f"{skipped} steps were never reported"
            self.chronicle.tell("gap", Notice(number, "gap", text, reading.time))
        return number, decision

    def advance(
        self, number: int, reading: PlainReading, taken: Decision | None, skipped: int, mode: Mode
    ) -> Decision:
        """Make all of a checked step's changes to the state. A replay calls this too.

        `mode` is the step's own: a client that acted alone may have known another.
        """
        controller, modes = self.controller, self.modes
        self.watch.see(reading, controller.commanded, mode)
        if taken is None:
            taken = controller.step(reading, skipped)
            self.watch.answered = modes.revision
        else:
            with modes.recalling(mode):
                controller.follow(reading, taken, skipped)
                taken = taken._replace(turn=controller.turn)
        self.watch.act(taken.source)
        self.watch.check_ranges(reading.y, controller.keep_low, controller.keep_high)
        self.ledger.charge(reading.cost)
        self.next_step, self.last = number + 1, taken
        return taken

    def overrule(self, taken: Decision) -> None:
        """Put the action that the plant really got in place of the last, live or in a replay."""
        self.controller.commit(taken)
        self.watch.overrule(taken.source)
        self.last = taken

    def settle(self) -> None:
        """Take a recovered state as known, so that it makes no events."""
        self.chronicle.settle(self.controller, self.watch.driver)

    def attach(self, writer: str, config: Config, by: str = "") -> None:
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
            self.watch.reconfigure(config)
            self.large = _is_large(config)
            self.note_change("config", f"changed: {', '.join(changed)}", by)
        if writer != self.writer:
            self.modes.change_writer()
        if not self.writer:  # a program that crashes and opens again is still silent
            self.watch.opened = time.time()
        self.writer = writer
        self.controller.rejoin()
        self.note_change("opened", "a client opened the session")

    def leave(self) -> None:
        self.writer = ""
        self.chronicle.close(self.next_step)
        self.note_change("left", "the client left")

    def set_mode(
        self,
        mode: Mode,
        u: list[float],
        by: str = "",
        *,
        origin: Origin = "operator",
        made: float | None = None,
        known: int | None = None,
    ) -> None:
        """Take a request for a mode, which holds or not by the rule of `Modes`."""
        modes = self.modes
        made = modes.clock(time.time()) if made is None else made
        if modes.has_heard(origin, made):
            return
        values = f", at {u}" if u else ""
        if modes.request(mode, u, origin, made, known):
            if origin != "operator":
                self.watch.taken = modes.revision
            self.note_change("mode", f"the mode is {mode}{values}", by)
        else:
            text = f"the mode stays {modes.mode}: a request for {mode}{values} was out of date"
            self.note_change("mode", text, by)

    def confirm(self, revision: int) -> None:
        """Note that the plant has been given an action under a revision of the mode."""
        if self.watch.taken < revision <= self.modes.revision:
            self.watch.taken = revision
            self.journal.wants_checkpoint = True

    def revert(self, learner: State, step: int, by: str) -> None:
        """Put the learner back in the state that it had at a step."""
        self.controller.roll_back(learner)
        self.note_change("rollback", f"the learner is back at step {step}", by)

    def note_change(self, kind: str, text: str, by: str = "") -> None:
        """Note a change that is not a step. The journal holds only steps, so it is checkpointed."""
        self.journal.note(self.next_step, kind, text, plant_time=self._plant_now(), by=by)
        self.journal.secure()

    def notice_silence(self, now: float) -> None:
        """Make an event if the plant's steps have just become overdue."""
        if self.writer and overdue(now, self.last_seen, self.watch.opened, self.config.period):
            self.chronicle.fall_silent(self.next_step, self.watch.time)

    def plan(self) -> Plan | None:
        """Return the plan behind the last action, in the modes in which the learner makes one."""
        if self.last is None or self.modes.mode in ("manual", "off"):
            return None
        return self.recovery.learner.plan()

    def step_response(self) -> Array | None:
        return self.recovery.learner.step_response()

    def status(self) -> Status:
        if self.busy and self.held_status:
            return self.held_status
        report, ledger, watch = self.controller.report(), self.ledger, self.watch
        return Status(
            name=self.name,
            controller=self.config.controller.kind,
            period=self.config.period,
            cost_unit=self.config.cost_unit,
            mode=self.modes.mode,
            manual=self.modes.manual,
            mode_revision=self.modes.revision,
            mode_taken=self.mode_taken,
            source=self.last.source if self.last else None,
            reason=self.last.reason if self.last else "",
            driver=watch.driver,
            driver_since=watch.driver_since,
            steps=self.next_step,
            plant_time=watch.time,
            last_seen=self.last_seen,
            opened=watch.opened,
            attached=bool(self.writer),
            conditions=self.controller.conditions,
            out_of_range=watch.out_of_range,
            ranged_steps=watch.ranged,
            latency=self.latency,
            phase=report.phase,
            phase_reason=report.reason,
            authority=report.authority,
            failures=self.recovery.failures,
            solve_failures=report.solve_failures,
            mean_cost=ledger.mean if ledger.count else None,
            recent_cost=ledger.recent if ledger.count else None,
            regrets=ledger.measured(),
            trial=self.controller.trial.standing,
        )

    def _plant_now(self) -> float | None:
        """The plant's clock at the last step, run on since that step arrived."""
        if self.watch.time is None or self.last_seen is None:
            return None
        return self.watch.time + max(time.time() - self.last_seen, 0)

    def _was_silent(self, reading: PlainReading, now: float) -> bool:
        """Whether the plant paused before a step, even though no server was there to notice."""
        before, period = self.watch.time, self.config.period
        if before is None or (self.watch.opened or 0) > (self.last_seen or 0):
            return False  # it had left
        paused = overdue(reading.time, before, None, period)
        return paused and (period is not None or overdue(now, self.last_seen, None, period))

    def _taken(self, step: Step) -> Decision:
        u = step.taken.u[:]
        check_length("taken.u", u, self.config.inputs)
        if not all(map(math.isfinite, u)) or step.taken.source not in SOURCES:
            raise InvalidInputError("taken: needs finite values in u, and a source")
        source = SOURCES[step.taken.source]
        return Decision(u, source, "the client acted alone" if source == "fallback" else "")

    def _repeat(self, number: int, digest: int, taken: Decision | None, mode: Mode) -> Decision:
        assert self.last is not None
        latest = number == self.next_step - 1
        if taken is None:
            if not latest or digest != self.journal.digest:
                cause = "was sent before with other content" if latest else "is already past"
                message = f"number: step {number} {cause}; the next step is {self.next_step}"
                raise RefusedError(StatusCode.ALREADY_EXISTS, message)
            if mode != "off" or self.last.source == "safe":
                return self.last
            # The first answer was lost, and a stop has come since.
            taken = Decision(self.controller.safe_action(), "safe", "the mode is off")
        if latest and taken[:2] != self.last[:2]:
            metrics.LATE_ACTIONS.inc()
            self.overrule(taken)
            self.journal.overrule(taken, mode)
            self.chronicle.update(number, self.controller, self.watch, taken.reason)
        return taken


def _is_large(config: Config) -> bool:
    return len(config.inputs) + len(config.outputs) + len(config.context) > MOST_SMALL_SIGNALS
