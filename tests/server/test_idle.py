"""Learners catch up on the server's event loop, but only when it has nothing else to do."""

import asyncio
import socket
from functools import partial

import pytest

from pronc_api.v1.control_pb2 import Step
from pronc_control.auto.predictive import BLOCK
from pronc_control.config import Config
from pronc_server.loop.idle import IdleWork
from pronc_server.sessions.session import Session
from tests.heater import heater_config


@pytest.fixture
def idle_work():
    return IdleWork()


@pytest.fixture
def run(idle_work):
    with asyncio.Runner(loop_factory=partial(asyncio.SelectorEventLoop, idle_work)) as runner:
        yield runner.run


def stepped():
    """Return a session whose learner has a block of steps to learn from."""
    session = Session("oven", Config.parse(heater_config("auto")))
    while has_caught_up(session):
        assert session.next_step < 2 * BLOCK
        session.step(Step(y=[45.0]), now=0.0)
    return session


def has_caught_up(session):
    return session.recovery.learner.predictive.filled < BLOCK


async def until_caught_up(session):
    async with asyncio.timeout(60):
        while not has_caught_up(session):
            await asyncio.sleep(0.01)


def test_an_idle_loop_lets_every_learner_catch_up_unless_its_session_was_dropped(idle_work, run):
    sessions = [stepped() for _ in range(3)]
    for session in sessions:
        idle_work.add(session)
    idle_work.drop(sessions[1])
    run(until_caught_up(sessions[2]))
    assert [*map(has_caught_up, sessions)] == [True, False, True]


def test_what_is_waiting_on_a_socket_goes_first(idle_work, run):
    async def read_bytes_one_by_one():
        loop, seen = asyncio.get_running_loop(), []
        finished = loop.create_future()

        def read():
            if reader.recv(1) == b"!":
                finished.set_result(seen)
            seen.append(has_caught_up(session))

        writer.send(b".........!")
        loop.add_reader(reader, read)
        idle_work.add(session)
        return await finished

    session, (reader, writer) = stepped(), socket.socketpair()
    with reader, writer:
        assert run(read_bytes_one_by_one()) == [False] * 10


def test_a_failure_while_catching_up_stays_with_its_session(idle_work, run):
    broken, sound = stepped(), stepped()
    broken.recovery.learner.catch_up = lambda: 1 / 0
    idle_work.add(broken)
    idle_work.add(sound)
    run(until_caught_up(sound))
    _, decision = broken.step(Step(y=[45.0]), now=1.0)
    assert "numerical failure" in decision.reason
