"""The time of each row, in seconds, from a count or from dates."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pronc.logs.stamps import DAY, Stamps, parse_stamps
from pronc.logs.table import Cells, LogColumn, Table
from pronc.spelling import Spelling
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

SECONDS_IN = {
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "µs", "\N{GREEK SMALL LETTER MU}s", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("week", "weeks"), 7 * DAY),
}
SPREADSHEET_1970 = 25_569
"""A spreadsheet's dates count days from 1900."""
SPREADSHEET_DAYS = (30_000, 70_000)
"""Counts between these may be such dates, from 1982 to 2091."""
USUAL_STEPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600)
UNIX = (6e8, 5e9)
"""Seconds between these are since 1970, and not since the log began."""

_TIME_NAME = re.compile(
    r"t|ts|.*(?<![a-z])(?:time|date|datetime|timestamp|elapsed|seconds|minutes|hours|zeit)(?![a-z]).*"
)
_END_NAME = re.compile(r"(?:^|[\W_])(?:end|ends|until|till|to|bis|stop)(?:$|[\W_]|time|date)")


class Times(NamedTuple):
    seconds: Array
    """NaN where unreadable."""
    local: NDArray[np.bool_]
    """Which are a date and a time on the wall, in a zone that the file does not name."""


def find_clock(table: Table, signals: list[LogColumn]) -> list[LogColumn]:
    """Return the time column, or a date and a time of day, or nothing if the table has neither."""
    taken = {column.index for column in signals}
    spare = [column for column in table.columns if column.index not in taken and column.sample]
    # The end of a row's span is not its time, and nor is the time at which the file was made.
    spare.sort(key=lambda column: bool(_END_NAME.search(column.name.lower())))
    if stamps := [column for column in spare if holds_stamps(column)]:
        dated = [with_time_of_day(table, column) for column in stamps if _holds_dates(column)]
        return min(dated, key=lambda found: len(set(found[-1].sample)) == 1, default=stamps[:1])
    named = [column for column in spare if _TIME_NAME.fullmatch(column.name.lower())]
    first = [c for c in spare if c.index == 0 and c.name.lower() in ("", "start", "from", "datum")]
    return (named or first)[:1]


def with_time_of_day(table: Table, column: LogColumn) -> list[LogColumn]:
    """Add the column that holds the time of day, if this one holds only dates."""
    if not _holds_dates(column) or any(":" in _date_alone(cell) for cell in column.sample):
        return [column]
    clocks = [c for c in table.columns if holds_stamps(c) and not _holds_dates(c)]
    return [column, *clocks[:1]]


def holds_stamps(column: LogColumn) -> bool:
    if all(cell.isdigit() for cell in column.sample[:9]):
        return False
    stamps = _sampled(column)
    return bool(np.isfinite(np.fmax(stamps.day_first, stamps.month_first)).mean() > 0.5)


def spaced_times(rows: int, spacing: float) -> Times:
    return Times(spacing * np.arange(rows, dtype=float), np.zeros(rows, dtype=bool))


def counted_times(where: str, column: LogColumn, counts: Array) -> Times:
    size = np.nanmax(counts, initial=0.0)
    in_days = SPREADSHEET_DAYS[0] < np.nanmin(counts, initial=size) <= size < SPREADSHEET_DAYS[1]
    local = np.zeros(len(counts), dtype=bool)
    if seconds := _seconds_in_a_count(column):
        return Times(counts * seconds, local)
    if in_days and ("date" in column.name.lower() or _is_a_usual_step_in_days(counts)):
        return Times(((counts - SPREADSHEET_1970) * DAY).round(3), ~local)
    # Unix time is near 1e9 s, so its size tells milliseconds from micro- and nanoseconds.
    in_a_second = 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], size)
    if column.unit and not UNIX[0] < size / in_a_second < UNIX[1]:
        raise InvalidInputError(
            f"{where}: {column.name!r} is in {column.unit!r}, which is no unit of time known here. "
            "Write ms, s, min, h or d"
        )
    return Times(counts / in_a_second, local)


def stamped_times(where: str, cells: pd.DataFrame, spelling: Spelling, near: float | None) -> Times:
    """`cells` has one column or two. Dates that could be either way are read as `near` a time."""
    text: Cells = cells.iloc[:, -1]
    if cells.shape[1] > 1:
        text = cells.iloc[:, 0].map(_date_alone) + " " + text
    stamps = parse_stamps(text.tolist())
    seconds = _one_reading(where, text, stamps, spelling.dates, near)
    known = np.isfinite(seconds)
    if not stamps.dated and (seconds[known] < DAY).all():
        seconds[known] = np.unwrap(seconds[known], period=DAY)  # across midnight
    return Times(seconds, ~stamps.zoned & stamps.dated)


def _one_reading(
    where: str, text: Cells, stamps: Stamps, dates: str | None, near: float | None
) -> Array:
    readings = {"day-first": stamps.day_first, "month-first": stamps.month_first}
    lead = np.isfinite(stamps.day_first).sum() - np.isfinite(stamps.month_first).sum()
    found = "day-first" if lead > 0 else "month-first"
    if lead and dates not in (None, found):
        raise InvalidInputError(f"{where}: its dates can only be {found}, not {dates}")
    differ = np.flatnonzero(abs(stamps.day_first - stamps.month_first) > 0)
    if lead or dates or not differ.size:
        return readings[dates or found]
    if near is not None:
        return min(readings.values(), key=lambda seconds: float(np.nanmean(abs(seconds - near))))
    raise InvalidInputError(
        f"{where}, line {text.index[differ[0]]}: {text.iloc[differ[0]]!r} may have the day or the "
        "month first. Set dates to day-first or month-first (--dates)"
    )


def _seconds_in_a_count(column: LogColumn) -> float | None:
    """Go by the unit, or with none by the name: "min since start", "time_h", "hours elapsed"."""
    words = re.findall(r"[^\W_]+", (column.unit or column.name).lower())
    if not column.unit:  # the "D" of "D-101 time" is no unit
        words = words[-1:] + [word for word in words if len(word) > 3]
    elif re.search(r"\d", column.unit.partition("since")[0]):  # as in "100 ms"
        return None
    return next((SECONDS_IN[word] for word in words if word in SECONDS_IN), None)


def _is_a_usual_step_in_days(counts: Array) -> bool:
    steps = np.diff(np.unique(counts[np.isfinite(counts)]))
    return bool(steps.size and np.isclose(DAY * np.median(steps), USUAL_STEPS, rtol=0.01).any())


def _holds_dates(column: LogColumn) -> bool:
    return _sampled(column).dated


def _sampled(column: LogColumn) -> Stamps:
    return parse_stamps(column.sample[:9])


def _date_alone(cell: str) -> str:
    """A workbook gives a date as its midnight."""
    return cell.removesuffix(" 00:00:00")
