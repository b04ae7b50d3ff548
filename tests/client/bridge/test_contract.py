"""What a bridge promises over every protocol, against a real server of each."""

import math
import tomllib
from itertools import pairwise

import pytest
from typer.testing import CliRunner

import pronc
from benchmarks.rig import free_port, wait_until
from pronc_cli.main import app
from tests.client.bridge.benches import BENCHES, RACKS, toml

pytestmark = pytest.mark.parametrize("bench", BENCHES, indirect=True)


def command(*words):
    return CliRunner().invoke(app, ["bridge", *map(str, words)])


def test_in_shadow_it_beats_and_reports_but_writes_no_actuator(start, file, bench, tell):
    bench.set("claim", 1)  # left by a bridge that was killed
    bench.set("setpoint", 47)
    bridge = start(file())
    bridge.until(lambda: ",44.0,30.0,47.0," in tell("export"))
    assert bridge.end() is None
    assert bench.written("heater") == []
    assert bench.writes[:3] == [("claim", 0), ("heartbeat", 1), ("claim", 0)]
    assert bridge.steps[0]["cost"] == 9
    assert bridge.steps[0]["delegated"]


def test_a_stop_goes_safe_at_the_allowed_rate_and_lets_go(in_control, bench):
    in_control.until(lambda: not in_control.steps[-1]["overridden"])
    assert not in_control.steps[-1]["delegated"]
    assert in_control.end() is None
    wait_until(bench.is_released)
    assert max(abs(after - before) for before, after in pairwise(bench.written("heater"))) <= 20
    assert bench.written("heater")[-4:] == [60, 40, 20, 0]


def test_going_back_to_shadow_lets_go(in_control, bench, tell):
    assert not bench.is_released()
    tell("mode", "shadow")
    in_control.until(bench.is_released)
    assert bench.written("heater")[-1] == 80


def test_a_bad_value_is_missing_and_control_resumes_after_it(in_control, bench, tell):
    tell("mode", "frozen")
    bench.spoil("temperature")
    in_control.until(lambda: math.isnan(in_control.steps[-1]["y"][0]))
    assert math.isnan(in_control.steps[-1]["cost"])
    in_control.until(lambda: bench.values["heater"] == 0)
    bench.set("temperature", 40)
    in_control.until(lambda: bench.values["heater"] > 0)


def test_a_refused_write_gives_the_plant_up_and_stops_the_heartbeat(in_control, bench, caplog):
    bench.refuse("heater")
    in_control.until(bench.is_released)
    in_control.let_run()
    bench.writes.clear()
    in_control.let_run()
    assert bench.writes == []
    assert in_control.steps[-1]["overridden"]
    assert "refused to write" in caplog.text
    bench.refuse()
    in_control.until(lambda: bench.values["claim"] == 1)


def test_an_override_is_reported_and_control_resumes_from_where_it_left(in_control, bench):
    bench.refuse("heater")  # so that no write in flight undoes the bench's own
    in_control.until(bench.is_released)
    bench.override(True)
    bench.set("position", 20)
    in_control.until(lambda: in_control.steps[-1]["applied"] == [20])
    bench.refuse()
    bench.writes.clear()
    in_control.let_run()
    assert bench.written("heater") == []
    assert bench.is_released()
    assert in_control.steps[-1]["overridden"]
    bench.override(False)
    in_control.until(lambda: bench.written("heater"))
    assert bench.written("heater")[0] <= 40


def test_a_lost_device_is_waited_for_and_control_resumes_from_the_readback(in_control, bench):
    bench.stop()
    in_control.until(lambda: math.isnan(in_control.steps[-1]["y"][0]))
    in_control.let_run(2)
    assert in_control.steps[-1]["overridden"]
    bench.values["position"] = 10
    bench.writes.clear()
    bench.start()
    in_control.until(lambda: bench.written("heater"))
    assert bench.written("heater")[0] <= 30


def test_stopping_with_the_device_gone_is_a_failure(in_control, bench):
    bench.stop()
    assert "could not leave the plant safe" in str(in_control.end())


def test_what_a_killed_bridge_left_is_released_by_the_next(spawn, start, file, bench, take_control):
    process = spawn(file())
    take_control()
    process.kill()
    process.wait()
    if bench.device()["protocol"] == "mqtt":  # by its last will
        wait_until(bench.is_released)
    else:
        assert not bench.is_released()
    bench.writes.clear()
    start(file()).until(bench.is_released)
    assert bench.written("heater") == []


def test_a_fenced_bridge_writes_nothing_more(in_control, bench, client, name):
    client.open(name, in_control.session.config)
    assert isinstance(in_control.wait(), pronc.FencedError)
    assert (bench.values["heater"], bench.values["claim"]) == (80, 1)
    assert not bench.is_released()


def test_24_points_take_few_requests_and_the_dead_among_them_are_left_out(start, file, bench):
    racks = [bench.point(rack) | {"valid": [0, 99]} for rack in RACKS]
    bench.spoil(RACKS[-1])
    bench.requests = 0
    bridge = start(file(read={"temperature": {"highest": racks}, "heater": {"mean": racks}}))
    assert bridge.end() is None
    assert (bridge.steps[-1]["y"], bridge.steps[-1]["applied"]) == ([42], [31])
    assert bench.requests <= 2 * len(bridge.steps) + 2


def test_check_prints_live_values_and_writes_nothing(file, bench):
    devices = {"bench": bench.device() | {"timeout": 1}}
    result = command(file(devices=devices), "--check")
    assert result.exit_code == 0
    [line] = [line for line in result.stdout.splitlines() if line.startswith("temperature  ")]
    assert line.endswith(" 44 degC")
    bench.spoil("temperature")
    assert str(command(file(devices=devices), "--check").exception).endswith("into: temperature")
    assert bench.writes == []


def test_check_says_when_there_is_no_device(file, bench):
    path = file(devices={"bench": bench.device() | {"timeout": 0.2}})
    path.write_text(path.read_text().replace(str(bench.port), str(free_port())))
    assert "does not answer" in str(command(path, "--check").exception)


def test_discovered_lines_can_be_pasted(file, bench, tmp_path):
    device = bench.device() | {"timeout": 1}
    (tmp_path / "bare.toml").write_text(f"bridge.devices.bench = {toml(device)}")
    result = command(tmp_path / "bare.toml", "--discover", "bench")
    if device["protocol"] == "modbus":
        assert "does not list its registers" in str(result.exception)
        return
    found = {name.split()[-1]: point for name, point in tomllib.loads(result.stdout).items()}
    unit = {"bacnet": " degrees-celsius", "mqtt": "", "opcua": " °C"}[device["protocol"]]
    assert f"# 44{unit}\n" in result.stdout
    pasted = file(read={"temperature": found["temperature"], "heater": found["position"]})
    assert " 44 degC" in command(pasted, "--check").stdout
    assert bench.writes == []
