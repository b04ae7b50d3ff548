"""What one session has yet to store, and when it is due a checkpoint."""

import logging
import math
import time
from collections.abc import Sequence

from pronc_api.convert import MODE_CODES
from pronc_control.config import Config, Mode
from pronc_control.controller import Controller
from pronc_control.state import Stateful, stored
from pronc_control.steps import Decision, Reading
from pronc_server.rows import DIGEST, MODE, STEP, Head, Layout
from pronc_server.store.records import Block, Entry, Event, RestorePoint

log = logging.getLogger("pronc_server.session")

CHECKPOINT_ENTRIES = 256
"""The most steps that a recovery replays."""
TIMED_CHECKPOINT_ENTRIES = 128
"""The same for a plant with a period, which runs on its fallback until the replay is over."""
RESTORE_POINT_STEPS = (256, 32_768)
"""The least and the most steps between restore points. In between, the distance doubles."""

TROUBLE = {"fault", "alarm", "gap", "silent"}


class Journal(Stateful):
    STATE = stored("first_entry", "last_restore_point")

    def __init__(self, name: str, config: Config) -> None:
        self._name = name
        self.layout = Layout(config)
        self.first_entry = 0
        self.last_restore_point = 0
        self.rows: list[bytes] = []
        """Every entry since the last checkpoint."""
        self.entries: list[Entry] = []
        self.events: list[Event] = []
        self.restore_points: list[RestorePoint] = []
        self.last_row = b""
        self.unpublished = False
        """Whether the stored status is out of date."""
        self.wants_status = self.wants_checkpoint = self.wants_durability = False

    @property
    def digest(self) -> int:
        """That of the last step's content, by which a retry is known."""
        return int(self.layout.unpack(self.last_row)[DIGEST])

    def record(
        self,
        head: Head,
        reading: Reading,
        decision: Decision,
        controller: Controller,
        regrets: Sequence[float],
    ) -> None:
        """Enter a step that the controller has just taken."""
        regrets = (*regrets, math.nan, math.nan, math.nan)
        row = self.layout.pack(head, reading, controller.setpoint, decision, regrets)
        self._append(head.step, row)

    def overrule(self, taken: Decision, mode: Mode) -> None:
        """Enter the last step again, with the action that the plant really got."""
        row = self.layout.unpack(self.last_row)
        row[MODE] = MODE_CODES[mode]
        self._append(int(row[STEP]), self.layout.overrule(row, taken))

    def reconfigure(self, config: Config) -> None:
        """Enter later steps under another config."""
        self.layout = Layout(config)

    def secure(self) -> None:
        """Have the whole state stored, so that it survives a power cut, before the next answer."""
        self.wants_checkpoint = self.wants_durability = True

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
        """Sessions that step together take turns, by their keys."""
        entries = TIMED_CHECKPOINT_ENTRIES if timed else CHECKPOINT_ENTRIES
        turn = (self.first_entry + 97 * key) % entries
        return self.wants_checkpoint or turn + len(self.rows) >= entries

    def restore_point_due(self, step: int) -> bool:
        least, most = RESTORE_POINT_STEPS
        return step - self.last_restore_point >= min(max(self.last_restore_point, least), most)

    def keep(self, point: RestorePoint) -> None:
        self.restore_points.append(point)
        self.last_restore_point = point.step

    def seal(self, stored_at: float) -> Block | None:
        """Turn the entries since the last checkpoint into a block of history."""
        if not self.rows:
            return None
        table = self.layout.table(self.rows)
        steps = int(table[0, STEP]), int(table[-1, STEP])
        contents = self.layout.summarise(table), self.layout.compress(table)
        block = Block(self.first_entry, *steps, stored_at, *contents)
        self.first_entry += len(self.rows)
        self.rows, self.entries = [], []
        return block

    def _append(self, step: int, row: bytes) -> None:
        self.entries.append(Entry(self.first_entry + len(self.rows), step, row))
        self.rows.append(row)
        self.last_row, self.unpublished = row, True
