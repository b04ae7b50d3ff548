"""A new learner learns from a session's past, and nothing waits for it."""

import asyncio
import math

import pytest

from pronc_api.v1.control_pb2 import Step
from pronc_control.papers.learner import PaperLearner
from pronc_server.fleet import relearning, studies
from tests.heater import Oven, heater_config
from tests.server.bench import attach, heat, serving, take, taught, told


async def recent_log(fleet, session):
    key, config = session.lease.key, session.config
    return await relearning.recent_log(fleet.store, key, config, 0, session.next_step)


@pytest.fixture
def relive(tmp_path):
    """Takes steps a second apart. Returns their actions, and the log that the store gives back."""

    async def run(steps, settings):
        async with serving(tmp_path / "sessions.db") as fleet:
            session = await attach(fleet, "oven", heater_config(**settings))
            actions = [(await take(fleet, session, step)).u for step in steps]
            return actions, await recent_log(fleet, session)

    return lambda steps, **settings: asyncio.run(run(steps, settings))


def test_each_reading_has_the_cost_that_came_with_it_and_the_action_before_it(relive):
    actions, log = relive([Step(y=[40 + n / 10], cost=n) for n in range(5)])
    assert math.isnan(log[0].cost)
    assert [reading.cost for reading in log[1:]] == [1, 2, 3, 4]
    assert [reading.applied for reading in log] == [(), *actions[:-1]]


def test_a_shadows_actions_are_not_taken_for_what_drove_the_plant(relive):
    _, log = relive([Step(y=[45]), Step(y=[45]), Step(y=[45], applied=[12])], mode="shadow")
    assert [reading.applied for reading in log] == [(), (), [12]]


def test_nothing_is_explained_across_an_override_or_a_pause(relive):
    steps = [Step(y=[45]), Step(y=[45], overridden=True), Step(y=[45]), Step(y=[45], time=60)]
    _, log = relive(steps, period=1)
    assert [bool(reading.applied) for reading in log] == [False, False, True, False]


def test_a_long_stop_does_not_push_the_running_steps_out_of_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr(relearning, "MAX_HISTORY", 50)

    async def run():
        async with serving(tmp_path / "sessions.db") as fleet:
            session, oven = await attach(fleet, "oven", heater_config("bgd")), Oven()
            await heat(fleet, session, oven, 600)
            session.set_mode("off", [])
            await heat(fleet, session, oven, 600)
            return await recent_log(fleet, session)

    assert [reading.time for reading in asyncio.run(run())] == [*range(550, 600)]


def test_while_a_learner_studies_its_baseline_runs_and_a_stop_or_a_kill_is_taken(
    tmp_path, monkeypatch
):
    path, oven, learn = tmp_path / "sessions.db", Oven(), relearning.learn

    async def never(*_):
        await asyncio.Future()

    async def run():
        async with serving(path) as fleet:
            for name in ("oven", "queued"):
                await heat(fleet, await attach(fleet, name, heater_config("bgd")), oven, 300)
        monkeypatch.setattr(PaperLearner, "VERSION", PaperLearner.VERSION + 1)
        monkeypatch.setattr(relearning, "learn", never)
        monkeypatch.setattr(studies, "MOST_WAIT", 0)
        async with serving(path) as fleet:
            for name in ("oven", "queued"):
                session = await attach(fleet, name, heater_config("bgd"))
                assert {d.source for d in await heat(fleet, session, oven, 5)} == {"baseline"}
                assert session.status().phase == "studying"
            await fleet.change("queued", lambda session: session.set_mode("off", []))
            assert (await heat(fleet, session, oven, 1))[0].source == "safe"
        monkeypatch.setattr(relearning, "learn", learn)
        async with serving(path) as fleet:
            session = await taught(fleet, "oven")
            assert await told(fleet, session, "config") == [
                "a new learner learned from the history"
            ]
            assert (await heat(fleet, session, oven, 5))[-1].source == "learner"

    asyncio.run(run())
