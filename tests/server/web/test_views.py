import base64
import json
from urllib.error import HTTPError
from urllib.parse import urlencode

import numpy as np
import pytest

import pronc
from benchmarks.page import write_history
from benchmarks.rig import Server, wait_until
from benchmarks.tanks import Tanks, tanks_config
from pronc_api.v1.control_pb2 import Step
from pronc_server.web.envelope import MOST_EXACT_STEPS, POINTS
from pronc_server.web.views import EVENTS

LONG = MOST_EXACT_STEPS + 3000
SPIKE, GAP = 12_345, range(20_000, 21_000)


def view(server, path, **query):
    def unpack(table):
        packed = isinstance(table.get("doubles"), str)
        return np.frombuffer(base64.b64decode(table["doubles"])) if packed else table

    return json.loads(server.get(f"/api/{path}?{urlencode(query)}"), object_hook=unpack)


def drive(session, steps, **details):
    tanks = Tanks(0)
    for _ in range(steps):
        tanks.apply(session.step(tanks.y, tanks.cost, **details).u.tolist())


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A long session whose first output is its step number, with one spike and one gap.

    Its first actuator stands at 7 whatever it is told, and the second has no readback.
    """
    server = Server(tmp_path_factory.mktemp("archive"))
    steps = (
        Step(number=n, after_gap=True, y=[n, 99 if n == SPIKE else 50], applied=[7, np.nan])
        for n in range(LONG)
        if n not in GAP
    )
    write_history(server.store, "long", steps)
    with server:
        yield server


@pytest.mark.parametrize("stretch", [{}, {"first": 10_000, "last": 30_000}], ids=["all", "exact"])
def test_a_long_stretch_is_thinned_but_keeps_its_spikes_gaps_and_ends(archive, stretch):
    history = view(archive, "session", session="long", **stretch)["history"]
    step, (ramp, flat) = history["step"], history["outputs"]
    assert len(step["mean"]) <= POINTS + 2
    assert step["low"][0] == stretch.get("first", 0)
    assert step["high"][-1] == stretch.get("last", LONG - 1)
    np.testing.assert_allclose(ramp["mean"], step["mean"])
    [point] = np.flatnonzero(flat["high"] == 99)
    assert step["low"][point] <= SPIKE <= step["high"][point]
    if stretch:  # a block may span a gap, and then only the gap's event shows it
        [gap] = np.flatnonzero(np.isnan(step["mean"]))
        assert (step["high"][gap - 1], step["low"][gap + 1]) == (GAP.start - 1, GAP.stop)


def test_a_stretch_of_any_length_shows_what_was_applied_where_that_is_known(archive):
    for first in (0, LONG - 200):
        stuck, unread = view(archive, "session", session="long", first=first)["history"]["inputs"]
        for figure in ("low", "mean", "high"):
            np.testing.assert_allclose(stuck[figure][:-1], 7)
            assert np.isfinite(unread[figure]).all()


def test_a_short_stretch_has_every_step(archive):
    history = view(archive, "session", session="long", span=200)["history"]
    assert history["outputs"][0]["mean"].tolist() == list(range(LONG - 200, LONG))


def test_a_stretch_with_no_steps_is_empty(archive):
    reply = view(archive, "session", session="long", first=GAP.start, last=GAP.stop - 1)
    assert len(reply["history"]["time"]["low"]) == 0
    assert "gap" in [event["kind"] for event in reply["events"]]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"session": "nobody"}, 404, "no session named 'nobody'"),
        ({}, 400, "session: a name has 1 to"),
        ({"session": "a\0b"}, 400, "session: "),
        ({"session": "long", "first": "-1"}, 400, "first: '-1' is not"),
        ({"session": "long", "span": "9" * 30}, 400, "span: "),
        ({"session": "long", "last": "nan"}, 400, "last: "),
    ],
)
def test_a_bad_query_names_the_field_and_the_cause(archive, query, status, cause):
    with pytest.raises(HTTPError) as refusal:
        view(archive, "session", **query)
    assert refusal.value.code == status
    assert cause in refusal.value.read().decode()


def test_the_fleet_lists_trouble_first_and_plants_that_left_last(shared_server, client, name):
    sessions = {part: client.open(f"{name}/{part}", tanks_config()) for part in "abcd"}
    sessions["a"].close()
    sessions["b"].step([50, 50])
    sessions["c"].step([None, 50])
    sessions["d"].step([95, 50])
    listed = view(shared_server, "sessions", filter=name.upper())["sessions"]
    assert [(s["name"][-1], [t["kind"] for t in s["troubles"]]) for s in listed] == [
        ("d", ["outside_limits"]),
        ("c", ["missing"]),
        ("b", []),
        ("a", []),
    ]


def test_each_regret_keeps_its_comparator_though_another_has_no_figure(shared_server, client, name):
    session = client.open(name, tanks_config(mode="off"))
    session.step([50, 50], comparator_costs={"idle": 1.0})
    session.step([50, 50], 3.0, comparator_costs={"rival": 1.0})
    regrets = dict(view(shared_server, "session", session=name)["history"]["regrets"])
    assert regrets["rival"][-1] == 2.0
    assert np.isnan(regrets["idle"]).all()


def test_a_flood_of_events_does_not_hide_a_change_of_mode(shared_server, client, name):
    client.open(name, tanks_config()).set_mode("frozen")
    for _ in range(EVENTS):
        client.open(name, tanks_config())
    reply = view(shared_server, "session", session=name)
    assert reply["events_omitted"]
    assert "the mode is frozen" in [event["text"] for event in reply["events"]]


def test_any_replica_shows_a_session_without_taking_it_over(tmp_path, postgresql):
    store = postgresql.new_database()
    with (
        Server(tmp_path, store=store) as owner,
        Server(tmp_path, store=store) as other,
        pronc.connect(owner.address, timeout=30, wait=30) as client,
    ):
        session = client.open("tanks", tanks_config())
        drive(session, 600, comparator_costs={"rival": 0.0})
        session.set_mode("frozen")  # which stores a snapshot
        wait_until(lambda: view(other, "sessions")["sessions"][0]["mode"] == "frozen")
        for path, part in (("session", "history"), ("response", "curves")):
            here, there = (view(server, path, session="tanks")[part] for server in (owner, other))
            assert here
            np.testing.assert_equal(there, here)
        plans = [view(server, "session", session="tanks")["plan"] for server in (owner, other)]
        assert plans[0]["step"] == plans[1]["step"] == 599
        np.testing.assert_allclose(plans[1]["u"], plans[0]["u"], atol=1e-3)
        assert "pronc_resident_sessions 0.0" in other.get("/metrics")
