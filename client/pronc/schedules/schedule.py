"""A value by weekday and time of day, with dated exceptions.

Rules follow the clock on the wall. An hour that the clocks skip never comes, and one that they
repeat follows its rules twice.
"""

import datetime
import math
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from pronc.schedules.calendar import WEEKDAYS, Date, TimeOfDay, Weekday, Weekdays
from pronc.schedules.timeline import Timeline
from pronc.spelling import Timezone
from pronc_control.arrays import Array
from pronc_control.settings import Settings

DAY = 86_400
EPOCH = datetime.date(1970, 1, 1)
MIDNIGHT = datetime.time()
MAX_RULES = 1000


def _not_nan(value: float) -> float:
    if math.isnan(value):
        raise ValueError("must be a number, or inf for no bound")
    return value


Value = Annotated[float, Field(allow_inf_nan=True, strict=True), AfterValidator(_not_nan)]


class Hours(Settings):
    """From `start` up to `end`, which is on the next day unless it is later than `start`."""

    start: TimeOfDay = MIDNIGHT
    end: TimeOfDay = MIDNIGHT

    def seconds(self) -> tuple[int, int]:
        """Return both, counted from the midnight before the start."""
        start, end = (3600 * t.hour + 60 * t.minute + t.second for t in (self.start, self.end))
        return start, end if end > start else end + DAY


class Weekly(Hours):
    days: Weekdays = WEEKDAYS
    value: Value


class Dated(Hours):
    """Each day from `date` to `until` has `value` in these hours, or is `like` another weekday."""

    date: Date
    until: Date | None = None
    value: Value | None = None
    like: Weekday | None = None

    def covers(self, date: datetime.date) -> bool:
        return self.date <= date <= (self.until or self.date)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.value is None) == (self.like is None):
            raise ValueError('give either a value, or a weekday that it is like: like = "sun"')
        if self.like and self.seconds() != (0, DAY):
            raise ValueError("like is for whole days, so it takes no start or end")
        if not self.covers(self.date):
            raise ValueError(f"until ({self.until}) is before date ({self.date})")
        return self


class Schedule(Settings, Timeline):
    """Exceptions win over weekly rules, and a later rule over an earlier one."""

    timezone: Timezone
    default: Value
    weekly: tuple[Weekly, ...] = Field((), max_length=MAX_RULES)
    exceptions: tuple[Dated, ...] = Field((), max_length=MAX_RULES)

    @property
    def values(self) -> set[float]:
        """Every value that it names."""
        named = (rule.value for rules in (self.weekly, self.exceptions) for rule in rules)
        return {self.default, *(value for value in named if value is not None)}

    def _values(self, now: float, times: Array) -> Array:
        wall = times + _offsets(times, ZoneInfo(self.timezone))
        days = set((wall // DAY).astype(int).tolist())
        days |= {day - 1 for day in days}  # whose rules may run past midnight
        dates = {day * DAY: EPOCH + datetime.timedelta(day) for day in days}
        weekdays = {midnight: self._weekday(date) for midnight, date in dates.items()}
        values = np.full(len(times), self.default)

        def apply(rule: Weekly | Dated, midnights: list[int]) -> None:
            for midnight in midnights:
                start, end = rule.seconds()
                values[(wall >= midnight + start) & (wall < midnight + end)] = rule.value

        for weekly in self.weekly:
            apply(weekly, [midnight for midnight, day in weekdays.items() if day in weekly.days])
        for dated in self.exceptions:
            if dated.value is not None:
                apply(dated, [midnight for midnight, date in dates.items() if dated.covers(date)])
        return values

    def _weekday(self, date: datetime.date) -> str:
        likes = (rule.like for rule in reversed(self.exceptions) if rule.like and rule.covers(date))
        return next(likes, WEEKDAYS[date.weekday()])


def _offsets(times: Array, zone: ZoneInfo) -> Array:
    """Return how far the zone's clocks are ahead of UTC: one number, if that serves all times."""

    def at(some: Array) -> Array:
        offsets = (datetime.datetime.fromtimestamp(t, zone).utcoffset() for t in some.tolist())
        return np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])

    # No zone changes its clocks and changes them back within a week.
    if (
        len(times) > 2
        and times[-1] - times[0] < 7 * DAY
        and np.ptp(ends := at(times[[0, -1]])) == 0
    ):
        return ends[:1]
    return at(times)
