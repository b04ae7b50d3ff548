"""Day-ahead prices or weather, from a file that another program refreshes, or from messages."""

import math
import os
import time
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from pronc.schedules.rows import Rows
from pronc.schedules.timeline import Timeline
from pronc.spelling import Spelling
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

MAX_BYTES = 4_000_000


class FeedSettings(Spelling):
    column: str | None = None
    """By name or number. A table with one column of numbers needs none."""
    max_age: float = Field(36 * 3600, gt=0, allow_inf_nan=True)
    """Seconds without a refresh, after which it is dropped."""
    between: Literal["hold", "linear"] = "hold"
    """A price holds until the next row; a temperature moves towards it."""
    scale: float = 1.0
    offset: float = 0.0


class Feed(Timeline):
    """Trouble never raises: the values become NaN, and `fault` says why.

    If a refresh cannot be read, the one before it stands until it is stale.
    """

    def __init__(self, settings: FeedSettings, file: str | os.PathLike[str] | None = None) -> None:
        """With no `file`, tables come through `receive`."""
        # pandas is too heavy to load for every plant, and too slow to load during a step.
        from pronc.schedules.reading import read_rows

        self._read = read_rows
        self._settings, self._file = settings, None if file is None else Path(file)
        self._name = "the forecast" if file is None else str(file)
        self._rows = Rows.empty()
        self._refreshed = -math.inf
        self._version: tuple[int, int, int] | None = None
        self._problem = f"{self._name} has not arrived yet"

    def receive(self, payload: bytes, now: float) -> None:
        """Take a new table, as CSV or JSON."""
        self._take(payload, now, age=0.0)

    def fault(self, now: float) -> str:
        """Return what is wrong, in words that stay the same while it lasts, or nothing."""
        self._look_at_file(now)
        if self._problem:
            return self._problem
        if self._is_old(now):
            return (
                f"{self._name} is stale, and is not used: it has not been refreshed for over "
                f"{self._settings.max_age:g} s (max_age)"
            )
        if now >= self._rows.end:
            end = np.datetime64(round(self._rows.end), "s")
            return f"{self._name} is stale, and is not used: its rows end at {end} UTC"
        return ""

    def _values(self, now: float, times: Array) -> Array:
        self._look_at_file(now)
        if self._is_old(now):
            return np.full(len(times), np.nan)
        values = self._rows.at(times, linear=self._settings.between == "linear")
        return values * self._settings.scale + self._settings.offset

    def _is_old(self, now: float) -> bool:
        return now - self._refreshed > self._settings.max_age

    def _look_at_file(self, now: float) -> None:
        if self._file is None:
            return
        try:
            status = self._file.stat()
            version = (status.st_ino, status.st_mtime_ns, status.st_size)
            if version != self._version:
                with self._file.open("rb") as file:
                    content = file.read(MAX_BYTES + 1)
                self._version = version
                # A plant's clock need not be this computer's, so only the age carries over.
                self._take(content, now, age=max(time.time() - status.st_mtime, 0.0))
        except OSError as error:
            self._version, self._problem = None, f"{self._name}: {error.strerror}"

    def _take(self, content: bytes, now: float, age: float) -> None:
        try:
            if len(content) > MAX_BYTES:
                raise InvalidInputError(f"{self._name}: is larger than {MAX_BYTES:,} bytes")
            rows = self._read(self._name, content, self._settings.column, self._settings, now)
        except InvalidInputError as error:
            self._problem = str(error)
        else:
            self._rows = rows if self._is_old(now) else rows.after(self._rows, now)
            self._refreshed, self._problem = now - age, ""
