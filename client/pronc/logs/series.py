"""A table's columns as signals: readings, and their times in order."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pronc.logs.clock import Clock, find_clock, with_time_of_day
from pronc.logs.columns import find_column, no_such_column
from pronc.logs.numbers import decimal_marks, parse_numbers
from pronc.logs.spelling import Spelling
from pronc.logs.table import Column, Table
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

MOST_UNREADABLE = 0.1
"""Past this share, unreadable times or numbers are a wrong spelling and not a few bad cells."""


@dataclass(frozen=True)
class Series:
    name: str
    unit: str
    path: Path
    zoned: bool
    time: Array
    """Seconds, rising."""
    value: Array
    """NaN where a cell held something other than a number. An empty cell is no reading at all."""


def read_table(
    table: Table,
    columns: dict[str, Column],
    spelling: Spelling,
    row_spacing: float | None,
    notes: list[str],
) -> dict[str, Series]:
    """`row_spacing` is in seconds, for a table with no time column."""
    time_columns = _time_columns(table, columns, spelling, row_spacing)
    clock = Clock(table, time_columns) if time_columns else None
    numeric = [*columns.values(), *(time_columns if clock and clock.counts else [])]
    marks = {} if spelling.decimal else decimal_marks(table, numeric)

    def decimal(column: Column) -> str:
        return marks.get(column.index, spelling.decimal or "point")

    cells = {name: _Cells(table, column) for name, column in columns.items()}
    batches = []
    for batch in table.batches():
        batches.append(np.array(batch.lines))
        if clock:
            clock.read(batch, decimal(time_columns[0]))
        for name, column in columns.items():
            cells[name].read(batch.cells(column), batch.lines, decimal(column))
    lines = np.concatenate(batches)
    time: Array = np.arange(len(lines), dtype=float) * (row_spacing or 0.0)
    if clock:
        time = clock.seconds(spelling.dates)
    order = _rows_in_order(table, time, lines.tolist(), notes)
    series = {}
    for name, column in columns.items():
        value, filled = cells[name].finish(notes)
        rows = order[filled[order] > 0]
        zoned = bool(clock and clock.zoned)
        series[name] = Series(column.name, column.unit, table.path, zoned, time[rows], value[rows])
    return series


def _time_columns(
    table: Table, columns: dict[str, Column], spelling: Spelling, row_spacing: float | None
) -> list[Column]:
    if spelling.time is not None:
        if (column := find_column(table, spelling.time)) is None or not column.sample:
            raise no_such_column([table], spelling.time)
        return with_time_of_day(table, column)
    found = find_clock(table, [table.columns[column.index] for column in columns.values()])
    if not found and row_spacing is None:
        raise InvalidInputError(
            f"{table.path}: found no time column. Name it (--time) or, for a single file with "
            "evenly spaced rows, give the seconds between them (--period)"
        )
    return found


class _Cells:
    """One column's values so far, and the first that was not a number."""

    def __init__(self, table: Table, column: Column) -> None:
        self._where = f"{table.path}: {column.name!r}"
        self._parts: list[Array] = []
        self._bad = self._garbled = 0
        self._first_bad = self._first_garbled = ""

    def read(self, cells: list[str], lines: list[int], decimal: str) -> None:
        values = parse_numbers(cells, decimal)
        filled = np.ones(len(cells))
        for index in np.flatnonzero(np.isnan(values)).tolist():
            filled[index] = bool(cell := cells[index])
            if cell:
                self._bad += 1
                self._first_bad = self._first_bad or f"{cell[:40]!r} on line {lines[index]}"
            if re.search(r"\d", cell):
                self._garbled += 1
                self._first_garbled = self._first_garbled or f"{cell[:40]!r} on line {lines[index]}"
        self._parts.append(np.array([values, filled]))

    def finish(self, notes: list[str]) -> tuple[Array, Array]:
        """Return the values, and 1 where a cell was not empty."""
        values, filled = np.concatenate(self._parts, axis=1)
        self._parts.clear()
        if self._garbled > MOST_UNREADABLE * filled.sum():
            raise InvalidInputError(
                f"{self._where} has {self._garbled} cells that cannot be read as numbers, such as "
                f"{self._first_garbled}. Units belong in the header; a column has one decimal mark"
            )
        if self._bad:
            notes.append(
                f"{self._where}: cells that are not numbers count as missing "
                f"({self._bad}, the first {self._first_bad})."
            )
        return values, filled


def _rows_in_order(
    table: Table, time: Array, lines: list[int], notes: list[str]
) -> NDArray[np.intp]:
    """Return the rows that have a time, earliest first; of any that share one, the first."""
    timed, untimed = np.flatnonzero(np.isfinite(time)), np.flatnonzero(np.isnan(time))
    if untimed.size:
        where = f"({untimed.size}, the first on line {lines[untimed[0]]})"
        if untimed.size > max(MOST_UNREADABLE * len(time), 2) or not timed.size:
            raise InvalidInputError(
                f"{table.path}: has too many rows whose time cannot be read {where}. "
                "Use seconds, or a spelling such as 2024-03-01 14:30:00"
            )
        notes.append(f"{table.path}: rows with no readable time are left out {where}.")
    steps = np.diff(time[timed])
    if (steps < 0).sum() > (steps > 0).sum():  # newest first
        timed, steps = timed[::-1], -steps[::-1]
    # Sorting two runs that each start from zero would shuffle them together.
    if steps.size and -steps.min() > np.ptp(time[timed]) / 4 and time[timed].min() < 1e8:
        raise InvalidInputError(
            f"{table.path}, line {lines[timed[steps.argmin() + 1]]}: the time starts again. "
            "Keep one run in a file, or name the right time column (--time)"
        )
    _, first = np.unique(time[timed], return_index=True)
    if (amiss := np.flatnonzero(steps <= 0)).size:
        notes.append(
            f"{table.path}: the time stands still or steps back ({amiss.size} times, first on line "
            f"{lines[timed[amiss[0] + 1]]}). Rows are sorted, and each time keeps its first row."
        )
    return timed[first]
