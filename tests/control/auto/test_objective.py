"""What the cost tells a plan beyond a quadratic: free bands, and a meter's long-run prices."""

import numpy as np
import pytest

from pronc_control.auto.cost.modifier import Modifier
from pronc_control.auto.cost.objective import Objective
from pronc_control.config import Config
from tests.control.auto.bench import TARGET, Tank, learning, run, table

NO, YES = np.array([False]), np.array([True])
NO_BAND = [-np.inf, np.inf]


def band_of(penalty, *, noise=0.1, ranged=NO, scheduled=NO):
    """Fit a cost of effort and a penalty on errors that lie within 2.5 of the setpoint."""
    rng, objective = np.random.default_rng(0), Objective(Config.parse(table()))
    before = np.zeros(2)
    for step in range(576):
        after = rng.uniform([-2.5, 0], [2.5, 1])
        objective.model.add(before, after[:1] - before[:1], after, after[1] + penalty(before[0]))
        before = after
        if step % 64 == 63:
            objective.fit(~ranged, ranged, scheduled, np.array([noise]))
    return objective.band[:, 0].tolist()


def beyond_two(error):
    return 2 * max(abs(error) - 2, 0)


def test_a_band_holds_most_of_the_errors_that_are_free_and_no_others():
    low, high = band_of(beyond_two)
    assert -2 <= low < -1.6
    assert 1.6 < high <= 2


def test_an_end_that_has_not_shown_is_sought_a_little_beyond_the_furthest_error():
    low, high = band_of(lambda error: 4 * max(error - 1.5, 0))
    assert -3 < low < -2.5
    assert high == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("penalty", [lambda e: 0.05 * e**2, lambda e: 0.1 * abs(e), lambda e: 0])
def test_a_cost_with_no_flat_floor_or_no_wall_has_no_band(penalty):
    assert band_of(penalty) == NO_BAND


@pytest.mark.parametrize("why", [{"noise": 1.0}, {"ranged": YES}, {"scheduled": YES}])
def test_a_band_is_not_used_if_it_is_lost_in_noise_or_a_range_or_schedule_rules(why):
    assert band_of(beyond_two, **why) == NO_BAND


def test_a_band_that_is_free_past_an_alarm_limit_is_not_followed_there():
    controller = learning(sensor={"setpoint": TARGET, "low": 40})
    y, _, _ = run(controller, Tank(), 2500, lambda t, y, u: u + 100 * max(y - TARGET - 0.5, 0))
    assert controller.recovery.learner.predictive.objective.banded.all()
    assert 41 < y[500:].min() < y[2000:].mean() < TARGET - 2


def metered(steps, fault=None):
    """A bill that falls by 0.3 for a unit of input in mild weather, and rises by 0.1 in hot."""
    config = table(kp=None, sensor={}, context=[{"name": "outdoor"}, {"name": "load"}])
    rng, modifier = np.random.default_rng(0), Modifier(Config.parse(config))
    for step in range(steps):
        outdoor = np.sin(step / 40)
        # The input follows the weather, so a line in both would blame it for the compressor.
        u = 50 + 15 * (outdoor > 0) + 20 * np.sin(step / 7)
        bill = 60 + 0.1 * (u - 50) if outdoor > 0 else 20 - 0.3 * (u - 50)
        bill = fault if fault and step == steps // 2 else bill
        modifier.add(bill, np.array([u]), np.array([outdoor, rng.normal()]))
    return modifier


@pytest.mark.parametrize("fault", [None, 1e12])
@pytest.mark.parametrize("believed", [-0.4, 0.2])
def test_an_inputs_price_is_moved_to_its_mean_effect_over_the_weather(believed, fault):
    correction = metered(5000, fault).correction(np.array([believed]))
    assert believed + correction == pytest.approx([-0.1], abs=0.04)


def test_a_few_hours_of_a_meter_move_no_price():
    assert metered(100).correction(np.array([0.2])) == [0]
