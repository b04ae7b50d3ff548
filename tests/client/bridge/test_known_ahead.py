"""Schedules, feeds and points as ranges, setpoints, context and forecasts."""

import asyncio
import math
import os
import time

import numpy as np
import pytest

from pronc.bridge.check import check
from pronc.bridge.file import load_bridge
from pronc.bridge.forecasts import RENEWAL, Forecaster
from pronc.bridge.wiring import Place
from pronc.schedules import Schedule
from tests.client.bridge.conftest import PLANT

PRICE = 'context = [{ name = "price" }]'
HOURLY = PLANT.replace("period = 0.05\ndeadline = 0.05", "period = 3600")
NIGHTS = {"default": 20, "weekly": [{"start": "22:00", "end": "06:00", "value": 16}]}


def prices(value):
    hours = (time.gmtime(time.time() + 3600 * hour) for hour in range(-1, 3))
    return "time,price\n" + "".join(time.strftime(f"%FT%TZ,{value}\n", hour) for hour in hours)


def with_price(file, bench, source, **keys):
    read = {"temperature": bench.point("temperature"), "heater": bench.point("position")}
    return file(PLANT + PRICE, read=read | {"price": source}, **keys)


def test_a_forecast_is_sent_only_when_it_has_changed_run_down_or_slipped(file):
    config = load_bridge(file(HOURLY, watchdog=None))[0]
    nights = Schedule.parse(NIGHTS | {"timezone": "UTC"})
    forecaster = Forecaster({Place("keep_low", "temperature"): nights}, config)
    first = forecaster.due(0, 1)["keep_low"]["temperature"]
    assert first[:7].tolist() == [16] * 5 + [20] * 2
    sent = [hour for hour in range(1, 2 * RENEWAL + 1) if forecaster.due(3600 * hour, 1)]
    assert sent == [RENEWAL, 2 * RENEWAL]
    assert forecaster.due(3600 * (2 * RENEWAL + 2), 2)
    assert forecaster.due(3600 * (2 * RENEWAL + 9), 1)


def test_schedules_follow_the_plants_clock_in_the_files_zone(start, file, bench):
    clock = bench.point("rack0") | {"scale": 3600, "offset": 1_704_067_200}  # 2024, in hours
    keys = {"keep_low": {"temperature": {"schedule": NIGHTS}}, "timezone": "Europe/Berlin"}
    bridge = start(file(HOURLY, clock=clock, **keys), steps=1)
    bench.set("rack0", 21)
    bridge.until(lambda: len(bridge.steps) == 2)
    assert [step["keep_low"]["temperature"] for step in bridge.steps] == [20, 16]
    assert bridge.steps[0]["forecast"]["keep_low"]["temperature"][:9].tolist() == [16] * 8 + [20]


def test_a_file_of_prices_is_context_and_forecast_until_it_is_stale(
    start, file, bench, tmp_path, caplog
):
    (tmp_path / "prices.csv").write_text(prices(0.3))
    bridge = start(with_price(file, bench, {"file": "prices.csv"}))
    assert bridge.steps[0]["context"] == [0.3]
    assert set(bridge.steps[0]["forecast"]["context"]["price"]) == {0.3}
    os.utime(tmp_path / "prices.csv", (0, time.time() - 10**6))
    bridge.until(lambda: "is stale" in caplog.text)
    assert math.isnan(bridge.steps[-1]["context"][0])
    last = [step["forecast"] for step in bridge.steps if step["forecast"]][-1]
    assert np.isnan(last["context"]["price"]).all()


@pytest.mark.parametrize("bench", ["mqtt"], indirect=True)
def test_a_measured_signal_takes_its_forecast_from_a_topic(start, file, bench, name):
    forecast = {"price": {"forecast_topic": name}}
    bridge = start(with_price(file, bench, bench.point("rack0"), forecast=forecast))
    bench.publish(name, prices(0.4))

    def forecasts():
        return [
            step["forecast"]["context"]["price"][0] for step in bridge.steps if step["forecast"]
        ]

    bridge.until(lambda: 0.4 in forecasts())
    assert bridge.steps[-1]["context"] == [20]


@pytest.mark.parametrize("bench", ["mqtt"], indirect=True)
def test_a_forecast_that_is_sent_again_unchanged_is_refreshed(start, file, bench, name):
    bridge = start(with_price(file, bench, {"forecast_topic": name, "max_age": 0.3}))
    table = prices(0.4)
    bench.publish(name, table)
    bridge.until(lambda: any(step["context"] == [0.4] for step in bridge.steps))
    bridge.until(lambda: math.isnan(bridge.steps[-1]["context"][0]))
    stale = len(bridge.steps)
    bench.publish(name, table)
    bridge.until(lambda: any(step["context"] == [0.4] for step in bridge.steps[stale:]))


