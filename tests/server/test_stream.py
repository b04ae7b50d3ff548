"""The rules of `control.proto`, one test each, through the generated stubs alone."""

import math
import queue
import sqlite3
import time
from contextlib import closing

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.rig import Server
from benchmarks.tanks import tanks_config
from pronc_api.convert import config_to_wire
from pronc_api.limits import MAX_MESSAGE_BYTES
from pronc_api.v1 import control_pb2 as wire
from pronc_api.v1 import sessions_pb2, sessions_pb2_grpc
from pronc_api.v1.config_pb2 import MODE_LEARNING, MODE_MANUAL, MODE_OFF
from pronc_api.v1.control_pb2_grpc import ControlServiceStub
from pronc_control.config import MAX_INPUTS, Config
from tests.heater import Oven, drive, heater_config
from tests.server.scraping import total


class Stream:
    def __init__(self, channel, session, writer=""):
        self.session, self.writer, self.requests = session, writer, queue.SimpleQueue()
        self.responses = ControlServiceStub(channel).Control(iter(self.requests.get, None))

    def send(self, **request):
        self.requests.put(wire.ControlRequest(writer=self.writer, **request))

    def ask(self, **request):
        self.send(**request)
        return next(self.responses)

    def open(self, config=None, **fields):
        config = config_to_wire(Config.parse(config or heater_config()))
        return self.ask(open={"session": self.session, "config": config} | fields)

    def step(self, **fields):
        step = {"session": self.session, "y": [44.0], "cost": 1.0} | fields
        return self.ask(steps={"steps": [step]}).outcomes.outcomes[0]


@pytest.fixture
def channel(shared_server):
    with grpc.insecure_channel(shared_server.address) as channel:
        yield channel


@pytest.fixture
def stream(channel, name):
    stream = Stream(channel, name)
    assert stream.open().opened.created
    yield stream
    stream.requests.put(None)


def history(channel, name):
    request = sessions_pb2.ExportHistoryRequest(session=name)
    pages = sessions_pb2_grpc.SessionServiceStub(channel).ExportHistory(request)
    return [row for page in pages for row in page.rows]


def assert_refused(answer, code, text):
    assert (answer.error.code, text in answer.error.message) == (code.value[0], True), answer


def fallback(u):
    return {"u": [u], "source": wire.SOURCE_FALLBACK}


def forecast(*columns):
    return {"forecast": {"setpoint": {"columns": [{"values": values} for values in columns]}}}


def test_steps_count_from_zero(stream):
    assert [stream.step().action.step for _ in range(3)] == [0, 1, 2]


def test_a_repeated_step_returns_the_same_action_and_is_learned_from_once(stream, channel, name):
    twin = Stream(channel, name + "-twin")
    twin.open()
    for number in range(300):
        step = {"number": number, "y": [44 + math.sin(number)]}
        first = stream.step(**step)
        assert stream.step(**step) == first
        assert twin.step(**step).action.u == first.action.u
    assert len(history(channel, name)) == 300


def test_the_same_number_with_other_content_is_refused(stream):
    stream.step(number=0)
    assert_refused(stream.step(number=0, y=[45]), StatusCode.ALREADY_EXISTS, "other content")
    stream.step(number=1)
    assert_refused(stream.step(number=0), StatusCode.ALREADY_EXISTS, "already past")


def test_a_step_ahead_of_the_server_is_told_where_to_report_from(stream):
    stream.step()
    outcome = stream.step(number=5)
    assert_refused(outcome, StatusCode.OUT_OF_RANGE, "next step is 1")
    assert outcome.next_step == 1
    assert stream.step(number=5, after_gap=True).action.step == 5


def test_a_reported_step_overrides_the_stored_action(shared_server, stream, channel, name):
    stream.step(number=0)
    stream.step(number=0, taken=fallback(11))
    stream.step(number=1, taken=fallback(12))
    assert stream.step(number=2).action.u == [12]
    stored = [(row.step, row.u[0], row.source) for row in history(channel, name)]
    assert stored == [(0, 11, 5), (1, 12, 5), (2, 12, 1)]
    assert total(shared_server, "pronc_late_actions_total") > 0


