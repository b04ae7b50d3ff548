"""Dates and times of day, in their usual spellings."""

import re
from functools import lru_cache
from string import digits
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pronc.logs.table import Cells
from pronc_control.arrays import Array

DAY = 86_400.0

_CLOCK = re.compile(
    r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([AP])\.?M\.?)?\s*"
    r"(?:(Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?|[A-Z]{3,5})"
    r"(?:\s+[-\N{EN DASH}]\s.*)?$",  # of a span, the start
    re.IGNORECASE,
)
_DATE = r"\d{8}|(?:[A-Za-z]{3,9},? )?\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d"
_DAY_AND_MONTH = r"^\D*?(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d+)$"


class Stamps(NamedTuple):
    """Seconds since 1970, in either reading of dates like 03/04/24. NaN is unreadable."""

    day_first: Array
    month_first: Array
    zoned: NDArray[np.bool_]
    """Which had an offset, and so are in UTC."""
    dated: bool
    """If not, they are times of day, or times since a start."""


def parse_stamps(cells: Cells) -> Stamps:
    codes, spellings = pd.factorize(cells)
    dates, clocks = [], np.zeros((len(spellings), 2))
    for row, cell in enumerate(spellings):
        before, colon, _ = cell.partition(":")
        date = before.rstrip(digits) if colon else cell
        dates.append(date)
        clocks[row] = _time_of_day(cell[len(date) :]) if colon else (0 if date else np.nan, 0)
    places, different = pd.factorize(np.array(dates, dtype=object))
    midnights = _midnights(pd.Series(different, dtype=object).str.rstrip(" ,T_-"))[:, places]
    day_first, month_first = (midnights + clocks[:, 0])[:, codes]
    dated = bool((midnights > 10_000 * DAY).any())
    return Stamps(day_first, month_first, clocks[codes, 1] > 0, dated)


def _midnights(dates: Cells) -> Array:
    """Return a row for each of the two readings. Days since a start, or no date, count from 0."""
    day_or_month = dates.str.extract(_DAY_AND_MONTH).astype(float).to_numpy()
    elapsed = DAY * dates.replace("", "0 days").str.extract(r"^(\d+) days?$")[0].astype(float)
    readings = []
    for order, month in ((r"\2/\1/\3", day_or_month[:, 1]), (r"\1/\2/\3", day_or_month[:, 0])):
        # pandas would swap an impossible month with the day, and make a date of a lone number.
        possible = dates.where(dates.str.fullmatch(_DATE) & ~(month > 12))
        month_first = possible.replace(_DAY_AND_MONTH, order, regex=True)
        parsed = pd.to_datetime(month_first, format="mixed", errors="coerce", utc=True)
        readings.append((parsed - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds())
    return np.array([seconds.fillna(elapsed) for seconds in readings], dtype=float)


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
