"""A large session works in a thread. Others go on meanwhile, and nothing else touches it."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pronc
from benchmarks.sites.catalogue import SITES
from benchmarks.speed.plants import OfSite
from benchmarks.tanks import Tanks, tanks_config
from pronc_api.v1.control_pb2 import ControlRequest
from pronc_control.auto.predictive import LONGEST_WAIT
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import PlainReading
from pronc_server.access.grants import EVERYTHING
from pronc_server.loop import aside
from pronc_server.rpc.answers import answer
from pronc_server.sessions.session import MOST_SMALL_SIGNALS, Session
from tests.server.bench import attach, rows, serving

SIZE = MOST_SMALL_SIGNALS // 2 + 1
LARGE = tanks_config(SIZE)


async def step(fleet, name, size=SIZE, **fields):
    request = ControlRequest(steps={"steps": [{"session": name, "y": [50] * size, **fields}]})
    return (await answer(fleet, request, "writer", EVERYTHING)).outcomes.outcomes[0]


@asynccontextmanager
async def learning_for_long(fleet):
    """Yield a large session whose learner is at work, after its first step, until the end."""
    session, finish = await attach(fleet, "large", LARGE), threading.Event()
    session.recovery.catch_up = finish.wait
    try:
        assert (await step(fleet, "large")).HasField("action")
        assert session.busy
        yield session
    finally:
        del session.recovery.catch_up
        finish.set()


def test_other_sessions_step_while_a_large_one_learns_and_its_status_can_be_read(location):
    async def run():
        async with serving(location) as fleet, learning_for_long(fleet) as large:
            await attach(fleet, "small", tanks_config())
            assert (await step(fleet, "small", 2)).HasField("action")
            assert large.status().steps == 1

    asyncio.run(run())


def test_a_step_a_change_and_a_checkpoint_all_wait_for_the_thread(location):
    async def run():
        async with serving(location) as fleet:
            async with learning_for_long(fleet) as large:
                large.journal.wants_checkpoint = True
                works = (
                    fleet.committer.commit([large]),
                    step(fleet, "large"),
                    fleet.change("large", lambda session: session.set_mode("off", [])),
                )
                tasks = [*map(asyncio.create_task, works)]
                assert not (await asyncio.wait(tasks, timeout=0.2))[0]
                assert (large.next_step, large.modes.mode) == (1, "learning")
                assert large.journal.wants_checkpoint
            await asyncio.gather(*tasks)
        async with serving(location) as fleet:
            recovered = await fleet.load("large")
            assert (recovered.next_step, recovered.modes.mode) == (2, "off")

    asyncio.run(run())


def test_a_step_that_fails_in_its_thread_after_its_caller_has_gone_is_not_kept(tmp_path):
    async def run():
        async with serving(tmp_path / "sessions.db") as fleet:
            session, fail = await attach(fleet, "large", LARGE), threading.Event()
            session.journal.record = lambda *_: fail.wait() / 0
            first = asyncio.create_task(step(fleet, "large", number=0))
            await asyncio.sleep(0)
            first.cancel()
            fail.set()
            await aside.free(session)
            assert (await step(fleet, "large", number=0)).HasField("action")
            assert len(await rows(fleet, fleet.resident["large"])) == 1
            assert fleet.resident["large"] is not session

    asyncio.run(run())


def test_a_small_session_has_a_thread_only_to_find_its_inner_loop_and_acts_the_same(tmp_path):
    async def run():
        plant, in_thread = OfSite("dial", SITES["thermostat_1"]()), []
        alone = Session("dial", plant.config)
        async with serving(tmp_path / "sessions.db") as fleet:
            session = await attach(fleet, "dial", plant.site.config())
            for number in range(2 * LONGEST_WAIT + 1):
                request = ControlRequest(steps={"steps": [plant.message()]})
                request.steps.steps[0].time = number * plant.site.period
                [outcome] = (await answer(fleet, request, "writer", EVERYTHING)).outcomes.outcomes
                assert outcome.action.u == alone.step(request.steps.steps[0], 0.0)[1].u
                plant.apply(outcome.action.u[:])
                in_thread += [number] * bool(session.busy)
        assert in_thread == [LONGEST_WAIT - 1]
        assert session.recovery.learner.loops.outputs == [0]

    asyncio.run(run())


def test_a_large_session_acts_as_it_would_in_process_across_a_kill(server):
    controller, tanks = Controller(Config.parse(LARGE), build_learner), Tanks(0, SIZE)
    with pronc.connect(server.address, timeout=60) as client:
        session = client.open("large", LARGE)
        for number in range(120):
            if number == 80:
                server.kill()
                server.start()
            expected = controller.step(PlainReading(tanks.y, tanks.cost or 0.0)).u
            assert session.step(tanks.y, tanks.cost or 0.0).u.tolist() == expected
            tanks.apply(expected)
