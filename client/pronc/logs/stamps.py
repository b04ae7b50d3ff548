"""Dates and times of day, in their usual spellings."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import digits
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pronc_control.arrays import Array

DAY = 86_400.0

_CLOCK = re.compile(
    r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([AP])\.?M\.?)?\s*"
    r"(?:(Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?|[A-Z]{3,5})"
    r"(?:\s+[-\N{EN DASH}]\s.*)?$",  # of a span, the start
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{8}|(?:[A-Za-z]{3,9},? )?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}")
"""Only a whole one is given to pandas, which would make a date of a lone number or month."""
_DAY_AND_MONTH = re.compile(r"\D*?(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{2,4})")


class Stamps(NamedTuple):
    """Seconds since 1970, in either reading of dates like 03/04/24. NaN is unreadable."""

    day_first: Array
    month_first: Array
    zoned: NDArray[np.bool_]
    """Which had an offset, and so are in UTC."""
    dated: bool
    """If not, they are times of day, or times since a start."""


def parse_stamps(cells: Iterable[str]) -> Stamps:
    parts = np.fromiter(map(_parse_stamp, cells), dtype=np.dtype((float, 5)))
    day_first, month_first, is_date, time_of_day, zoned = parts.T
    dated = bool(is_date[np.isfinite(np.fmax(day_first, month_first))].any())
    return Stamps(day_first + time_of_day, month_first + time_of_day, zoned > 0, dated)


def _parse_stamp(cell: str) -> tuple[float, float, bool, float, bool]:
    """Dates and times of day each repeat a great deal, so they are read apart, and remembered."""
    before, colon, _ = cell.partition(":")
    if not colon:
        return *_midnights(cell), 0.0 if cell else np.nan, False
    date = before.rstrip(digits)
    return *_midnights(date), *_time_of_day(cell[len(date) :])


@lru_cache(maxsize=4096)
def _midnights(text: str) -> tuple[float, float, bool]:
    """Return the date in its two readings, and False if it is days since a start, or nothing."""
    date = text.rstrip(" ,T_-")
    if elapsed := re.fullmatch(r"(\d+) days?|", date):
        seconds = DAY * float(elapsed[1] or 0)
        return seconds, seconds, False
    if numbers := _DAY_AND_MONTH.fullmatch(date):
        one, other, year = numbers.groups()
        return _month_first(other, one, year), _month_first(one, other, year), True
    seconds = _seconds(date) if _DATE.fullmatch(date) else np.nan
    return seconds, seconds, True


def _month_first(month: str, day: str, year: str) -> float:
    # pandas would swap an impossible month with the day.
    return _seconds(f"{month}/{day}/{year}") if int(month) <= 12 else np.nan


def _seconds(date: str) -> float:
    try:
        return pd.Timestamp(date, tz="UTC").timestamp()
    except (ValueError, OverflowError):
        return np.nan


@lru_cache(maxsize=int(DAY))
def _time_of_day(text: str) -> tuple[float, bool]:
    """Return the seconds since midnight, less any offset, and whether there was one."""
    if (clock := _CLOCK.match(text)) is None:
        return np.nan, False
    hour, minute, second, noon, utc, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (noon.upper() == "P") if noon else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    if sign:
        seconds -= int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0))
    return seconds, bool(utc or sign)
