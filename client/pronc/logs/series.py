"""A table's columns as signals: readings, and their times in order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pronc.logs.clock import (
    UNIX,
    counted_times,
    find_clock,
    holds_stamps,
    spaced_times,
    stamped_times,
    with_time_of_day,
)
from pronc.logs.columns import find_columns, no_such_column
from pronc.logs.numbers import decimal_marks, parse_numbers
from pronc.logs.order import MOST_UNREADABLE, in_order
from pronc.logs.table import Cells, LogColumn, Table
from pronc.logs.tags import is_bad, quality_columns
from pronc.spelling import Spelling
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError


@dataclass(frozen=True)
class Series:
    name: str
    unit: str
    where: str
    file: str
    """What a user would call its table."""
    zoned: bool
    """Whether its times are Unix time."""
    time: Array
    """Seconds, rising."""
    value: Array
    """NaN where a cell held something other than a number. An empty cell is no reading at all."""


def read_table(
    table: Table,
    columns: dict[str, LogColumn],
    spelling: Spelling,
    notes: list[str],
    *,
    row_spacing: float | None = None,
    near: float | None = None,
) -> dict[str, Series]:
    """`row_spacing` is for a table with no time column, and `near` as for `stamped_times`."""
    clock = _time_columns(table, columns, spelling, row_spacing)
    tags = [column.tag[0] for column in columns.values() if column.tag]
    qualities = quality_columns(table) if tags else []
    cells = table.cells([column.index for column in (*clock, *columns.values(), *qualities)] + tags)
    texts = {name: _own_rows(cells, column)[column.index] for name, column in columns.items()}
    counts = {"": cells[clock[0].index]} if clock and not holds_stamps(clock[0]) else {}
    if spelling.decimal:
        marks = dict.fromkeys(texts | counts, str(spelling.decimal))
    else:
        marks = decimal_marks(table.where, texts | counts)

    if counts:
        times = counted_times(table.where, clock[0], parse_numbers(counts[""], marks[""]))
    elif clock:
        times = stamped_times(table.where, cells[[c.index for c in clock]], spelling, near)
    else:
        times = spaced_times(len(cells), row_spacing or 0.0)
    rows = pd.DataFrame(times._asdict(), cells.index)
    in_utc = bool(spelling.timezone) or not rows.dropna()["local"].any()
    lines = {columns[name].tag: text.index for name, text in texts.items()}
    ordered = {
        tag: in_order(table.where, rows.loc[own], spelling.timezone, notes)
        for tag, own in lines.items()
    }

    def series(name: str, column: LogColumn) -> Series:
        text, time = texts[name], ordered[column.tag]
        for quality in qualities:
            text = text.mask(is_bad(cells.loc[text.index, quality.index]), "Bad")
        values = _values(f"{table.where}: {column.name!r}", text[text != ""], marks[name], notes)
        time = time[time.index.isin(values.index)].drop_duplicates()
        labels = column.name, column.unit, table.where, table.names[0]
        zoned = in_utc and bool(time.between(*UNIX).any())
        return Series(*labels, zoned, np.asarray(time), np.asarray(values[time.index]))

    return {name: series(name, column) for name, column in columns.items()}


def _own_rows(cells: pd.DataFrame, column: LogColumn) -> pd.DataFrame:
    return cells[cells[column.tag[0]] == column.tag[1]] if column.tag else cells


def _time_columns(
    table: Table, columns: dict[str, LogColumn], spelling: Spelling, row_spacing: float | None
) -> list[LogColumn]:
    if spelling.time is not None:
        column = find_columns(table, [], [spelling.time]).get(spelling.time)
        if column is None or not column.sample:
            raise no_such_column([table], spelling.time)
        return with_time_of_day(table, column)
    found = find_clock(table, list(columns.values()))
    if not found and row_spacing is None:
        raise InvalidInputError(
            f"{table.where}: found no time column. Name it (--time) or, for a single file with "
            "evenly spaced rows, give the seconds between them (--period)"
        )
    return found


def _values(where: str, text: Cells, decimal: str, notes: list[str]) -> "pd.Series[float]":
    values = pd.Series(parse_numbers(text, decimal), text.index)
    bad = text[values.isna()]
    garbled = bad[bad.str.contains(r"\d")]
    if len(garbled) > MOST_UNREADABLE * len(text):
        raise InvalidInputError(
            f"{where} has {len(garbled)} cells that cannot be read as numbers, such as "
            f"{_first(garbled)}. Units belong in the header; a column has one decimal mark"
        )
    if len(bad):
        notes.append(
            f"{where}: cells that are not numbers count as missing "
            f"({len(bad)}, the first {_first(bad)})."
        )
    return values


def _first(cells: Cells) -> str:
    return f"{cells.iloc[0][:40]!r} on line {cells.index[0]}"
