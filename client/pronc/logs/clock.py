"""The time of each row, in seconds, from a count or from dates in their usual spellings."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from string import digits

import numpy as np

from pronc.logs.numbers import parse_numbers
from pronc.logs.table import Batch, Column, Table
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

DAY = 86_400.0
SECONDS_IN = {
    **dict.fromkeys(("us", "µs", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), DAY),
}

_TIME_NAME = re.compile(
    r"t|.*(?<![a-z])(?:time|date|datetime|timestamp|elapsed|seconds|minutes|hours|zeit)(?![a-z]).*"
)
_CLOCK = re.compile(
    r"(?<![\d:])(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?\s*"
    r"(?:(Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?|[A-Z]{3,4})$",
    re.IGNORECASE,
)
_PLAIN_FORMS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_DATE_FORMS = (
    ("%d %m %Y", "%d %m %y", *_PLAIN_FORMS),
    ("%m %d %Y", "%m %d %y", *_PLAIN_FORMS),
)


def find_clock(table: Table, signals: list[Column]) -> list[Column]:
    """Return the time column, or a date and a time of day, or nothing if the table has neither."""
    spare = [column for column in table.columns if column not in signals and column.sample]
    stamps = [column for column in spare if _holds_stamps(column)]
    if stamps:
        return with_time_of_day(table, next(filter(_holds_dates, stamps), stamps[0]))
    named = [column for column in spare if _TIME_NAME.fullmatch(column.name.lower())]
    first = [column for column in spare if column.index == 0 and not column.name]
    return (named or first)[:1]


def with_time_of_day(table: Table, column: Column) -> list[Column]:
    """Add the column that holds the time of day, if this one holds only dates."""
    if not _holds_dates(column) or any(":" in cell for cell in column.sample):
        return [column]
    clocks = [c for c in table.columns if _holds_stamps(c) and not _holds_dates(c)]
    return [column, *clocks[:1]]


class Clock:
    """Reads a table's times batch by batch, and settles their meaning once it has seen them all."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._path, self._columns = table.path, columns
        self.counts = not _holds_stamps(columns[0])
        """Whether the times are plain numbers."""
        self.zoned = not self.counts and _has_zone(columns[-1].sample[0])
        self._readings: list[Array] = []
        self._doubt = ""

    def read(self, batch: Batch, decimal: str) -> None:
        cells = list(map(" ".join, zip(*map(batch.cells, self._columns), strict=True)))
        if self.counts:
            both = np.tile(parse_numbers(cells, decimal), (2, 1)).T
        else:
            both = np.array([_parse_stamp(cell) for cell in cells])
        if not self._doubt and (differ := np.flatnonzero(abs(both[:, 0] - both[:, 1]) > 0)).size:
            self._doubt = f"line {batch.lines[differ[0]]}: {cells[differ[0]]!r}"
        self._readings.append(both)

    def seconds(self, dates: str | None) -> Array:
        """Return the time of every row read, with NaN where it is unreadable."""
        day_first, month_first = np.concatenate(self._readings).T
        if self.counts:
            return np.asarray(day_first * self._seconds_per_count(day_first))
        lead = np.isfinite(day_first).sum() - np.isfinite(month_first).sum()
        if lead == 0 and self._doubt and dates is None:
            raise InvalidInputError(
                f"{self._path}, {self._doubt} may have the day or the month first. "
                "Set dates to day-first or month-first (--dates)"
            )
        found = "day-first" if lead > 0 else "month-first"
        if lead and dates not in (None, found):
            raise InvalidInputError(f"{self._path}: its dates can only be {found}, not {dates}")
        seconds: Array = day_first if (dates or found) == "day-first" else month_first
        known = np.isfinite(seconds)
        if not _holds_dates(self._columns[0]) and (seconds[known] < DAY).all():
            seconds[known] = np.unwrap(seconds[known], period=DAY)  # across midnight
        return seconds

    def _seconds_per_count(self, counts: Array) -> float:
        column = self._columns[0]
        unit = column.unit.lower() or re.split(r"[\W_]+", column.name.lower())[-1]
        if unit in SECONDS_IN:
            return SECONDS_IN[unit]
        size = np.nanmax(counts, initial=0.0)
        if "date" in column.name.lower() and 30_000 < np.nanmin(counts, initial=size) <= size < 7e4:
            return DAY  # a spreadsheet's dates count days from 1900
        # Unix time is near 1e9 s, so its size tells milliseconds from micro- and nanoseconds.
        return float(1000.0 ** -np.searchsorted([1e11, 1e14, 1e17], size))


def _holds_stamps(column: Column) -> bool:
    readable = [bool(np.isfinite(_parse_stamp(cell)).any()) for cell in column.sample[:9]]
    return 2 * sum(readable) > len(readable)


def _holds_dates(column: Column) -> bool:
    return any(_CLOCK.sub("", cell) for cell in column.sample[1:9] or column.sample)


def _has_zone(cell: str) -> bool:
    clock = _CLOCK.search(cell)
    return bool(clock and (clock[5] or clock[6]))


def _parse_stamp(cell: str) -> tuple[float, float]:
    """Return the seconds since 1970 if the day comes first, and if the month does."""
    colon = cell.find(":")
    if colon < 0:
        return (np.nan, np.nan) if cell.isdigit() else _parse_date(cell)
    date = cell[:colon].rstrip(digits)
    seconds = _parse_time_of_day(cell[len(date) :])
    day_first, month_first = _parse_date(date) if date else (0.0, 0.0)
    return day_first + seconds, month_first + seconds


@lru_cache(maxsize=int(DAY))
def _parse_time_of_day(text: str) -> float:
    if (clock := _CLOCK.match(text)) is None:
        return np.nan
    hour, minute, second, noon, _, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (noon.upper() == "PM") if noon else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    if sign:
        seconds -= int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0))
    return seconds


@lru_cache(maxsize=4096)
def _parse_date(text: str) -> tuple[float, float]:
    words = " ".join(re.findall(r"[^\W_]+", text.removesuffix("T")))
    words = re.sub(r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]* ", "", words)
    return _first_match(words, _DATE_FORMS[0]), _first_match(words, _DATE_FORMS[1])


def _first_match(words: str, forms: tuple[str, ...]) -> float:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC).timestamp()
    return np.nan