def test_a_setpoint_past_an_alarm_limit_is_left_out(start, file, bench, caplog):
    bench.set("setpoint", 120)
    assert start(file()).steps[-1]["setpoint"] == {"temperature": 45}
    assert "120 is above the high alarm limit of temperature (100), so it is not" in caplog.text


@pytest.mark.parametrize("keep_high", ["read", "in the file"])
def test_a_crossed_range_is_left_out_and_takes_no_other_range_or_forecast_with_it(
    start, file, bench, caplog, keep_high
):
    plant = PLANT.replace("high = 100 }]", 'high = 100, keep_high = 22 }, { name = "room" }]')
    read = {name: bench.point("temperature") for name in ("temperature", "room")}
    keys = {
        "read": read | {"heater": bench.point("position")},
        "keep_low": {"temperature": bench.point("rack5"), "room": {"schedule": {"default": 18}}},
        "keep_high": {"temperature": bench.point("rack1")} if keep_high == "read" else None,
    }
    plant = plant.replace("setpoint = 45", "setpoint = 20")
    path = file(plant, timezone="UTC", **keys)
    first = start(path).steps[0]
    assert first["keep_low"] == pytest.approx({"temperature": math.nan, "room": 18}, nan_ok=True)
    assert first["forecast"]["keep_low"]["room"][0] == 18
    assert "keep_low (25) is above keep_high" in caplog.text
    problems = {line.signal: line.problem for line in asyncio.run(check(load_bridge(path)[0]))}
    assert "is above keep_high" in problems["temperature keep_low"]


@pytest.mark.parametrize(
    ("wild", "cause"), [(120, "120 is above the high alarm"), (70, "(70) is above keep_high (60)")]
)
def test_a_wild_row_of_a_forecast_takes_no_other_row_or_table_with_it(
    start, file, bench, tmp_path, caplog, wild, cause
):
    rows = (f"{1_704_067_200 + 3600 * hour},0.3,{wild if hour == 2 else 30}" for hour in range(9))
    (tmp_path / "plan.csv").write_text("\n".join(["time,price,least", *rows]))
    read = {"temperature": bench.point("temperature"), "heater": bench.point("position")}
    path = file(
        HOURLY + PRICE,
        clock=bench.point("rack0") | {"offset": 1_704_067_200},
        read=read | {"price": {"file": "plan.csv", "column": "price"}},
        keep_low={"temperature": {"file": "plan.csv", "column": "least"}},
        keep_high={"temperature": {"schedule": {"default": 60, "timezone": "UTC"}}},
    )
    bridge = start(path, steps=1)
    forecast = bridge.steps[0]["forecast"]
    np.testing.assert_array_equal(forecast["keep_low"]["temperature"][:3], [30, math.nan, 30])
    assert forecast["context"]["price"][:3].tolist() == [0.3] * 3
    bridge.until(lambda: cause in caplog.text)
    problems = {line.signal: line.problem for line in asyncio.run(check(load_bridge(path)[0]))}
    assert cause in problems["temperature keep_low"]


def test_a_range_that_crosses_the_end_that_stands_leaves_the_forecast(start, file, bench):
    ends = {"keep_low": "rack0", "keep_high": "temperature"}
    bench.set("temperature", 50)
    keys = {key: {"temperature": bench.point(point)} for key, point in ends.items()}
    assert start(file(**keys)).end() is None
    bench.spoil("temperature")
    bench.set("rack0", 60)
    price = {"schedule": {"default": 0.3, "timezone": "UTC"}}
    first = start(with_price(file, bench, price, **keys)).steps[0]
    assert first["forecast"]["context"]["price"][0] == 0.3


def test_a_schedule_that_is_taken_out_of_the_file_stands_no_longer(start, file):
    schedule = {"temperature": {"schedule": {"default": 30, "timezone": "UTC"}}}
    assert start(file(keep_low=schedule)).end() is None
    bridge = start(file())
    assert bridge.end() is None
    assert bridge.session._writer.local.mirror.keep_low == [-math.inf]  # as the server gave it
    assert bridge.steps[0]["forecast"]["keep_low"] == {}


def test_the_plants_own_action_is_the_external_baseline(start, file, bench):
    bridge = start(file(controller={"kind": "external"}, baseline={"heater": bench.point("rack5")}))
    assert bridge.steps[-1]["baseline"] == {"heater": 25}
