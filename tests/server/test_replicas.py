"""Two replicas on one PostgreSQL."""

import json

import grpc
import pytest

import pronc
from benchmarks.resilience.failover import disturb
from benchmarks.rig import PostgreSQL, Server
from pronc_api.convert import config_to_wire
from pronc_api.v1.control_pb2 import ControlRequest
from pronc_api.v1.control_pb2_grpc import ControlServiceStub
from pronc_control.config import Config
from tests.heater import Oven, drive, heater_config


@pytest.fixture
def replicas(tmp_path, postgresql):
    url = postgresql.new_database()
    with Server(tmp_path, store=url) as one, Server(tmp_path, store=url) as two:
        yield one, two


def ask(server, **request):
    with grpc.insecure_channel(server.address) as channel:
        [response] = ControlServiceStub(channel).Control(
            iter([ControlRequest(writer="w", **request)])
        )
    return response


def step(server, number, y):
    steps = [{"session": "oven", "number": number, "y": [y]}]
    return ask(server, steps={"steps": steps}).outcomes.outcomes[0]


def test_a_replica_that_lost_a_session_never_answers_from_its_copy(replicas):
    one, two = replicas
    ask(one, open={"session": "oven", "config": config_to_wire(Config.parse(heater_config()))})
    before, taken_over = step(one, 0, 44), step(two, 1, 40)
    assert taken_over.action.epoch > before.action.epoch
    # The copy in `one` would take this step as new. The step may be what shows that the copy is
    # outdated, or else the sweep for idle sessions has found that already.
    refusal = step(one, 1, 50).error.message
    if "another replica" in refusal:
        refusal = step(one, 1, 50).error.message
    assert "other content" in refusal
    repeat = step(one, 1, 40).action
    assert (repeat.u, repeat.epoch > taken_over.action.epoch) == (taken_over.action.u, True)


def test_any_replica_shows_and_manages_a_running_session(replicas):
    one, two = replicas
    with pronc.connect(one.address) as client:
        session = client.open("oven", heater_config())
        drive(session, Oven(), 20)
        [listed] = json.loads(two.run("sessions", "list", "--json").stdout)["sessions"]
        assert (listed["name"], listed["steps"]) == ("oven", "20")
        assert len(two.run("sessions", "export", "oven").stdout.splitlines()) == 21
        two.run("sessions", "mode", "oven", "off", "--no-wait")
        action = session.step([45])
        assert (action.step, action.source) == (20, "safe")
        two.run("sessions", "delete", "oven", "--force")
        with pytest.raises(pronc.NotFoundError):
            session.step([45])


def test_kills_pauses_and_a_database_restart_lose_nothing_behind_haproxy(tmp_path, program):
    program("haproxy"), program("initdb")
    with PostgreSQL() as database:
        findings, _ = disturb(tmp_path, database, rounds=1)
    del findings["planned"]
    assert findings.pop("steps") > 100
    assert not +findings
