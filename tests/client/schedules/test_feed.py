import json
import os
import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pronc.schedules import Feed, FeedSettings

HOUR, BERLIN = 3600, ZoneInfo("Europe/Berlin")
START = datetime(2027, 2, 3, 10, tzinfo=UTC)
NOW = START.timestamp()
PRICES = [0.25, -0.05, 0.4, 0.3]


def hours(count=4, start=START):
    return [(start + timedelta(hours=k)).astimezone(BERLIN) for k in range(count)]


def table(form="%Y-%m-%dT%H:%M%z", prices=PRICES, start=START):
    rows = zip(hours(len(prices), start), prices, strict=True)
    return "time,price\n" + "".join(f"{hour:{form}},{price}\n" for hour, price in rows)


def received(payload, now=NOW, **settings):
    feed = Feed(FeedSettings.parse(settings))
    feed.receive(payload if isinstance(payload, bytes) else payload.encode(), now)
    return feed


ROWS = list(zip(hours(), hours(5)[1:], PRICES, strict=True))
OBJECTS = [{"end": b.isoformat(), "start": a.isoformat(), "value": p} for a, b, p in ROWS]
AS_SENT = {
    "plain": table(),
    "local times": table("%Y-%m-%d %H:%M"),
    "German, in UTF-16": table("%d.%m.%Y %H:%M")
    .replace(",", ";")
    .replace("0.", "0,")
    .encode("utf-16"),
    "American": table("%m/%d/%Y %I:%M %p"),
    "Unix time": "time,price\n" + "".join(f"{a.timestamp():.0f},{p}\n" for a, _, p in ROWS),
    "no header": table().partition("\n")[2],
    "spans": '"MTU (CET/CEST)","Price [EUR/kWh]","Currency"\n'
    + "".join(f'"{a:%d.%m.%Y %H:%M} - {b:%d.%m.%Y %H:%M}","{p}","EUR"\n' for a, b, p in ROWS),
    "a time of issue": "issued,time,price\n"
    + "".join(f"2027-02-02T12:00Z,{a.isoformat()},{p}\n" for a, _, p in ROWS),
    "objects": json.dumps(OBJECTS),
    "today and tomorrow": json.dumps(
        {"today": PRICES[:2], "raw_today": OBJECTS[:2], "raw_tomorrow": OBJECTS[2:]}
    ),
    "columns": json.dumps({"hourly": {"time": [f"{t:%FT%R}" for t in hours()], "p": PRICES}}),
    "pairs": json.dumps([[1000 * a.timestamp(), p] for a, _, p in ROWS]),
}


@pytest.mark.parametrize("payload", AS_SENT.values(), ids=AS_SENT)
def test_prices_hold_for_their_hour_however_they_were_written(payload):
    feed = received(payload, timezone="Europe/Berlin")
    assert (feed.fault(NOW), feed.at(NOW + 5)) == ("", 0.25)
    assert_allclose(feed.ahead(NOW, HOUR / 2, 8), [*np.repeat(PRICES, 2)[1:], np.nan])


@pytest.mark.parametrize("eve", [datetime(2027, 3, 27, 23), datetime(2027, 10, 30, 22)])
def test_local_hours_are_right_on_the_days_when_the_clocks_change(eve):
    start = eve.replace(tzinfo=UTC)
    feed = received(table("%F %R", range(24), start), start.timestamp(), timezone="Europe/Berlin")
    assert_allclose(feed.ahead(start.timestamp(), HOUR, 23), range(1, 24))


def test_weather_moves_between_its_rows_and_is_scaled():
    feed = received(table(prices=[0, 10, "n/a", 20]), between="linear", scale=2, offset=1)
    assert_allclose(feed.ahead(NOW, HOUR / 2, 6), [11, 21, 21, np.nan, np.nan, 41])


def test_todays_prices_outlive_a_table_that_has_only_tomorrows():
    feed = received(table())
    feed.receive(table(prices=[7, 8], start=START + timedelta(hours=3)).encode(), NOW)
    assert_allclose(feed.ahead(NOW, HOUR, 4), [-0.05, 0.4, 7, 8])


def test_a_file_is_followed_as_it_appears_changes_and_breaks(tmp_path):
    file = tmp_path / "prices.csv"
    feed = Feed(FeedSettings(), file)
    assert "No such file" in feed.fault(NOW)
    assert np.isnan(feed.at(NOW))
    file.write_text(table())
    assert (feed.at(NOW), feed.fault(NOW)) == (0.25, "")
    file.write_text(table(prices=[1, 2]))
    assert feed.at(NOW) == 1
    file.write_text("<html>503</html>")
    assert feed.at(NOW) == 1
    assert "no rows of data" in feed.fault(NOW)


def test_a_stale_table_is_dropped_and_reported(tmp_path):
    file = tmp_path / "prices.csv"
    file.write_text(table())
    os.utime(file, (0, time.time() - HOUR))
    feed = Feed(FeedSettings(max_age=2 * HOUR), file)
    assert (feed.at(NOW), feed.fault(NOW)) == (0.25, "")
    assert np.isnan(feed.ahead(NOW + 1.5 * HOUR, 60, 9)).all()
    assert "stale" in feed.fault(NOW + 1.5 * HOUR)
    assert "its rows end at 2027-02-03T14:00" in received(table()).fault(NOW + 4 * HOUR)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ("", "no rows of data"),
        ("[]", "no rows of data"),
        ("[{", "not valid JSON"),
        (table("%F %R"), "Set timezone"),
        (table("%R"), "need a date"),
        (table(prices=[1]), "fewer than two"),
        (table().replace("\n", ",1\n").replace("price,1", "price,tax"), "set column.*'tax'"),
        (" " * 5_000_000, "larger than"),
    ],
    ids=range(8),
)
def test_a_table_that_cannot_be_used_names_the_cause(payload, cause):
    feed = received(payload)
    assert np.isnan(feed.at(NOW))
    assert re.search(cause, feed.fault(NOW))
