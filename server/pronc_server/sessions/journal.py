"""What one session has yet to store, and when it is due a checkpoint."""

import logging
import math
import time
from collections.abc import Sequence

from pronc_control.config import Config, Mode
from pronc_control.controller import Controller
from pronc_control.state import State, Stateful, stored
from pronc_control.steps import Decision, PlainReading
from pronc_server.steps import blocks
from pronc_server.steps.columns import rearrange
from pronc_server.steps.rows import DIGEST, STEP, Head, Layout
from pronc_server.store.records import Entry, Event, HistoryBlock, RestorePoint

log = logging.getLogger(__name__)

CHECKPOINT_ENTRIES = 256
"""The most steps that a recovery replays."""
TIMED_CHECKPOINT_ENTRIES = 128
"""The same for a plant with a period, which runs on its fallback until the replay is over."""
STAGGER = 97
"""Entries between the checkpoints of consecutive keys. It shares no factor with those two."""
RESTORE_POINT_STEPS = (256, 32_768)
"""The least and the most steps between restore points. In between, the distance doubles."""

NO_LINEAGE = [-1, 0]
"""For a learner that descends from no restore point that is known."""

TROUBLE = {"fault", "alarm", "gap", "silent", "damage"}


class Journal(Stateful):
    STATE = stored("first_entry", "last_restore_point", "lineage", "wants_relearning")

    def __init__(self, name: str, config: Config) -> None:
        self._name = name
        self.layout = Layout(config)
        self.first_entry = 0
        self.last_restore_point = 0
        self.lineage = [0, 0]
        """The restore point that the learner descends from, and the step since which it has."""
        self.wants_relearning = False
        """Whether the learner is lost, outdated or of other signals, so a new one must study."""
        self.rows: list[bytes] = []
        """Every entry's row since the last block."""
        self.last_row = b""
        self.entries: list[Entry] = []
        self.blocks: list[HistoryBlock] = []
        self.events: list[Event] = []
        self.restore_points: list[RestorePoint] = []
        self.unpublished = False
        """Whether the stored status is out of date."""
        self.wants_status = self.wants_checkpoint = self.wants_durability = False

    def state(self) -> State:
        return super().state() | {"last_row": self.last_row.hex()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.last_row = bytes.fromhex(state["last_row"])

    @property
    def digest(self) -> float:
        """That of the last step's content, by which a retry is known."""
        return self.layout.unpack(self.last_row)[DIGEST]

    def record(
        self,
        head: Head,
        reading: PlainReading,
        decision: Decision,
        controller: Controller,
        regrets: Sequence[float],
    ) -> None:
        """Enter a step that the controller has just taken."""
        row = self.layout.pack(head, reading, decision, controller, regrets)
        self._append(head.step, row, reading)

    def overrule(self, taken: Decision, mode: Mode) -> None:
        """Enter the last step again, with the action that the plant really got."""
        step = int(self.layout.unpack(self.last_row)[STEP])
        self._append(step, self.layout.overrule(self.last_row, taken, mode), None)

    def reconfigure(self, config: Config) -> None:
        """Enter later steps under another config."""
        self.seal(time.time())
        old, new = self.layout, Layout(config)
        self.last_row = rearrange(old.table([self.last_row]), old.header, new.header).tobytes()
        self.wants_relearning |= new.signature != old.signature
        self.layout, self.wants_checkpoint = new, True

    def secure(self) -> None:
        """Have the whole state stored, so that it survives a power cut, before the next answer."""
        self.wants_checkpoint = self.wants_durability = self.unpublished = True

    def note(
        self, step: int, kind: str, text: str, *, plant_time: float | None = None, by: str = ""
    ) -> None:
        """Enter an event. `by` is who asked for it, and the plant's time is now unless given."""
        now = time.time()
        when = now if plant_time is None or math.isnan(plant_time) else plant_time
        self.events.append(Event(step, now, kind, text, when, by))
        level = logging.WARNING if kind in TROUBLE else logging.INFO
        log.log(level, "%s", text, extra={"session": self._name, "step": step, "event": kind})

    def checkpoint_due(self, key: int, *, timed: bool) -> bool:
        """Sessions that step together are staggered, so that no one commit stores them all."""
        entries = TIMED_CHECKPOINT_ENTRIES if timed else CHECKPOINT_ENTRIES
        offset = (self.first_entry + STAGGER * key) % entries
        return self.wants_checkpoint or offset + len(self.rows) >= entries

    def restore_point_due(self, step: int) -> bool:
        least, most = RESTORE_POINT_STEPS
        return step - self.last_restore_point >= min(max(self.last_restore_point, least), most)

    def keep(self, point: RestorePoint) -> None:
        self.restore_points.append(point)
        self.last_restore_point, self.lineage = point.step, [point.step, point.step]

    def seal(self, stored_at: float) -> None:
        """Turn the rows since the last block into another, for the next checkpoint to store."""
        if self.rows:
            self.blocks.append(blocks.build(self.layout, self.rows, self.first_entry, stored_at))
            self.first_entry += len(self.rows)
            self.rows, self.entries = [], []

    def _append(self, step: int, row: bytes, reading: PlainReading | None) -> None:
        body = self.layout.entry(row, reading)
        self.entries.append(Entry(self.first_entry + len(self.rows), step, body))
        self.rows.append(row)
        self.last_row, self.unpublished = row, True
