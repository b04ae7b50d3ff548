"""Values as programs hold them, and ranges, forecasts and an external baseline on the wire."""

import math
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import pronc
from pronc.values import to_step
from pronc_api.convert import reading_from_wire
from pronc_control.config import Config
from tests.heater import heater_config

NAN = math.nan
TABLE = heater_config(
    outputs=[{"name": "temperature", "setpoint": 45, "high": 220}, {"name": "humidity"}],
    context=[{"name": "price"}, {"name": "outdoor"}],
)
HOURS = pd.date_range("2027-01-01", periods=2, freq="h")
Sensors = namedtuple("Sensors", "humidity temperature")


def received(y=(45, 35), **details):
    return reading_from_wire(to_step(pronc.Reading(y, **details), Config.parse(TABLE)), 0)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series({"humidity": 35, "temperature": 180}),
        pd.DataFrame({"humidity": [35], "temperature": [180]}),
        Sensors(35, 180),
        np.array([(35, 180)], dtype=[("humidity", float), ("temperature", float)])[0],
        pd.Series([180, 35]),
        np.array([[180], [35]]),
    ],
    ids=lambda y: type(y).__name__,
)
def test_labelled_values_are_read_by_name_and_others_by_position(y):
    assert received(y).y == [180, 35]


@pytest.mark.parametrize(
    "y",
    [
        pd.Series({"temperature": 180}),
        pd.Series({"humidity": pd.NA, "temperature": 180}, dtype="Float64"),
        [180, pd.NA],
        np.ma.array([180, 35], mask=[0, 1]),
    ],
)
def test_each_way_of_saying_missing_is_missing(y):
    np.testing.assert_array_equal(received(y).y, [180, NAN])


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ({"outdoor": [3, 4], "price": [1, 2]}, [[1, 3], [2, 4]]),
        (pd.DataFrame({"outdoor": [3, 4], "price": [1, 2]}, HOURS), [[1, 3], [2, 4]]),
        ([{"outdoor": 3, "price": 1}, {"price": 2}], [[1, 3], [2, NAN]]),
        (np.array([[1, 3], [2, 4]]), [[1, 3], [2, 4]]),
        (pd.Series([3, 4], HOURS, name="outdoor"), [[NAN, 3], [NAN, 4]]),
        ({"price": [1], "outdoor": pd.Series([None, 4], HOURS)}, [[1, NAN], [NAN, 4]]),
        ({}, np.empty((0, 2))),
        ([], np.empty((0, 2))),
    ],
)
def test_a_forecast_arrives_as_steps_by_signals(context, expected):
    forecast = received(forecast={"context": context, "setpoint": None}).forecast
    np.testing.assert_array_equal(forecast.context, expected)
    assert forecast.setpoint is None


@pytest.mark.parametrize("label", [dict, pd.Series])
def test_an_output_whose_flag_is_false_is_believed(label):
    flagged = label({"temperature": False, "humidity": True})
    np.testing.assert_array_equal(received(flagged=flagged).y, [45, NAN])


def test_what_a_forecast_does_not_know_takes_no_room():
    reading = pronc.Reading([45, 35], forecast={"context": {"price": np.arange(96)}})
    assert to_step(reading, Config.parse(TABLE)).ByteSize() < 96 * 8 + 50


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"y": pd.Series({"temp": 1, "humidity": 2})}, "y: unknown name 'temp'"),
        ({"y": pd.Series([1, 2], ["humidity"] * 2)}, "y: a name is given twice"),
        ({"y": pd.DataFrame({"humidity": [1, 2]})}, r"y\['humidity'\]: must be one number"),
        ({"y": {1, 2}}, "y: must be numbers"),
        ({"setpoint": [1800, None]}, "setpoint"),
        ({"keep_low": [50, None], "keep_high": {"temperature": 40}}, "keep_low"),
        ({"baseline": [3]}, "baseline"),
        ({"forecast": [1, 2]}, "forecast: must be a mapping"),
        ({"forecast": {"weather": []}}, "forecast: unknown name 'weather'"),
        ({"forecast": {"context": {"wind": [1]}}}, "forecast.context: unknown name 'wind'"),
        ({"forecast": {"context": {"price": 1}}}, r"forecast.context\['price'\]"),
        ({"forecast": {"context": {"price": [1] * 289}}}, r"forecast.context\['price'\].* 288"),
        ({"forecast": {"context": np.ones((289, 2))}}, "forecast.context.* 288"),
        ({"forecast": {"context": np.ones((2, 96))}}, "forecast.context"),
        ({"forecast": {"keep_low": [1, 2]}}, "forecast.keep_low"),
        ({"forecast": {"setpoint": [[1, 2], [3]]}}, "forecast.setpoint"),
        ({"forecast": {"setpoint": 5}}, "forecast.setpoint"),
    ],
)
def test_a_bad_value_is_refused_with_its_field(client, name, details, cause):
    session = client.open(name, TABLE)
    with pytest.raises(pronc.InvalidArgumentError, match=cause):
        session.step(**{"y": [45, 35]} | details)
    assert session.step([45, 35]).step == 0


def test_ranges_and_an_external_baseline_reach_the_session_and_its_fallback(link, plant, operator):
    session = plant.start(baseline={"kind": "external"}, mode="shadow")
    plant.step(keep_low={"temperature": 42}, keep_high=[48], baseline=[20])
    plant.step(y=45, keep_high=[math.inf], baseline={"heater": 20})
    rows = [(*row.keep_low, *row.keep_high, *row.baseline, *row.u) for row in operator.rows()]
    assert rows == [(42, 48, 20, 20), (42, math.inf, 20, 20)]
    assert operator.status.out_of_range == 0.5
    link.cut()
    session.set_mode("shadow")
    assert [plant.step(baseline=[70]).u[0] for _ in range(30)][-1] == pytest.approx(70, abs=0.1)


def test_a_warm_start_takes_every_field_of_a_step(client, name):
    details = {"keep_low": [40], "baseline": [30], "forecast": {"setpoint": [45] * 288}}
    config = heater_config(baseline={"kind": "external"})
    history = [pronc.Reading([45], 1, applied=[30], time=60 * k, **details) for k in range(20)]
    assert client.open(name, config, history=history).next_step == 0
    with pytest.raises(pronc.InvalidArgumentError, match=r"history\[20\].keep_low"):
        client.open(name, config, history=[*history, pronc.Reading([45], keep_low=[1, 2])])


def test_steps_whose_forecasts_overfill_a_message_go_in_several(client, name, monkeypatch):
    monkeypatch.setattr("pronc.link.MAX_MESSAGE_BYTES", 6000)
    sessions = [client.open(f"{name}-{index}", TABLE) for index in range(3)]
    reading = pronc.Reading([45, 35], forecast={"context": np.ones((288, 2))})
    link, sizes = client._inner.link, []
    call = link.call
    monkeypatch.setattr(link, "call", lambda r: sizes.append(r.ByteSize()) or call(r))
    results = client.step_many(dict.fromkeys(sessions, reading))
    assert [action.step for action in results.values()] == [0, 0, 0]
    assert max(sizes) < 6000
