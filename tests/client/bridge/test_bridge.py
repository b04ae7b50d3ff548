import signal
import subprocess
from contextlib import contextmanager
from itertools import islice, pairwise
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import pronc
from benchmarks.rig import PRONC, free_port, wait_until
from pronc.bridge.loop import ticks
from pronc_cli.main import app

FILE = """
period = 0.02
deadline = 0.02
inputs = [{{ name = "heater", unit = "%", low = 0, high = 100, safe = 0, max_rate = 10 }}]
outputs = [{{ name = "temperature", unit = "degC", setpoint = 45 }}]
[baseline]
kind = "pi"
loops = [{{ input = "heater", output = "temperature", kp = 2, ti_steps = 10 }}]
[bridge]
session = "{name}"
host = "127.0.0.1"
port = {port}
timeout = 20
heartbeat = {{ address = 3 }}
claim = {{ address = 4 }}
manual = {{ address = 5 }}
read.temperature = {{ address = 0, scale = 0.1, valid = [0, 150] }}
read.heater = {{ address = 2, scale = 0.1 }}
write.heater = {{ address = 1, scale = 0.1 }}
setpoints.temperature = {{ address = 6, scale = 0.1 }}
cost = [{{ kind = "squared", signal = "temperature" }}]
"""


@pytest.fixture
def file(tmp_path, bench, name):
    path = tmp_path / "heater.toml"
    path.write_text(FILE.format(name=name, port=bench.port))
    return path


@pytest.fixture
def tell(shared_server, name):
    def tell(*words):
        command = ["sessions", words[0], name, *words[1:], "--server", shared_server.address]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return tell


@pytest.fixture
def bridge(file, bench, shared_server):
    @contextmanager
    def bridge(*options):
        command = [*PRONC, "bridge", file, "--server", shared_server.address, *options]
        with subprocess.Popen(command) as process:
            try:
                bench.let_run()
                yield process
            finally:
                process.kill()

    return bridge


@pytest.fixture
def in_control(bridge, bench, tell):
    with bridge() as process:
        tell("mode", "manual", "--u", "80")
        wait_until(lambda: bench.words[bench.HEATER] == 800)
        bench.let_run()
        yield process


def test_in_shadow_it_beats_and_learns_but_writes_no_actuator_not_even_on_stopping(
    bridge, bench, tell
):
    bench.words[bench.CLAIM] = 1  # left by a bridge that was killed
    bench.words[bench.SETPOINT] = 470
    with bridge() as process:
        wait_until(lambda: ",44.0,30.0,47.0,9.0,shadow," in tell("export"))
        process.terminate()
        assert process.wait() == 0
    assert bench.written(bench.HEATER) == []
    assert bench.writes[:4] == [
        (bench.CLAIM, 0),
        (bench.HEARTBEAT, 1),
        (bench.CLAIM, 0),
        (bench.HEARTBEAT, 2),
    ]


def test_without_a_claim_register_the_heartbeat_beats_only_in_control(bridge, bench, file, tell):
    file.write_text(file.read_text().replace("claim =", "# claim ="))
    with bridge():
        assert bench.writes == []
        tell("mode", "learning")
        wait_until(lambda: bench.written(bench.HEARTBEAT))
    assert bench.written(bench.HEATER)[0] == pytest.approx(300, abs=100)  # from where it stood


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_on_stopping_it_goes_safe_at_the_allowed_rate_and_lets_go(in_control, bench, stop):
    in_control.send_signal(stop)
    assert in_control.wait() == 0
    commands = bench.written(bench.HEATER)
    assert max(abs(after - before) for before, after in pairwise(commands)) <= 100
    assert (commands[-1], bench.words[bench.CLAIM]) == (0, 0)


def test_an_error_that_ends_it_leaves_the_plant_safe_too(in_control, bench, tell):
    tell("delete", "--force")
    assert in_control.wait() == 1
    assert (bench.words[bench.HEATER], bench.words[bench.CLAIM]) == (0, 0)


