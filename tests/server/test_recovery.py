"""What a later version of a learner is shown of a session's past."""

import asyncio
import math
from contextlib import closing

import pytest

from pronc_api.v1.control_pb2 import Step
from pronc_control.config import Config
from pronc_server import relearning
from pronc_server.fleet import Fleet
from pronc_server.idle import IdleWork
from pronc_server.store.store import Store
from tests.heater import heater_config


@pytest.fixture
def relive(tmp_path):
    """Takes steps a second apart. Returns their actions, and the log that the store gives back."""

    async def run(steps, settings):
        with closing(Store(str(tmp_path / "sessions.db"))) as store:
            fleet = Fleet(store, IdleWork(), max_sessions=1)
            session, _ = await fleet.open("oven", Config.parse(heater_config(**settings)), bool, [])
            actions = [session.step(step, now)[1].u for now, step in enumerate(steps)]
            await fleet.committer.commit([session])
            return actions, await relearning.recent_log(
                store, session.lease.key, session.config, 0, len(steps)
            )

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
