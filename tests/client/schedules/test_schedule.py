import subprocess
import sys
import tomllib
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pronc.schedules import Schedule
from pronc_control.settings import InvalidInputError

OFFICE = tomllib.loads("""
timezone = "Europe/Berlin"
default = 16
weekly = [
    { days = "mon-fri", start = "6:00", end = "22:00", value = 20 },
    { days = ["Sat", "sunday"], start = 08:00:00, end = "24:00", value = 19 },
    { days = "fri", start = "21:00", end = "02:00", value = 22 },
]
exceptions = [
    { date = 2027-12-24, until = "2027-12-27", value = 12 },
    { date = 2027-12-25, start = "10:00", end = "14:00", value = 21 },
    { date = 2027-05-07, like = "sun" },
]
""")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


@pytest.mark.parametrize(
    ("when", "value"),
    [
        ("2027-01-04 05:59:59", 16),
        ("2027-01-04 06:00", 20),
        ("2027-07-05 06:00", 20),
        ("2027-01-04 22:00", 16),
        ("2027-01-08 21:30", 22),  # the later rule
        ("2027-01-09 01:59", 22),  # Friday's, past midnight
        ("2027-01-10 01:59", 16),
        ("2027-01-10 23:59", 19),
        ("2027-12-27 23:59", 12),
        ("2027-12-25 11:00", 21),
        ("2027-12-28 07:00", 20),
        ("2027-05-07 07:00", 16),  # a Friday that is like a Sunday
        ("2027-05-07 21:30", 19),
        ("2027-05-08 01:00", 16),
    ],
)
def test_the_value_follows_the_weekday_the_hour_and_the_exceptions(when, value):
    assert Schedule.parse(OFFICE).at(berlin(when)) == value


@pytest.mark.parametrize(("eve", "hours"), [("2027-03-27", 8), ("2027-10-30", 10)])
def test_a_night_is_an_hour_shorter_in_spring_and_an_hour_longer_in_autumn(eve, hours):
    coming = Schedule.parse(OFFICE).ahead(berlin(f"{eve} 23:00"), 3600, 12)
    assert coming.tolist() == [16] * (hours - 1) + [19] * (13 - hours)


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_a_forecast_is_what_the_clock_on_the_wall_will_say(zone):
    rule = {"days": "sat-mon", "start": "00:15", "end": "02:15", "value": 1}
    schedule = Schedule.parse({"timezone": zone, "default": 0, "weekly": [rule]})
    for now in berlin("2027-01-01") + 288 * 900 * np.arange(122):
        walls = [datetime.fromtimestamp(now + 900 * k, ZoneInfo(zone)) for k in range(1, 289)]
        expected = [t.weekday() in (5, 6, 0) and 15 <= 60 * t.hour + t.minute < 135 for t in walls]
        assert schedule.ahead(now, 900, 288).tolist() == expected


def test_it_lists_its_values_and_reads_back_what_it_writes():
    schedule = Schedule.parse(OFFICE | {"default": -np.inf})
    assert schedule.values == {-np.inf, 12, 19, 20, 21, 22}
    assert Schedule.parse(schedule.model_dump()) == schedule


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"timezone": "Berlin"}, "timezone: 'Berlin' is not a time zone"),
        ({"timezone": "Europe"}, "not a time zone"),
        ({"default": np.nan}, "default: must be a number"),
        ({"weekly": [{"days": "mon-fry", "value": 1}]}, r"weekly\[0\].days: 'fry'"),
        ({"weekly": [{"days": [], "value": 1}]}, "not a day"),
        ({"weekly": [{"start": 6, "value": 1}]}, "start: '6' is not a time of day"),
        ({"weekly": [{"end": "25:00", "value": 1}]}, "end: '25:00'"),
        ({"exceptions": [{"date": "01/02/2027", "value": 1}]}, "date: '01/02/2027' is not a date"),
        ({"exceptions": [{"date": "2027-02-01"}]}, "either a value"),
        ({"exceptions": [{"date": "2027-02-02", "until": "2027-02-01", "value": 1}]}, "before"),
    ],
)
def test_a_mistake_is_refused_by_name(change, cause):
    with pytest.raises(InvalidInputError, match=cause):
        Schedule.parse(OFFICE | change)


def test_schedules_do_not_load_pandas():
    program = "import sys, pronc.schedules; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
