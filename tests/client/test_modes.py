"""Requests for a mode from the plant, an operator and the file, over a link that fails."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import pronc
from benchmarks.rig import wait_until
from tests.heater import heater_config

QUICK = {"deadline": 0.2}


def cut(link, plant):
    """Cut the link, and let the client find that out, so that later steps do not wait."""
    link.cut()
    plant.session.set_mode("shadow")
    assert plant.step().source == "fallback"


@pytest.mark.parametrize("first", ["plant", "operator"])
def test_a_request_made_without_knowing_of_a_stop_never_undoes_it(link, plant, operator, first):
    session = plant.start()
    plant.step()
    link.cut()
    requests = [lambda: session.set_mode("manual", [90]), lambda: operator.set_mode("off")]
    for request in requests if first == "plant" else reversed(requests):
        request()
    assert plant.step().u == [90]
    link.mend()
    action = plant.until_answered()
    assert (action.u, action.mode, operator.mode) == ([0], "off", "off")
    assert "a request for manual, at [90.0] was out of date" in operator.events("mode")[-1].text
    session.set_mode("manual", [90])
    assert plant.step().u == [90]


@pytest.mark.parametrize(("first", "winner"), [("plant", "frozen"), ("operator", "manual")])
def test_of_two_other_requests_the_later_wins(link, plant, operator, first, winner):
    session = plant.start()
    link.cut()
    if first == "operator":
        operator.set_mode("frozen")
    session.set_mode("manual", [90])  # it waits for the server first, which parts the two in time
    if first == "plant":
        operator.set_mode("frozen")
    link.mend()
    assert plant.until_answered().mode == winner


def test_the_plants_stop_holds_against_an_operator_who_could_not_know_of_it(link, plant, operator):
    session = plant.start()
    link.cut()
    session.set_mode("off")
    operator.set_mode("frozen")
    link.mend()
    assert plant.until_answered().mode == "off"


@pytest.mark.parametrize(("timed", "mode"), [(True, "learning"), (False, "manual")])
def test_a_request_that_raised_has_no_effect_when_it_arrives_late(link, plant, timed, mode):
    plant.start(timed=timed, mode="off")
    plant.session._inner._link.timeout = 0.3
    link.hold()
    with pytest.raises(pronc.UnavailableError):
        plant.session.set_mode(mode)
    link.mend()
    assert {plant.until_answered().mode for _ in range(20)} == {"off"}


def test_a_start_that_raised_leaves_an_undelivered_stop_as_it_was(link, plant):
    session = plant.start()
    session._inner._link.timeout = 0.3
    link.cut()
    session.set_mode("off")
    with pytest.raises(pronc.UnavailableError):
        session.set_mode("learning")
    assert plant.step().u == [0]
    link.mend()
    assert plant.until_answered().mode == "off"


@pytest.mark.parametrize("stopper", ["plant", "operator"])
def test_a_request_that_still_waits_does_not_undo_a_later_stop(
    link, plant, operator, stopper, monkeypatch
):
    monkeypatch.setattr("pronc.mode_requests.PROMPT_SECONDS", 0.001)
    session = plant.start(mode="shadow")
    link.hold()
    with ThreadPoolExecutor() as threads:
        start = threads.submit(session.set_mode, "learning")
        wait_until(lambda: not session._inner._link._idle)  # the request has taken the stream
        for _ in range(5):  # one would do, but the last of these is clearly later
            (session if stopper == "plant" else operator).set_mode("off")
        link.mend()
        with pytest.raises(pronc.ConflictError, match="meanwhile set the mode to off"):
            start.result()
    assert plant.until_answered().mode == "off"


@pytest.mark.parametrize("timed", [True, False])
def test_a_stop_from_another_thread_ends_a_step_that_is_waiting(link, plant, operator, timed):
    session = plant.start(timed=timed, timeout=1000, **({"deadline": 1000} if timed else {}))
    assert plant.step().u > 0
    link.hold()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(plant.step)
        wait_until(lambda: session._inner._writer.hurry)
        session.set_mode("off")
        assert waiting.result(60).u == [0]
    assert plant.step().u == [0]
    link.mend()
    plant.until_answered()
    assert operator.history() == plant.history()


def test_a_stop_replaces_an_answer_that_was_on_its_way(link, plant, monkeypatch):
    monkeypatch.setattr("pronc.stepping.BRIEF_SECONDS", 1000)
    session = plant.start(deadline=1000)
    link.hold()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(plant.step)
        wait_until(lambda: session._inner._writer.hurry)
        session.set_mode("off")
        link.mend()
        assert (waiting.result(60).u, waiting.result().mode) == ([0], "off")


def test_a_changed_mode_in_the_file_is_a_request_and_an_unchanged_one_is_not(plant, operator):
    assert plant.start().mode == "learning"
    assert plant.start(mode="off").mode == "off"
    assert operator.events("mode")[-1].by == "loopback (file)"
    operator.set_mode("frozen")
    assert plant.start(mode="off").mode == "frozen"
    assert plant.start(mode="shadow").mode == "shadow"
    operator.set_mode("off")
    assert plant.start().mode == "off"  # a line that is taken out asks for nothing


def test_a_new_mode_is_only_for_a_new_session(client, name):
    session = client.open(name, heater_config(), new_mode="shadow")
    assert session.mode == "shadow"
    session.set_mode("off")
    assert client.open(name, heater_config(), new_mode="frozen").mode == "off"


def test_the_plant_has_taken_a_mode_only_once_it_has_had_an_action_in_it(link, plant, operator):
    plant.start()
    cut(link, plant)
    operator.set_mode("off")
    plant.step()
    assert not operator.status.mode_taken
    link.mend()
    wait_until(lambda: plant.session.mode == "off")
    assert not operator.status.mode_taken
    assert plant.step().u == [0]
    wait_until(lambda: operator.status.mode_taken)


def test_the_fallback_finishes_the_way_to_an_operators_manual_values(link, plant, operator):
    plant.start(heater={"max_rate": 10}, **QUICK)
    operator.set_mode("manual", [90])
    plant.until_answered()
    link.cut()
    assert [plant.step().u[0] for _ in range(7)][-1] == 90


def test_an_operators_request_that_was_held_up_is_refused_unless_it_is_a_stop(plant, operator):
    plant.start()
    before = operator.show()
    operator.set_mode("off")
    for stale in ({"known": before.status.mode_revision}, {"expires": before.clock}):
        with pytest.raises(grpc.RpcError):
            operator.set_mode("learning", **stale)
        assert operator.mode == "off"
    operator.set_mode("frozen")
    operator.set_mode("off", known=0, expires=0)
    assert operator.mode == "off"


def test_confirm_tells_a_fenced_client_and_is_quiet_without_a_server(link, plant, client, name):
    session = plant.start()
    link.cut()
    session.confirm(0.05)
    client.open(name, heater_config(period=1000))
    link.mend()
    with pytest.raises(pronc.FencedError):
        session.confirm(60)
