"""What one session has yet to store, and when it is due a checkpoint."""

import logging
import time

from pronc_control.state import Stateful, stored
from pronc_server.rows import STEP, Layout
from pronc_server.store.records import Block, Entry, Event, RestorePoint

log = logging.getLogger("pronc_server.session")

CHECKPOINT_ENTRIES = 256
"""The most steps that a recovery replays."""
TIMED_CHECKPOINT_ENTRIES = 128
"""The same for a plant with a period, which runs on its fallback until the replay is over."""
RESTORE_POINT_STEPS = (256, 32_768)
"""The least and the most steps between restore points. In between, the distance doubles."""

TROUBLE = {"fault", "alarm", "gap"}


class Journal(Stateful):
    STATE = stored("first_entry", "last_restore_point")

    def __init__(self, name: str, layout: Layout) -> None:
        self._name = name
        self._layout = layout
        self.first_entry = 0
        self.last_restore_point = 0
        self.rows: list[bytes] = []
        """Every entry since the last checkpoint."""
        self.entries: list[Entry] = []
        self.events: list[Event] = []
        self.restore_points: list[RestorePoint] = []

    def append(self, step: int, row: bytes) -> None:
        self.entries.append(Entry(self.first_entry + len(self.rows), step, row))
        self.rows.append(row)

    def note(self, step: int, kind: str, text: str) -> None:
        self.events.append(Event(step, time.time(), kind, text))
        level = logging.WARNING if kind in TROUBLE else logging.INFO
        log.log(level, "%s", text, extra={"session": self._name, "step": step, "event": kind})

    def checkpoint_due(self, key: int, *, timed: bool) -> bool:
        """Sessions that step together take turns, by their keys."""
        entries = TIMED_CHECKPOINT_ENTRIES if timed else CHECKPOINT_ENTRIES
        return (self.first_entry + 97 * key) % entries + len(self.rows) >= entries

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
        table = self._layout.table(self.rows)
        steps = int(table[0, STEP]), int(table[-1, STEP])
        contents = self._layout.summarise(table), self._layout.compress(table)
        block = Block(self.first_entry, *steps, stored_at, *contents)
        self.first_entry += len(self.rows)
        self.rows, self.entries = [], []
        return block
