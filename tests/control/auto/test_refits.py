"""A fleet that was opened together does not spend one period on all of its refits."""

import pytest

from pronc_control.steps import PlainReading
from tests.heater import Oven, heater_controller

FIRST, LAST = 200, 280


def run(period, seed, *, restoring=False):
    """Return the actions, and the steps after `FIRST` at which a new problem was in force."""
    controller, oven = heater_controller(period=period), Oven(seed)
    actions, refits, problem = [], [], None
    for step in range(LAST):
        if restoring and step > FIRST:
            state, controller = controller.state(), heater_controller(period=period)
            controller.restore(state)
        actions += controller.step(PlainReading([oven.y], oven.cost, time=step * period)).u
        oven.apply(actions[-1])
        before, problem = problem, controller.recovery.learner.predictive.problem
        if step > FIRST and problem is not before:
            refits.append(step)
    return actions, refits


@pytest.mark.parametrize(("period", "phases"), [(1.0, range(5, 17)), (60.0, [1])])
def test_plants_of_one_age_refit_at_different_steps_if_their_period_is_short(period, phases):
    assert len({step % 16 for seed in range(6) for step in run(period, seed)[1]}) in phases


def test_a_refit_that_is_waiting_survives_a_restore():
    assert run(1.0, 0, restoring=True)[0] == run(1.0, 0)[0]
