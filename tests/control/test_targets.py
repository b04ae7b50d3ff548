"""Ranges, setpoints and forecasts: what is refused, what stands, and what a change keeps."""

from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.kinds import build_learner
from pronc_control.reconfigure import conflicts, reconfigure, relearns
from pronc_control.settings import InvalidInputError
from pronc_control.steps import Decision, PlainReading
from pronc_server.store import snapshot
from tests.control.zones import named, sample, steps, zones, zones_config

SUN = [{"name": "sun"}]


def table(*rows):
    return np.array([[row] * 3 for row in rows], dtype=float)


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"setpoint": [21, 1800, nan]}, r"setpoint: 1800 is above the high alarm limit of west"),
        ({"keep_low": [9, nan, nan]}, "keep_low: 9 is below the low alarm limit of east"),
        ({"keep_high": [24]}, "keep_high: wrong length"),
        ({"keep_low": [25, nan, nan]}, r"keep_low: 25 is above keep_high \(24\) for east"),
        ({"baseline": [1, 2, 3]}, 'baseline: only kind "external"'),
        ({"forecast": Forecast(setpoint=np.zeros(3))}, "forecast.setpoint: wrong shape"),
        ({"forecast": Forecast(context=table(1))}, r"forecast.context: wrong shape.*\['sun'\]"),
        ({"forecast": Forecast(context=np.zeros((289, 1)))}, "forecast.context: at most 288"),
        ({"forecast": Forecast(context=np.full((2, 1), inf))}, "forecast.context: must be finite"),
        ({"forecast": Forecast(context=np.full((2, 1), 1e99))}, "forecast.context: .* beyond"),
        ({"forecast": Forecast(setpoint=table(21, nan, 31))}, "forecast.setpoint: 31 is above"),
        ({"forecast": Forecast(keep_high=table(inf, 35))}, "forecast.keep_high: 35 is above"),
        (
            {"forecast": Forecast(keep_low=table(20, 23))},
            "forecast.keep_low: 23 is above keep_high",
        ),
    ],
)
def test_a_bad_step_is_refused_with_the_field_and_changes_nothing(details, message):
    controller = zones(context=SUN)
    steps(controller, 1, keep_high=[24] * 3, forecast=Forecast(keep_high=table(24, 24, 22)))
    before = snapshot.encode(controller.state())
    with pytest.raises(InvalidInputError, match=message):
        steps(controller, 1, **details)
    assert snapshot.encode(controller.state()) == before


def test_a_range_stands_until_it_is_changed_and_an_infinity_is_no_bound():
    controller = zones()
    steps(controller, 1, keep_low=[18, 19, 20], keep_high=[24, nan, 24])
    steps(controller, 1, keep_low=[nan, inf, 17])
    steps(controller, 1, time=7.0)
    assert sample(controller).keep_low.tolist() == [18, -inf, 17]
    assert sample(controller).keep_high.tolist() == [24, inf, 24]
    assert sample(controller).time == 7


def test_a_forecast_moves_up_with_the_plants_clock_and_survives_a_restore():
    controller, sun = zones(context=SUN, period=10), np.arange(8.0)[:, None]
    steps(controller, 1, time=0, forecast=Forecast(context=sun, setpoint=table(20, 22)))
    sun[:] = -1
    assert sample(controller).forecast.context[:, 0].tolist() == [*range(8)]
    steps(controller, 1, time=10, forecast=Forecast(keep_low=table(15)))
    assert_array_equal(sample(controller).forecast.setpoint, table(22))
    restored = zones(context=SUN, period=10)
    restored.restore(snapshot.decode(snapshot.encode(controller.state())))
    steps(restored, 1, time=40)
    context, *others = sample(restored).forecast
    assert (context[:, 0].tolist(), others) == ([4, 5, 6, 7], [None] * 3)
    steps(restored, 1, time=50, forecast=Forecast(context=np.empty((0, 1))))
    assert sample(restored).forecast.context is None


def test_a_resume_takes_up_known_facts_but_no_target_beyond_a_limit():
    controller = zones()
    controller.resume(
        Decision([10, 20, 30], "learner"), setpoint=[22, 1800, nan], keep_low=[18] * 3
    )
    assert (controller.setpoint, controller.keep_low) == ([22, 21, 21], [18] * 3)
    assert controller.baseline.law.action() == [10, 20, 40]


def test_signals_can_be_added_and_removed_and_what_still_applies_stays():
    old = zones_config(context=SUN)
    controller = Controller(old, build_learner)
    forecast = Forecast(context=np.ones((20, 1)), setpoint=np.tile([18.0, 19.0, 20.0], (20, 1)))
    steps(controller, 1, setpoint=[22, 23, 24], forecast=forecast)
    last = steps(controller, 10, (31, 21, nan), context=[1.0])[-1]
    new = zones_config(outputs=("cellar", "west", "east"), context=[{"name": "wind"}, *SUN])
    assert ([*conflicts(old, new)], relearns(old, new)) == ([], True)
    successor = reconfigure(controller, new)
    assert (successor.setpoint, successor.commanded) == ([21, 23, 22], last.u)
    assert_array_equal(successor.targets.forecast.setpoint[0], [nan, 19, 18])
    assert_array_equal(successor.targets.forecast.context[0], [nan, 1])
    successor.step(PlainReading((21, 21, 31), context=[1.0, 1.0]))
    assert successor.conditions[0] == controller.conditions[0]
    assert named(successor) == [("alarm", "east")]
