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
from pronc_control.reconfigure import conflicts, reconfigure
from pronc_control.settings import InvalidInputError
from pronc_control.state import Stateful, stored
from pronc_control.steps import Decision, check_length
from pronc_server import metrics, snapshot
from pronc_server.condition import condition_of, events
from pronc_server.journal import Journal
from pronc_server.ledger import Ledger
from pronc_server.refusal import BehindError, RefusedError
from pronc_server.rows import DIGEST, KIND, SKIPPED, STEP, Kind, Layout
from pronc_server.status import Status
from pronc_server.store.records import Checkpoint, Lease, RestorePoint, Write

NO_ESTIMATE = (math.nan,) * 3


class Session(Stateful):
    STATE = stored("writer", "next_step", "controller", "ledger", "journal")

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.controller = Controller(config, build_learner)
        self.layout = Layout(config)
        self.ledger = Ledger()
        self.journal = Journal(name, self.layout)
        self.writer = ""
        self.next_step = 0
        self.last_row = b""
        self.last: Decision | None = None
        self.condition = condition_of(self.controller)
        self.last_seen: float | None = None
        self.latency: float | None = None

        self.lease = Lease(0, 0)
        self.fault: RefusedError | None = None
        """Once set, this copy may be ahead of the store, and must answer nothing more."""
        self.touched = time.monotonic()
        self.unpublished = False
        """Whether the stored status is out of date."""
        self.wants_status = self.wants_checkpoint = self.wants_durability = False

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
        controller, reading = self.controller, reading_from_wire(step, now)
        reading.check(controller.config)
        if costs := step.comparator_costs:
            self.wants_checkpoint |= self.ledger.admit(costs)
            self.ledger.compare(reading.cost, costs)

        if taken is None:
            kind, decision = Kind.DECIDED, controller.step(reading, skipped)
        else:
            kind, decision = Kind.REPORTED, taken
            controller.follow(reading, taken, skipped)
        self.ledger.charge(reading.cost)
        regrets = (*self.ledger.regrets, *(self.failsafe.learner.report().regret or NO_ESTIMATE))
        head = (number, kind, skipped, digest, controller.mode)
        row = self.layout.pack(head, reading, controller.setpoint, decision, regrets)
        self._record(number, row, decision)
        self.last_seen = now
        metrics.STEPS[decision.source].inc()
        if skipped:
            self.journal.note(number, "gap", f"{skipped} steps were never reported")
        return number, decision

    def replay(self, stored: bytes) -> None:
        """Take a journal entry again, ending with the action that it records."""
        row = self.layout.unpack(stored)
        reading, decision = self.layout.reading(row), self.layout.decision(row)
        if row[KIND] == Kind.OVERRULED:
            self.controller.commit(decision)
        elif row[KIND] == Kind.REPORTED:
            self.controller.follow(reading, decision, int(row[SKIPPED]))
        elif (again := self.controller.step(reading, int(row[SKIPPED])))[:2] == decision[:2]:
            decision = again  # it has the reason and the proposal too
        else:  # another build or CPU, or a learner that is starting over
            self.controller.commit(decision)
        if row[KIND] != Kind.OVERRULED:
            self.ledger.charge(reading.cost)
        self.ledger.regrets = row[self.layout.regrets]
        self.journal.rows.append(stored)
        self.next_step, self.last_row, self.last = int(row[STEP]) + 1, stored, decision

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
            self._change("config", f"changed: {', '.join(changed)}")
        self.writer, self.controller.rejoined = writer, True
        self._change("opened", "a client opened the session")

    def leave(self) -> None:
        self.writer = ""
        self._change("left", "the client left")

    def set_mode(self, mode: Mode, u: list[float]) -> None:
        self.controller.set_mode(mode, u)
        self._change("mode", f"the mode is {mode}" + (f", at {u}" if u else ""))

    def roll_back(self, point: RestorePoint) -> None:
        stored = snapshot.decode(point.body)
        if stored["version"] != self.failsafe.learner.VERSION:
            message = f"the snapshot of step {point.step} is from another version of the learner"
            raise RefusedError(StatusCode.FAILED_PRECONDITION, message)
        self.keep_restore_point()
        self.failsafe.revert(stored["learner"])
        self.controller.transfer.due = self.last is not None
        self._change("rollback", f"the learner is back at step {point.step}")

    def keep_restore_point(self) -> None:
        learner = self.failsafe.learner
        body = snapshot.encode({"version": learner.VERSION, "learner": learner.state()})
        self.journal.keep(RestorePoint(self.next_step, time.time(), body))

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
            alarm=self.controller.sensors.alarm,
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

    def take_write(self) -> Write:
        """Hand over everything that is not yet stored."""
        journal, checkpoint, status = self.journal, None, None
        timed = self.config.period is not None
        if self.wants_checkpoint or journal.checkpoint_due(self.lease.key, timed=timed):
            checkpoint = self._checkpoint()
        if checkpoint or self.wants_status:
            status, self.unpublished = self.status().dumps(), False
        write = Write(
            self.lease, journal.entries, journal.events, status, checkpoint, self.wants_durability
        )
        journal.entries, journal.events = [], []
        self.wants_status = self.wants_checkpoint = self.wants_durability = False
        return write

    def _checkpoint(self) -> Checkpoint:
        if self.journal.restore_point_due(self.next_step):
            self.keep_restore_point()
        points, self.journal.restore_points = self.journal.restore_points, []
        block = self.journal.seal(self.last_seen or time.time())
        state = {
            "version": self.failsafe.learner.VERSION,
            "session": self.state(),
            "last": self.last,
            "last_row": self.last_row.hex(),
        }
        return Checkpoint(self.config.model_dump_json(), snapshot.encode(state), block, points)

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
        row = self.layout.unpack(self.last_row)
        if taken is None:
            if latest and digest == row[DIGEST]:
                return self.last
            cause = "was sent before with other content" if latest else "is already past"
            message = f"number: step {number} {cause}; the next step is {self.next_step}"
            raise RefusedError(StatusCode.ALREADY_EXISTS, message)
        if latest and taken[:2] != self.last[:2]:
            metrics.LATE_ACTIONS.inc()
            self.controller.commit(taken)
            self._record(number, self.layout.overrule(row, taken), taken)
        return taken

    def _record(self, number: int, row: bytes, decision: Decision) -> None:
        self.journal.append(number, row)
        self.next_step, self.last_row, self.last = number + 1, row, decision
        self.unpublished = True
        before, self.condition = self.condition, condition_of(self.controller)
        if self.condition == before:
            return
        if self.condition.failures > before.failures:
            metrics.LEARNER_FAILURES.inc()
            self.journal.note(number, "fault", f"the learner failed: {self.failsafe.failure}")
        for kind, text in events(before, self.condition, decision.reason):
            self.journal.note(number, kind, text)

    def _change(self, kind: str, text: str) -> None:
        """Note a change that is not a step. The journal holds only steps, so it is checkpointed."""
        self.journal.note(self.next_step, kind, text)
        self.wants_checkpoint = self.wants_durability = True
