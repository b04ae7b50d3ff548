"""What the client's own file gives: a restart that loses nothing, with or without the server."""

import math
import random

import numpy as np
import pytest

import pronc
from pronc import backlog
from pronc.state_file import StateFile, folder_for
from tests.client.plant_program import Program
from tests.heater import powers

QUICK = {"deadline": 0.2}


@pytest.fixture
def path(link, name):
    return StateFile(folder_for(link.address), name).path


@pytest.mark.parametrize("timed", [True, False])
def test_a_stop_and_its_steps_outlive_the_program(link, plant, operator, timed):
    plant.start(timed=timed)
    plant.step()
    link.cut()
    plant.session.set_mode("off")
    assert [plant.step().u[0] for _ in range(3)] == [0] * 3
    plant.kill()
    link.mend()
    assert plant.start(timed=timed).mode == "off"
    assert plant.until_answered().u == [0]
    assert operator.history() == plant.history()


@pytest.mark.parametrize(("mode", "u"), [("off", ()), ("manual", [12]), ("learning", ())])
def test_a_client_starts_alone_in_the_mode_that_it_last_knew(link, plant, operator, mode, u):
    plant.start()
    operator.set_mode(mode, u)
    last = plant.step(setpoint=[60])
    link.cut()
    for _ in range(2):
        plant.start(alone=True)
        alone = [plant.step(y=50) for _ in range(5)]
    assert {(action.source, action.mode) for action in alone} == {("fallback", mode)}
    # The baseline heats towards the setpoint that was sent, and not the config's 45.
    assert alone[-1].u > alone[0].u if mode == "learning" else alone[-1].u == last.u
    link.mend()
    assert plant.until_answered().mode == mode
    assert operator.history() == plant.history()


def test_with_nothing_remembered_or_no_period_a_client_cannot_start_alone(link, plant):
    plant.start(timed=False)
    plant.step()
    link.cut()
    with pytest.raises(pronc.UnavailableError, match="pronc serve"):
        plant.start(timed=False, alone=True)
    link.mend()
    Program(link.address, "another-" + plant.session.name).start()
    link.cut()
    with pytest.raises(pronc.UnavailableError):
        plant.start(alone=True, timeout=0.2)


def test_a_mode_changed_in_the_file_counts_without_the_server(link, plant, operator):
    plant.start(mode="learning")
    plant.step()
    link.cut()
    plant.start(alone=True, mode="off")
    assert plant.step().u == [0]
    link.mend()
    assert plant.until_answered().mode == "off"
    assert [event.by for event in operator.events("mode")] == ["loopback (file)"]


def test_after_a_restart_the_rate_counts_from_the_last_action_given(link, plant):
    limits = {"heater": {"max_rate": 10, "nominal": 51}}
    plant.start(**limits)
    plant.step(45)
    link.cut()
    plant.session.set_mode("manual", [0])
    assert [plant.step().u[0] for _ in range(7)][-1] == 0
    plant.kill()
    link.mend()
    plant.start(**limits).set_mode("learning")
    plant.until_answered()
    assert np.abs(np.diff(powers(plant.actions))).max() <= 10


def test_unreported_steps_follow_their_signals_into_a_changed_config(link, plant, operator):
    plant.start()
    plant.step()
    link.cut()
    plant.session.set_mode("manual", [20])
    plant.step(41)
    plant.kill()
    link.mend()
    outputs = [{"name": "humidity"}, {"name": "temperature", "unit": "degC", "setpoint": 45}]
    plant.start(outputs=outputs).step([30, 42])
    rows = np.array([row.y[:] for row in operator.rows()])
    np.testing.assert_array_equal(rows[1:], [[math.nan, 41], [30, 42]])


def test_a_target_outlives_the_lost_step_that_set_it(link, plant, operator, monkeypatch):
    monkeypatch.setattr(backlog, "KEPT_STEPS", 5)
    monkeypatch.setattr("pronc.writer.BRIEF_SECONDS", 0)
    plant.start(**QUICK)
    link.cut()
    plant.step(setpoint=[30])
    for _ in range(10):
        plant.step()
    link.mend()
    plant.until_answered()
    assert operator.rows()[-1].setpoint == [30]


