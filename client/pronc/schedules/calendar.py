"""Weekdays, dates and times of day, as people write them in a file."""

import datetime
import re
from typing import Annotated

from pydantic import BeforeValidator

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _weekday(name: object) -> str:
    word = str(name).strip().lower()
    for day in WEEKDAYS:
        if len(word) > 1 and day.startswith(word):
            return day
    raise ValueError(f'{name!r} is not a day of the week, such as "mon"')


def _weekdays(listed: object) -> list[str]:
    text = ",".join(map(str, listed)) if isinstance(listed, list | tuple) else str(listed)
    days: list[str] = []
    for span in text.split(","):
        ends = [
            WEEKDAYS.index(_weekday(end)) for end in re.split("[-\N{EN DASH}]", span, maxsplit=1)
        ]
        days += (2 * WEEKDAYS)[ends[0] :][: (ends[-1] - ends[0]) % 7 + 1]
    return days


def _time_of_day(time: object) -> datetime.time:
    if re.fullmatch("24:00(:00)?", text := str(time).strip()):
        return datetime.time()
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text):
        hour, minute, second = map(int, clock.groups("0"))
        return datetime.time(hour, minute, second)
    raise ValueError(f'{text!r} is not a time of day, from "00:00" to "24:00"')


def _date(date: object) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(date))
    except ValueError:
        raise ValueError(f"{str(date)!r} is not a date, such as 2027-12-24") from None


Weekday = Annotated[str, BeforeValidator(_weekday)]
Weekdays = Annotated[tuple[str, ...], BeforeValidator(_weekdays)]
TimeOfDay = Annotated[datetime.time, BeforeValidator(_time_of_day)]
Date = Annotated[datetime.date, BeforeValidator(_date)]