def test_no_step_overtakes_one_that_the_store_failed_to_take(tmp_path):
    reports = [{"session": "oven", "y": [44.0], "number": n, "taken": fallback(11)} for n in (0, 1)]
    with Server(tmp_path) as server, grpc.insecure_channel(server.address) as first:
        stream = Stream(first, "oven", writer="me")
        stream.open()
        stream.step(number=0)
        server.kill()
        with (
            grpc.insecure_channel(server.start().address) as channel,
            closing(sqlite3.connect(server.store)) as rival,
        ):
            grpc.channel_ready_future(channel).result(60)
            stream = Stream(channel, "oven", writer="me")
            rival.execute("BEGIN IMMEDIATE")
            stream.send(steps={"steps": reports})
            time.sleep(7)  # SQLite waits 5 s for the lock, so a second try would get it
            rival.rollback()
            next(stream.responses)
            stream.ask(steps={"steps": reports})
            assert [row.u[0] for row in history(channel, "oven")] == [11, 11]


@pytest.mark.parametrize(
    ("fields", "code", "text"),
    [
        ({"y": [1, 2]}, StatusCode.INVALID_ARGUMENT, "y: wrong length"),
        ({"y": []}, StatusCode.INVALID_ARGUMENT, "y: wrong length"),
        ({"applied": [1, 2]}, StatusCode.INVALID_ARGUMENT, "applied: wrong length"),
        ({"context": [1]}, StatusCode.INVALID_ARGUMENT, "context: wrong length"),
        ({"cost": math.inf, "setpoint": [80]}, StatusCode.INVALID_ARGUMENT, "cost: must be finite"),
        ({"setpoint": [math.inf]}, StatusCode.INVALID_ARGUMENT, "setpoint: must be finite"),
        ({"keep_low": [50], "keep_high": [40]}, StatusCode.INVALID_ARGUMENT, "keep_low"),
        (forecast([1], [2]), StatusCode.INVALID_ARGUMENT, "forecast.setpoint"),
        (forecast([45] * 289), StatusCode.INVALID_ARGUMENT, "forecast.setpoint"),
        (forecast([45] * 288, *[[]] * 100_000), StatusCode.INVALID_ARGUMENT, "forecast.setpoint"),
        ({"curvature": -1}, StatusCode.INVALID_ARGUMENT, "curvature"),
        ({"time": math.inf}, StatusCode.INVALID_ARGUMENT, "time"),
        ({"time": 1.8e12}, StatusCode.INVALID_ARGUMENT, "time"),
        ({"taken": fallback(math.nan)}, StatusCode.INVALID_ARGUMENT, "taken"),
        ({"number": 2**63, "after_gap": True}, StatusCode.INVALID_ARGUMENT, "number"),
        ({"comparator_costs": {"a": math.inf}}, StatusCode.INVALID_ARGUMENT, "comparator_costs"),
        ({"comparator_costs": dict.fromkeys("abcde", 1)}, StatusCode.RESOURCE_EXHAUSTED, "4 comp"),
        ({"session": "nobody"}, StatusCode.NOT_FOUND, "no session named 'nobody'"),
        ({"session": "x" * 65}, StatusCode.INVALID_ARGUMENT, "session: a name has 1 to 64"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(stream, channel, name, fields, code, text):
    twin = Stream(channel, name + "-twin")
    twin.open()
    stream.step(), twin.step()
    assert_refused(stream.step(**fields), code, text)
    after, expected = stream.step().action, twin.step().action
    assert (after.step, after.u) == (1, expected.u)


def test_one_bad_step_leaves_the_rest_of_its_message_alone(stream, name):
    steps = [{"session": name, "y": y} for y in ([44], [], [44])]
    outcomes = stream.ask(steps={"steps": steps}).outcomes.outcomes
    assert [outcome.WhichOneof("outcome") for outcome in outcomes] == ["action", "error", "action"]


def test_a_bad_request_is_refused_and_the_stream_goes_on(stream, name):
    assert_refused(stream.ask(), StatusCode.INVALID_ARGUMENT, "request")
    assert_refused(stream.ask(open={"session": name}), StatusCode.INVALID_ARGUMENT, "inputs")
    assert_refused(stream.ask(change_mode={"session": name}), StatusCode.INVALID_ARGUMENT, "mode")
    assert_refused(stream.open(history=[{}]), StatusCode.INVALID_ARGUMENT, "history[0].y")
    assert_refused(stream.open(history=[{}] * 5001), StatusCode.RESOURCE_EXHAUSTED, "history")
    assert_refused(stream.ask(steps={"steps": [{}] * 1001}), StatusCode.RESOURCE_EXHAUSTED, "1000")
    assert stream.step().HasField("action")


def test_an_input_needs_its_safe_value_on_the_wire_too(stream, name):
    config = config_to_wire(Config.parse(heater_config()))
    config.inputs[0].ClearField("safe")
    answer = stream.ask(open={"session": name, "config": config})
    assert_refused(answer, StatusCode.INVALID_ARGUMENT, "inputs[0].safe")


def test_an_oversized_message_ends_its_stream_and_no_other(stream, channel, name):
    with pytest.raises(grpc.RpcError):
        Stream(channel, name).step(y=[0.0] * (MAX_MESSAGE_BYTES // 8))
    assert stream.step().HasField("action")


def test_a_new_writer_fences_the_old_one(stream, channel, name):
    stream.step()
    successor = Stream(channel, name)
    opened = successor.open().opened
    assert (opened.created, opened.next_step) == (False, 1)
    assert_refused(stream.step(), StatusCode.ABORTED, "another client")
    assert_refused(stream.ask(leave={"session": name}), StatusCode.ABORTED, "another client")
    off = {"session": name, "mode": MODE_OFF}
    assert_refused(stream.ask(change_mode=off), StatusCode.ABORTED, "another client")
    assert successor.step().action.mode == MODE_LEARNING


def test_a_refused_open_fences_nobody(stream, channel, name):
    answer = Stream(channel, name).open(heater_config("bgd"))
    assert_refused(answer, StatusCode.FAILED_PRECONDITION, "controller.kind was 'auto', now 'bgd'")
    assert stream.step().HasField("action")


def test_a_named_writer_goes_on_from_another_stream(channel, name):
    Stream(channel, name, "me").open()
    assert Stream(channel, name, "me").step().HasField("action")


def test_a_resume_with_the_same_mode_in_the_config_changes_no_mode(stream, name):
    stream.ask(change_mode={"session": name, "mode": MODE_OFF})
    assert stream.open(heater_config(mode="learning")).opened.mode == MODE_OFF


def test_a_step_repeated_after_a_stop_gets_the_safe_action(stream, operator):
    assert stream.step(number=0).action.u != [0]
    operator.set_mode("off")
    assert stream.step(number=0).action.u == [0]
    assert operator.history() == [(0, 0, "safe", "off")]


def test_a_request_that_arrives_twice_or_out_of_order_counts_once(stream, operator, name):
    def ask(mode, made):
        request = {"session": name, "mode": mode, "made": made}
        return stream.ask(change_mode=request).done.in_force

    now = stream.ask(confirm={"session": name}).clock
    assert ask(MODE_OFF, now - 2).mode == MODE_OFF
    assert ask(MODE_LEARNING, now - 3).mode == MODE_OFF
    assert ask(MODE_LEARNING, now - 1).revision == ask(MODE_OFF, now - 2).revision == 2
    assert ask(MODE_OFF, math.nan).mode == MODE_OFF
    assert len(operator.events("mode")) == 3


def test_an_undated_request_after_an_outage_does_not_undo_a_stop(stream, operator, name):
    manual = {"session": name, "mode": MODE_MANUAL, "u": [90]}
    stream.step()
    operator.set_mode("off")
    stream.step(taken=fallback(90))
    stream.ask(change_mode=manual)
    assert stream.step().action.u == [0]
    stream.ask(change_mode=manual)
    assert stream.step().action.u == [90]


def test_the_server_reports_its_health(channel):
    check = health_pb2_grpc.HealthStub(channel).Check
    reply = check(health_pb2.HealthCheckRequest(service="pronc_api.v1.ControlService"))
    assert reply.status == reply.SERVING


def test_sessions_and_streams_past_their_limits_are_refused(tmp_path):
    with Server(tmp_path, "--max-sessions", "1", "--max-streams", "2") as server:
        channel = grpc.insecure_channel(server.address)
        first, second = Stream(channel, "first"), Stream(channel, "next")
        first.open()
        assert_refused(second.open(), StatusCode.RESOURCE_EXHAUSTED, "1 sessions")
        with pytest.raises(grpc.RpcError, match="limit of 2 open streams"):
            Stream(channel, "first").open()
        second.requests.put(None)
        assert list(second.responses) == []
        assert Stream(channel, "first").open().HasField("opened")
        channel.close()


def test_a_deaf_client_and_the_largest_plant_do_not_hold_up_a_third(channel, client, name):
    deaf, giant = Stream(channel, name + "-deaf"), Stream(channel, name + "-giant")
    deaf.open(heater_config(mode="off"))
    giant.open(tanks_config(MAX_INPUTS))
    for _ in range(200):
        deaf.send(steps={"steps": [{"session": deaf.session, "y": [44]}] * 1000})
    for _ in range(20):
        giant.send(steps={"steps": [{"session": giant.session, "y": [50] * MAX_INPUTS}] * 1000})
    assert len(drive(client.open(name, heater_config()), Oven(), 50)) == 50
    assert len(history(channel, giant.session)) < 20_000  # it was answered in between
    deaf.responses.cancel(), giant.responses.cancel()