def test_the_manual_switch_stops_all_commands_until_it_is_seen_to_be_off(in_control, bench):
    bench.words[bench.MANUAL] = 1
    wait_until(lambda: bench.words[bench.CLAIM] == 0)
    bench.words[bench.POSITION] = 200
    bench.writes.clear()
    bench.let_run()
    assert bench.written(bench.HEATER) == []

    bench.words[bench.MANUAL] = 0
    wait_until(lambda: bench.words[bench.CLAIM] == 1)
    assert bench.written(bench.HEATER)[0] <= 300

    bench.refusing.add(bench.MANUAL)  # a switch that cannot be read may be at manual
    wait_until(lambda: bench.words[bench.CLAIM] == 0)
    bench.writes.clear()
    in_control.terminate()
    assert in_control.wait() == 0
    assert bench.written(bench.HEATER) == []


def test_leaving_manual_causes_no_bump_even_with_no_rate_limit(bridge, bench, file, tell):
    file.write_text(file.read_text().replace(", max_rate = 10", ""))
    bench.words[bench.MANUAL], bench.words[bench.TEMPERATURE] = 1, 250
    with bridge():
        tell("mode", "frozen")
        bench.let_run(20)
        bench.words[bench.MANUAL] = 0
        wait_until(lambda: bench.written(bench.HEATER))
    assert bench.written(bench.HEATER)[0] == pytest.approx(300, abs=100)


def test_a_broken_sensor_leads_to_the_safe_value_and_control_resumes_with_it(
    in_control, bench, tell
):
    tell("mode", "frozen")
    bench.words[bench.TEMPERATURE] = 32_767
    wait_until(lambda: bench.words[bench.HEATER] == 0)
    bench.words[bench.TEMPERATURE] = 300
    wait_until(lambda: bench.words[bench.HEATER] > 100)


def test_the_heartbeat_stops_while_a_command_is_refused(in_control, bench):
    bench.refusing.add(bench.HEATER)
    bench.let_run(2)
    bench.writes.clear()
    bench.let_run()
    assert bench.writes == []
    bench.refusing.clear()
    wait_until(lambda: bench.written(bench.HEARTBEAT))


def test_stopping_with_the_device_gone_is_reported_as_a_failure(in_control, bench):
    bench.stop()
    in_control.terminate()
    assert in_control.wait() == 1


def test_a_restart_is_in_shadow_unless_told_to_resume(in_control, bridge, bench):
    in_control.kill()
    in_control.wait()
    bench.writes.clear()
    with bridge("--resume"):
        wait_until(lambda: bench.written(bench.HEATER))
    with bridge():
        wait_until(lambda: bench.words[bench.CLAIM] == 0)


def test_check_prints_live_values_and_writes_nothing(file, bench):
    result = CliRunner().invoke(app, ["bridge", str(file), "--check"], catch_exceptions=False)
    assert "temperature holding 0 01B8 44 degC" in " ".join(result.stdout.split())
    bench.words[bench.TEMPERATURE] = 9999
    bench.refusing.add(bench.CLAIM)
    result = CliRunner().invoke(app, ["bridge", str(file), "--check"])
    assert "Look into: temperature, claim" in str(result.exception)
    assert bench.writes == []


def test_check_says_when_there_is_no_device(file, bench):
    file.write_text(file.read_text().replace(f"port = {bench.port}", f"port = {free_port()}"))
    with pytest.raises(pronc.Error, match="does not answer"):
        CliRunner().invoke(app, ["bridge", str(file), "--check"], catch_exceptions=False)


def test_ticks_keep_to_the_clock_however_long_the_work_takes(monkeypatch):
    now = [0.0]

    def oversleep(seconds):
        now[0] += seconds + 0.001

    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=oversleep)
    monkeypatch.setattr("pronc.bridge.loop.time", clock)
    seen = []
    for tick in islice(ticks(1.0, hurry=lambda: False), 1000):
        seen.append((tick, now[0]))
        now[0] += 2.5 if tick == 3 else 0.3
    assert [tick for tick, _ in seen[:6]] == [0, 1, 2, 3, 5, 6]
    assert seen[-1] == (1000, pytest.approx(1000, abs=0.002))