def test_a_file_of_a_deleted_session_does_not_reach_its_successor(link, plant, operator):
    plant.start()
    plant.step()
    link.cut()
    plant.session.set_mode("manual", [90])
    plant.step()
    plant.kill()
    operator.delete()
    link.mend()
    session = plant.start()
    assert (session.mode, session.next_step) == ("learning", 0)
    assert plant.step().step == 0


def test_a_plant_that_runs_in_off_stays_off_under_a_new_server(link, plant, operator):
    plant.start().set_mode("off")
    for _ in range(5):
        plant.step()
    link.cut()
    plant.start(alone=True)
    plant.step()
    operator.delete()
    link.mend()
    action = plant.until_answered()
    assert (action.mode, action.step) == ("off", len(plant.actions) - 6)
    assert len(operator.history()) == len(plant.actions) - 5


def test_a_file_is_stale_once_another_computer_has_stepped(link, plant, operator, shared_server):
    plant.start()
    plant.step()
    link.cut()
    plant.session.set_mode("manual", [90])
    for _ in range(4):
        plant.step()
    plant.kill()
    standby = Program(shared_server.address, operator.name)
    standby.start().set_mode("frozen")
    standby.step(), standby.step()
    standby.kill()
    link.mend()
    plant.start()
    assert (plant.step().step, plant.actions[-1].mode) == (3, "frozen")
    assert operator.history()[1:3] == standby.history()


def test_a_second_client_on_the_computer_fences_the_first_without_the_server(link, plant, name):
    plant.start(**QUICK)
    link.cut()
    second = Program(link.address, name)
    second.start(alone=True, **QUICK)
    with pytest.raises(pronc.FencedError, match="on this computer"):
        plant.step()
    assert second.step().source == "fallback"
    second.kill()


def test_a_fenced_client_cannot_start_alone_again(link, plant, shared_server, name):
    plant.start()
    successor = Program(shared_server.address, name)
    successor.start()
    with pytest.raises(pronc.FencedError):
        plant.step()
    link.cut()
    with pytest.raises(pronc.UnavailableError):
        plant.start(alone=True)
    successor.kill()


def test_no_damage_to_the_file_loses_a_stop(link, plant, operator, path):
    rng = random.Random(0)
    for trial in range(12):
        plant.start().set_mode("manual", [50])
        plant.until_answered()
        link.cut()
        plant.session.set_mode("off")
        plant.step()
        plant.kill()
        data = bytearray(path.read_bytes())
        place = rng.randrange(len(data)) if trial > 1 else 0
        if trial % 2:
            data[place] ^= 1 << rng.randrange(8)
        else:
            del data[place:]
        path.write_bytes(data)
        link.mend()
        plant.start()
        assert (plant.until_answered().u, operator.mode) == ([0], "off"), place


def test_damage_never_yields_a_record_that_was_not_written(tmp_path):
    file, records = StateFile(tmp_path, "oven"), [b"head", b"", b"tail" * 5]
    file.replace(records[:2], records[2:], stopped=False, sync=False)
    whole = file.path.read_bytes()
    assert file.read() == records
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place], whole[:place] + bytes(64)):
            file.path.write_bytes(damaged)
            assert (found := file.read()) == records[: len(found)]


def test_a_folder_that_cannot_be_written_costs_one_warning(
    link, plant, tmp_path, monkeypatch, caplog
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PRONC_STATE_DIR", str(tmp_path / "file"))
    plant.start()
    assert plant.step().source != "fallback"
    link.cut()
    plant.session.set_mode("off")
    assert plant.step().u == [0]
    assert caplog.text.count("cannot keep its state") == 1


def test_the_file_stays_small_and_private_and_goes_when_it_is_not_needed(plant, path):
    plant.start()
    for _ in range(200):
        plant.step()
    assert path.stat().st_size < 1000
    assert path.stat().st_mode & 0o077 == 0
    plant.start(timed=False)
    assert not any(path.parent.iterdir())
