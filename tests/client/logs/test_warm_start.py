import grpc
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pronc
from pronc.logs import read_logs
from pronc.logs.history import read_history, write_history
from pronc_api.v1.sessions_pb2 import GetPlanRequest
from pronc_api.v1.sessions_pb2_grpc import SessionServiceStub
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_simulators.oven import Oven

CONFIG = """
period = 10
warm_start = "log.csv"
inputs = [{ name = "heater", low = 0, high = 100, safe = 0, nominal = 50 }]
outputs = [{ name = "temperature", setpoint = 180 }]
[baseline]
kind = "pi"
loops = [{ input = "heater", output = "temperature", kp = 0.7, ti_steps = 30 }]
"""


def log_a_step_test(path, period):
    oven, rows = Oven(seed=1), []
    for u in np.repeat(np.random.default_rng(0).uniform(42, 58, (50, 1)), 10, axis=0):
        rows.append((oven.measure()[0], u[0], oven.cost(u)))
        oven.advance(u)
    columns = dict(zip(("temperature", "heater", "cost"), np.transpose(rows), strict=True))
    write_history(path, period, columns)
    return columns


def drive(session, steps):
    oven, cost, rows = Oven(seed=2), None, []
    for step in range(steps):
        u = session.step(oven.measure(), cost, time=1.7e9 + 10 * step).u
        cost = oven.cost(u)
        rows.append((oven.measure()[0], u[0], cost))
        oven.advance(u)
    return np.array(rows)


def test_a_config_that_names_a_log_has_a_plan_from_the_start(shared_server, client, name, tmp_path):
    log_a_step_test(tmp_path / "log.csv", period=10)
    (tmp_path / "warm.toml").write_text(CONFIG)
    (tmp_path / "cold.toml").write_text(CONFIG.replace('warm_start = "log.csv"', ""))
    with grpc.insecure_channel(shared_server.address) as channel:
        for kind in ("warm", "cold"):
            drive(client.open(name + kind, tmp_path / f"{kind}.toml"), 10)
            reply = SessionServiceStub(channel).GetPlan(GetPlanRequest(session=name + kind))
            assert reply.HasField("plan") == (kind == "warm")


def test_a_reading_carries_the_input_and_the_cost_of_the_row_before(tmp_path):
    logged = log_a_step_test(tmp_path / "log.csv", period=10)
    history = read_history(tmp_path / "log.csv", Config.parse(Oven().config() | {"period": 10}))
    assert_allclose([reading.y[0] for reading in history], logged["temperature"])
    assert_allclose([reading.applied[0] for reading in history[1:]], logged["heater"][:-1])
    assert_allclose([reading.cost for reading in history[1:]], logged["cost"][:-1])


def test_a_faster_log_is_resampled_and_its_costs_are_dropped(tmp_path):
    logged = log_a_step_test(tmp_path / "log.csv", period=2)
    history = read_history(tmp_path / "log.csv", Config.parse(Oven().config() | {"period": 10}))
    assert_allclose([reading.y[0] for reading in history], logged["temperature"][::5])
    assert np.isnan([reading.cost for reading in history[1:]]).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("log.csv", "gone.csv", "warm_start: .*gone.csv: No such file"),
        ('"log.csv"', "3", "warm_start: must be the path"),
        ("heater", "burner", "warm_start: there is no column 'burner'"),
        ("period = 10", "period = 1", "warm_start: .*10 s apart"),
    ],
)
def test_an_unusable_log_is_refused_with_the_cause(client, name, tmp_path, old, new, cause):
    log_a_step_test(tmp_path / "log.csv", period=10)
    (tmp_path / "oven.toml").write_text(CONFIG.replace(old, new))
    with pytest.raises(pronc.InvalidArgumentError, match=cause):
        client.open(name, tmp_path / "oven.toml")


def test_a_log_in_other_units_is_refused_but_not_one_that_spells_them_otherwise(tmp_path):
    log_a_step_test(path := tmp_path / "log.csv", period=10)
    text, config = path.read_text(), Config.parse(Oven().config() | {"period": 10})
    for unit in ("degC", "°C", "deg C", "C", "Celsius", "℃"):
        path.write_text(text.replace("temperature", f"temperature ({unit})"), encoding="utf-8")
        assert read_history(path, config)
    path.write_text(text.replace("temperature", "temperature (degF)"))
    with pytest.raises(InvalidInputError, match="is in 'degF', but the config has it in 'degC'"):
        read_history(path, config)


def test_an_export_reads_back_whatever_the_names(shared_server, client, name, tmp_path):
    heater, temperature = '=heater, "main"', "-T (inner)"
    config = {
        "period": 10,
        "inputs": [{"name": heater, "unit": "%", "low": 0, "high": 100, "safe": 50}],
        "outputs": [{"name": temperature, "unit": "°C", "setpoint": 180}],
    }
    session = client.open(name, config)
    rows, export = drive(session, 60), tmp_path / "export.csv"
    assert shared_server.run("sessions", "export", name, "-o", str(export)).returncode == 0
    log = read_logs([export], measured=[temperature], held=[heater], optional=["cost"])
    assert (log.period, log.traces[temperature].unit) == (10, "°C")
    assert_allclose(log.stack([temperature, heater, "cost"])[:59], rows[:59], rtol=1e-6)
    assert read_history(export, session.config)[-1].setpoint[0] == 180
