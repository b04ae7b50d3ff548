"""A bridge writes only while it owns both the session and the plant."""

import math
import signal
import threading
import time

import pytest

import pronc
from benchmarks.rig import wait_until
from pronc.bridge.file import load_bridge
from pronc.bridge.stop import CTRL_CLOSE_EVENT, Stop
from tests.client.bridge.conftest import PLANT

SLOW = PLANT.replace("0.05", "600")
TWO_INPUTS = PLANT.replace("}]", '}, { name = "fan", low = 0, high = 9, safe = 9 }]', 1)


def with_fan(file, bench, fan_bench=None, **keys):
    fan = (fan_bench or bench).point("fan")
    read = {"temperature": bench.point("temperature"), "heater": bench.point("position")}
    write = {"heater": bench.point("heater"), "fan": fan}
    return file(TWO_INPUTS, read=read | {"fan": fan}, write=write, **keys)


@pytest.fixture
def in_manual(client, name):
    """Puts the session in manual at 50, for a bridge that resumes it."""

    def in_manual(path):
        config, _ = load_bridge(path)
        client.open(name, config.for_session()).set_mode("manual", [50])
        return path

    return in_manual


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_plant_safe(spawn, file, bench, take_control, number):
    process = spawn(file())
    take_control()
    process.send_signal(number)
    assert process.wait() == 0
    assert (bench.values["heater"], bench.values["claim"]) == (0, 0)


def test_a_closing_console_is_kept_open_until_the_bridge_has_hurried_to_its_end(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    stop = Stop()
    assert not stop.on_console_event(0)  # Ctrl-C, which comes as a signal
    with stop.listening():
        closing = threading.Thread(target=stop.on_console_event, args=[CTRL_CLOSE_EVENT])
        closing.start()
        wait_until(lambda: stop.requests == 2)
        closing.join(0.05)
        assert closing.is_alive()
    closing.join()


def test_a_second_request_goes_safe_at_once(start, file, bench, in_manual, caplog):
    caplog.set_level("INFO", "pronc")
    bridge = start(in_manual(file(SLOW, watchdog=None)), resume=True, steps=1)
    bridge.until(lambda: bench.written("heartbeat"))
    bridge.stop.request()
    bridge.until(lambda: len(bench.written("heater")) == 2)
    assert bridge.end() is None
    assert bench.written("heater") == [50, 30, 0]
    assert "stop it again to go at once" in caplog.text


def test_on_stop_release_hands_the_plant_back_as_it_stands(start, file, bench, take_control):
    bridge = start(file(on_stop="release"))
    take_control()
    assert bridge.end() is None
    assert (bench.values["heater"], bench.values["claim"]) == (80, 0)


def test_an_error_that_ends_it_leaves_the_plant_safe_too(in_control, bench, tell):
    tell("delete", "--force")
    assert isinstance(in_control.wait(), pronc.NotFoundError)
    assert (bench.values["heater"], bench.values["claim"]) == (0, 0)


@pytest.mark.parametrize("under_way", [False, True])
def test_a_bridge_fenced_between_steps_does_not_go_safe_over_the_other(
    start, file, bench, in_manual, under_way
):
    path = in_manual(file(SLOW, watchdog=None))
    bridge = start(path, resume=True, steps=1)
    bridge.until(lambda: bench.written("heartbeat"))
    if under_way:
        bridge.stop.request()
        bridge.until(lambda: len(bench.written("heartbeat")) == 2)
    in_manual(path)
    bench.writes.clear()
    assert isinstance(bridge.end(), pronc.FencedError)
    assert bench.writes == []


def test_a_bridge_that_the_watchdog_gave_up_on_writes_nothing_on_stopping(
    spawn, file, bench, take_control
):
    process = spawn(file(watchdog=None))
    take_control(90)
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.2)  # the silence is what is tested, and a longer one does as well
    bench.set("position", 48)
    bench.writes.clear()
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert len(bench.writes) <= 1  # one may have been on its way out at the pause
    assert set(bench.written("heater")) <= {90}


@pytest.mark.parametrize(
    ("before", "resume", "after"),
    [("manual", False, "shadow"), ("manual", True, "manual"), ("off", False, "off")],
)
def test_a_restart_is_in_shadow_unless_resumed_or_off(start, file, tell, before, resume, after):
    bridge = start(file())
    tell("mode", before)
    bridge.close()
    assert {step["action"].mode for step in start(file(), resume).steps} == {after}


def test_a_session_that_a_program_left_off_stays_off(start, file, client, name):
    config, _ = load_bridge(file())
    client.open(name, config.for_session() | {"mode": "off"})
    assert {step["action"].mode for step in start(file()).steps} == {"off"}


def test_a_new_session_is_in_shadow_even_if_told_to_resume(start, file):
    assert {step["action"].mode for step in start(file(), resume=True).steps} == {"shadow"}


def test_a_file_edited_to_say_off_is_a_request(start, file, bench):
    start(file()).close()
    start(file('mode = "off"' + PLANT)).until(lambda: bench.written("heater")[-1:] == [0])


