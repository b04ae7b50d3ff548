"""Buildings whose thermostats hold their zones on the dial, and schedules that are ranges."""

from functools import cache

import numpy as np
import pytest

from benchmarks.sites.drive import drive
from benchmarks.sites.trace import record
from benchmarks.sites.variants.zones import Thermostats, Zones
from pronc_control.auto.model.setback import Setback

STEPS, LATE = 12 * 96, slice(6 * 96, None)
SEASONS = {
    "heating": {"count": 2, "most": 10.0},
    "cooling": {"count": 2, "most": 10.0, "cooling": True, "outdoor": 30.0},
}


class Stiff(Thermostats):
    """Each loop reaches its dial in one step, if it has the power."""

    def _advance(self, t, u):
        a, b = self._model
        needed = (u - (a @ self._x + self._drift[t])[: self.count]) / b.diagonal()
        return Zones._advance(self, t, needed.clip(0, self.most))


@cache
def run(season):
    return drive(Stiff(**SEASONS[season]), 0, steps=STEPS)


@pytest.mark.parametrize(("season", "side"), [("heating", -1), ("cooling", 1)])
def test_stiff_loops_keep_the_cheap_end_of_their_range_and_lower_the_bill(season, side):
    trace, _, controller = run(season)
    site = Stiff(**SEASONS[season])
    usual = record(site, site.conventional, 0, STEPS)
    assert controller.recovery.learner.start.sides.tolist() == [side, side]
    assert trace.score[LATE].mean() < 0.98 * usual.score[LATE].mean()
    assert trace.figures().outside < 0.03
    assert trace.figures().travel < usual.figures().travel


def test_the_plan_shows_a_dial_that_leaves_its_setback_in_time():
    plan = run("heating").controller.recovery.learner.plan()
    morning = int(np.argmax(plan.keep_low[:, 0] > 20))
    assert np.all(plan.u[:90] > plan.keep_low[:90])
    assert plan.u[0, 0] < 16 < plan.u[morning - 2, 0] < plan.u[morning, 0] < 21
    assert plan.binding == "the lower limit of the range sets dial_1, dial_2"


def test_a_loop_with_droop_is_left_to_the_plan():
    learner = drive(Thermostats(count=1), 0, steps=400).controller.recovery.learner
    assert (learner.loops.outputs, learner.start.sides.tolist()) == ([0], [0])


def days(cost):
    """Show a room that warms within two steps of its morning, and cools slowly at night."""
    setback, y = Setback(1, day=96), 17.0
    for t in range(2 * 96):
        setpoint = 21.0 if 24 <= t % 96 < 88 else 17.0
        y, before = min(max(setpoint, y - 0.2), y + 2), y
        setback.see(np.array([y]), np.array([setpoint]), cost(y - setpoint, y - before + 0.2))
    return setback


def test_a_setpoint_that_is_left_for_free_becomes_one_end_of_a_range():
    setpoints, none = np.array([[17.0], [21.0]]), np.full((2, 1), np.inf)
    low, high = days(lambda error, heat: heat).ranges(setpoints, -none, none)
    assert low.ravel() == pytest.approx([16.6, 20.6])
    assert high.ravel() == pytest.approx([22, 22])


def test_a_declared_range_stands():
    low, high = np.array([[10.0]]), np.array([[np.inf]])
    ranges = days(lambda error, heat: heat).ranges(np.array([[21.0]]), low, high)
    np.testing.assert_array_equal(ranges, (low, high))


def test_a_setpoint_whose_errors_are_priced_stays_a_setpoint():
    assert not days(lambda error, heat: heat + error**2).sides.any()
