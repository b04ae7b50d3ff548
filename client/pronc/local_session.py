"""The plant's own copy of a session: enough to act alone, and to go on after a restart."""

from collections.abc import Iterable

from pronc.backlog import KEPT_STEPS, Backlog
from pronc.known_mode import KnownMode
from pronc.link import Link
from pronc.memory import Memory
from pronc.state_file import StateFile
from pronc_api import convert
from pronc_api.v1.control_pb2 import Opened, Step
from pronc_control.config import Config, Mode
from pronc_control.controller import Controller
from pronc_control.steps import Decision, PlainReading


class LocalSession:
    """With a `period` its file follows every step. Without, it holds only what is undelivered."""

    def __init__(
        self, link: Link, name: str, config: Config, file: StateFile | None, memory: Memory
    ) -> None:
        self._link = link
        self._config = config
        self._file = file
        self._opened = memory.opened
        self._appended = 0
        self._saved: tuple[object, ...] = ()
        self.backlog = Backlog(memory.opened.next_step, memory.steps)
        self.modes = KnownMode(name, memory.opened.in_force, memory.pending, self._mode_changed)
        self._mirror = self._rebuild(memory.steps)
        self._unfollowed: tuple[Step, Decision] | None = None
        self._alone = False

    @property
    def mirror(self) -> Controller:
        """It follows the server's actions, ready to take over from the last of them."""
        self.catch_up()
        return self._mirror

    def check(self, reading: PlainReading) -> None:
        """Raise `InvalidInputError` unless this can be the next reading."""
        if reading.forecast is not None:  # the standing tables move up at each step
            self.catch_up()
        self._mirror.check(reading)

    def catch_up(self) -> None:
        """Follow the last step. The best time is while the server works on the next."""
        if self._unfollowed:
            (step, decision), self._unfollowed = self._unfollowed, None
            self._mirror.follow(convert.reading_from_wire(step, step.time), decision)

    @property
    def taken_over(self) -> bool:
        """Whether another client on this computer has opened the session."""
        return self._file is not None and self._file.taken_over

    def join(self, opened: Opened, *, running: bool) -> None:
        """Line up with the server's session, after `running` without it or at once."""
        same = opened.identity == self._opened.identity
        self._opened = opened
        self.backlog.join(opened, same_session=same)
        self._mirror = self._rebuild(self.backlog.since(self.backlog.stored))
        self._unfollowed, self._alone = None, False
        if not same:
            self.modes.change_session(opened.in_force, self._link.clock(), running=running)
        elif self.modes.pending is None:
            self.modes.adopt(opened.in_force)
        else:
            self.save()

    def follow(self, step: Step, decision: Decision, mode: Mode, *, stored: bool) -> None:
        """Take in a step that was not decided here."""
        self.catch_up()
        self._unfollowed = step, decision
        if step.setpoint or step.keep_low or step.keep_high:
            self.catch_up()  # so the targets are always up to date
        self._alone &= not stored
        self._record(step, decision, mode, stored=stored)

    def decide(self, step: Step) -> Decision:
        if not self._alone:  # the server's baseline is not quite this one
            self.mirror.take_over()
        self._alone = True
        local = self.mirror.step(convert.reading_from_wire(step, step.time))
        decision = Decision(local.u, "fallback", local.reason)
        self._record(step, decision, self.modes.mode, stored=False)
        return decision

    def save(self, *, reclaim: bool = False) -> None:
        """Write the whole file, unless it is another client's by now."""
        file, modes = self._file, self.modes
        if file is None or (not reclaim and file.taken_over):
            return
        self._appended = 0
        if self._config.period is None and not (modes.pending or self.backlog.unreported):
            file.remove()
            return
        memory = self._memory(self.backlog.since(self.backlog.stored - 1))
        # Waiting for the disk is for a change of mode. Any other loss is only of the last steps.
        standing = (modes.mode, modes.manual, modes.pending is None)
        sync = standing != self._saved and (bool(self._saved) or file.exists)
        self._saved = standing
        file.replace(
            memory.head(self._config), memory.tail(), stopped=modes.stop_pending, sync=sync
        )

    def forget(self) -> None:
        """Remove the file of a session that is no longer this plant's. A stop stays to be told."""
        if self._file and not self.modes.stop_pending and not self._file.taken_over:
            self._file.remove()
        self.release()

    def release(self) -> None:
        """Leave the file as it stands."""
        self._file = None

    def _record(self, step: Step, decision: Decision, mode: Mode, *, stored: bool) -> None:
        taken = step.taken
        taken.u.extend(decision.u)
        taken.source, taken.mode = convert.SOURCE_CODES[decision.source], convert.MODE_CODES[mode]
        self.backlog.add(step, stored=stored)
        if self._file is None or (stored and self._config.period is None):
            return
        self._appended = 0 if stored else self._appended + 1
        records = self._memory([step]).tail() if stored else [step.SerializeToString()]
        if self._appended > KEPT_STEPS or not self._file.write_tail(records, append=not stored):
            self.save(reclaim=stored)  # a client that the server answers is the writer

    def _memory(self, steps: list[Step]) -> Memory:
        opened = Opened(identity=self._opened.identity, in_force=self.modes.in_force)
        convert.write_targets(opened, self._mirror)
        opened.next_step = steps[0].number if steps else self.backlog.next_step
        if opened.next_step == self._opened.next_step and self._opened.HasField("last_action"):
            opened.last_action.CopyFrom(self._opened.last_action)
        return Memory(opened, steps, self.modes.pending, self._config.mode, self._link.offset or 0)

    def _rebuild(self, steps: Iterable[Step]) -> Controller:
        opened, mirror = self._opened, Controller(self._config)
        mirror.modes.adopt(self.modes.mode, self.modes.manual)
        last = opened.last_action
        mirror.resume(
            convert.decision_from_wire(last) if last.source else None,
            setpoint=opened.setpoint[:],
            keep_low=opened.keep_low[:],
            keep_high=opened.keep_high[:],
        )
        for step in steps:
            taken = Decision(step.taken.u[:], convert.SOURCES[step.taken.source])
            with mirror.modes.recalling(convert.MODES[step.taken.mode]):
                mirror.follow(convert.reading_from_wire(step, step.time), taken)
        return mirror

    def _mode_changed(self) -> None:
        self.mirror.modes.adopt(self.modes.mode, self.modes.manual)
        self.save()