def test_after_a_power_cut_it_starts_in_its_last_mode_without_the_server(
    spawn, file, bench, server, name
):
    process = spawn(file(), address=server.address)
    assert server.run("sessions", "mode", name, "off").returncode == 0
    wait_until(lambda: bench.values["heater"] == 0)
    process.kill()
    server.kill()
    process.wait()
    bench.reset()
    spawn(file(), address=server.address)
    wait_until(lambda: bench.values["heater"] == 0 and bench.values["claim"] == 1)


def test_without_a_claim_the_heartbeat_beats_only_in_control(start, file, bench, tell):
    bridge = start(file(claim=None))
    assert bench.writes == []
    tell("mode", "learning")
    bridge.until(lambda: bench.written("heartbeat"))
    assert bench.written("heater")[0] == pytest.approx(30, abs=10)  # from where it stood


def test_a_switch_that_cannot_be_read_may_be_at_manual(start, file, bench, take_control):
    bridge = start(file(manual=bench.point("manual") | {"valid": [0, 1]}))
    take_control()
    bench.spoil("manual")
    bridge.until(bench.is_released)
    bench.writes.clear()
    assert bridge.end() is None
    assert bench.written("heater") == []


def test_leaving_manual_causes_no_bump_even_with_no_rate_limit(start, file, bench, tell):
    bench.override(True)
    bench.set("temperature", 25)
    bridge = start(file(PLANT.replace(", max_rate = 20", "")))
    tell("mode", "frozen")
    bridge.let_run(10)
    bench.override(False)
    bridge.until(lambda: bench.written("heater"))
    assert bench.written("heater")[0] == pytest.approx(30, abs=10)


@pytest.mark.parametrize("bench", ["bacnet"], indirect=True)
def test_one_refused_command_relinquishes_all_and_does_not_make_the_others_flap(
    start, file, bench, take_control
):
    bridge = start(with_fan(file, bench, claim=None))
    take_control(80, 3)
    bench.refuse("fan")
    bridge.until(lambda: bench.priorities("heater") == bench.priorities("fan") == [])
    bench.writes.clear()
    bridge.let_run()
    assert bench.writes == []


@pytest.mark.parametrize("bench", ["bacnet"], indirect=True)
def test_in_off_an_override_of_one_command_does_not_restart_the_rest(start, file, bench, tell):
    bench.command("fan", 8, 2)
    bridge = start(with_fan(file, bench))
    tell("mode", "off")
    bridge.until(lambda: bench.values["heater"] == 0)
    bridge.let_run()
    assert bench.priorities("heater") == [10]
    assert bridge.steps[-1]["overridden"]


def test_one_refused_command_does_not_keep_the_others_from_going_safe(
    start, file, bench, take_control
):
    bridge = start(with_fan(file, bench, claim=None, heartbeat="none"))
    take_control(80, 3, beats=0)
    bridge.until(lambda: bench.values["fan"] == 3)
    bench.refuse("heater")
    assert "could not leave the plant safe" in str(bridge.end())
    assert bench.values["fan"] == 9


def test_a_lost_meter_of_another_protocol_takes_only_the_cost(
    start, file, bench, benches, take_control
):
    meter = benches("bacnet")
    devices = {"plc": bench.device(), "meter": meter.device()}
    bridge = start(file(devices=devices, cost=[{"kind": "rate"} | meter.point("rack3")]))
    take_control()
    assert bridge.steps[-1]["cost"] == 23
    meter.stop()
    bridge.until(lambda: math.isnan(bridge.steps[-1]["cost"]))
    bench.writes.clear()
    bridge.let_run(5)
    assert set(bench.written("claim")) == {1}
    meter.start()
    bridge.until(lambda: bridge.steps[-1]["cost"] == 23)


def test_losing_one_of_two_commanded_devices_gives_both_back(
    start, file, bench, benches, take_control
):
    other = benches("bacnet")
    devices = {"plc": bench.device(), "fans": other.device()}
    bridge = start(with_fan(file, bench, other, devices=devices))
    take_control(80, 3)
    other.stop()
    bridge.until(bench.is_released)
    other.start()
    bridge.until(lambda: not bench.is_released())


@pytest.mark.parametrize("whose", ["plant", "bridge"])
def test_the_baselines_turn_goes_to_the_plant_if_the_file_says_so(
    start, file, bench, tell, shared_server, name, whose
):
    bridge = start(file(baseline_turn=whose))
    tell("mode", "learning")
    trial = shared_server.run("trial", "start", name, "--block", "0.5s", "--washout", "0s")
    assert trial.returncode == 0, trial.stderr

    def after(turn):
        pairs = zip(bridge.steps, bridge.steps[1:], strict=False)
        return {then["delegated"] for step, then in pairs if step["action"].turn == turn}

    bridge.until(lambda: after("baseline") and after("learner"))
    assert (True in after("baseline"), after("learner")) == (whose == "plant", {False})
    bridge.until(lambda: bench.values["claim"] == (whose == "bridge"))


def test_the_server_knows_when_the_plants_own_controller_drives(start, file, bench, tell):
    bridge, own = start(file()), "plant's own controller"
    bench.spoil("temperature")
    bridge.let_run(8)
    assert own in tell("show")
    tell("mode", "manual")
    bridge.until(lambda: own not in tell("show"))
    bench.override(True)
    bridge.until(lambda: own in tell("show"))
