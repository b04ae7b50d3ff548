"""What the client does when the server is slow or gone."""

import time

import numpy as np
import pytest

import pronc
from pronc.backlog import KEPT_STEPS
from tests.heater import Oven, drive, heater_config, heater_controller, powers, run
from tests.operating import Operator

TIMED = {"period": 1000, "deadline": 1.0}
"""A period so long that a slow test machine never looks like a gap."""


def until_answered(session, oven):
    actions = drive(session, oven, 1)
    while actions[-1].source == "fallback":
        actions += drive(session, oven, 1)
    return actions


def stored(server):
    with Operator(server, "oven") as operator:
        return [row[:3] for row in operator.history()]


def given(actions):
    return [(action.step, action.u[0], action.source) for action in actions]


@pytest.fixture
def client(server):
    with pronc.connect(server.address, timeout=3, wait=30) as client:
        yield client


def test_a_paused_server_gives_the_fallback_and_its_late_reply_is_dropped(server, client):
    session, oven = client.open("oven", heater_config(period=0.1)), Oven()
    actions = drive(session, oven, 50) + until_answered(session, oven)
    server.pause()
    alone = drive(session, oven, 20)  # these return, though the server never does
    server.resume()
    actions += alone + until_answered(session, oven)
    assert {action.source for action in alone} == {"fallback"}
    assert [action.step for action in actions] == [*range(len(actions))]
    assert stored(server) == given(actions)


def test_the_fallback_runs_the_baseline_from_the_last_value_within_the_guards(server, client):
    session, oven = client.open("oven", heater_config(heater={"max_rate": 2}, **TIMED)), Oven()
    actions = drive(session, oven, 100)
    server.kill()
    oven.y = 35
    actions += drive(session, oven, 100)
    assert actions[100].u == actions[99].u
    assert "no answer from a pronc server" in actions[100].reason
    assert max(powers(actions[100:])) > actions[99].u[0] + 3
    assert abs(oven.y - 45) < 2
    server.start()
    actions += until_answered(session, oven)
    assert actions[-1].u == actions[-2].u
    assert np.abs(np.diff(powers(actions))).max() <= 2 + 1e-9
    assert stored(server) == given(actions)


def test_with_no_baseline_the_fallback_holds_briefly_and_then_goes_safe(link, plant):
    session, oven = plant.start(baseline=None, **TIMED), Oven()
    held = until_answered(session, oven)[-1].u[0]
    link.cut()
    assert powers(drive(session, oven, 8)) == [held] * 5 + [0] * 3


def test_a_resumed_client_falls_back_from_the_stored_action(link, plant, monkeypatch, tmp_path):
    session = plant.start()
    session.set_mode("manual", [60])
    session.step([45])
    session.set_mode("learning")
    monkeypatch.setenv("PRONC_STATE_DIR", str(tmp_path))  # as on another computer
    session = plant.start(**TIMED)
    link.cut()
    assert [session.step([45]).u[0] for _ in range(30)] == [60] * 30


def test_an_overflowing_backlog_becomes_a_gap(server, client, monkeypatch):
    monkeypatch.setattr("pronc.writer.BRIEF_SECONDS", 0)
    session, oven = client.open("oven", heater_config(**TIMED)), Oven()
    drive(session, oven, 5)
    server.kill()
    actions = drive(session, oven, KEPT_STEPS + 50)
    server.start()
    monkeypatch.undo()
    actions += until_answered(session, oven)
    rows = stored(server)
    assert rows[5][0] >= 55
    assert rows[5:] == given(actions[rows[5][0] - 5 :])
    assert "never reported" in server.log.read_text()


def test_without_a_period_a_step_raises_and_its_retry_counts_once(server, client):
    session, oven = client.open("oven", heater_config()), Oven()
    actions = drive(session, oven, 5)
    server.pause()
    with pytest.raises(pronc.UnavailableError, match="within 3 s"):
        drive(session, oven, 1)
    server.resume()
    actions += drive(session, oven, 5)
    assert powers(actions) == powers(run(heater_controller(), Oven(), 10))


def test_a_step_that_raised_and_was_not_retried_is_stored_as_standing_still(server, client):
    session = client.open("oven", heater_config())
    first = session.step([40])
    server.pause()
    with pytest.raises(pronc.UnavailableError):
        session.step([30])
    server.resume()
    assert session.step([41]).step == 2
    assert stored(server)[1] == (1, first.u[0], "fallback")


def test_a_quiet_stream_stays_up(server, client):
    """A server that objects to keepalives hangs up at the third, long before this ends."""
    session = client.open("oven", heater_config(period=900))
    session.step([45])
    [stream] = client._inner.link._idle
    time.sleep(11)
    assert session.step([45]).source != "fallback"
    assert client._inner.link._idle == [stream]
