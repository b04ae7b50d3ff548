"""Each condition has a name, a start and an end, and takes away only what depends on it."""

import math
import random
from math import nan

import numpy as np
import pytest

from benchmarks.conditions.scripted import scripted, trusting
from pronc_control.config import Config
from pronc_control.steps import PlainReading
from pronc_server.store import snapshot
from tests.control.zones import ASKED, named, sample, steps, zones, zones_config
from tests.heater import heater_config

every_mode = pytest.mark.parametrize("mode", ["learning", "frozen", "shadow", "manual", "off"])


def noisy(controller, count, seed=0, **fixed):
    rng = random.Random(seed)
    for _ in range(count):
        y = [fixed.get(name, rng.gauss(21, 0.05)) for name in ("east", "west", "attic")]
        decision = controller.step(PlainReading(y, fixed.get("cost", rng.random())))
    return decision


@every_mode
@pytest.mark.parametrize(
    ("fault", "count", "condition"),
    [
        ({"west": nan}, 1, ("missing", "west")),
        ({"west": 3276.7}, 30, ("wild", "west")),
        ({"attic": 21.01}, 15, ("frozen", "attic")),
        ({"cost": nan}, 25, ("dead_meter", "")),
    ],
)
def test_a_condition_starts_and_ends_in_every_mode(mode, fault, count, condition):
    controller = zones(mode=mode)
    noisy(controller, 100)
    assert named(controller) == []
    noisy(controller, count, 1, **fault)
    assert named(controller) == [condition]
    before = controller.conditions
    noisy(controller, 5, 2, **fault)
    assert controller.conditions is before
    noisy(controller, 10, 3)
    assert named(controller) == []


@every_mode
def test_each_outputs_alarm_has_its_own_start_on_the_plants_clock(mode):
    controller = zones(mode=mode)
    steps(controller, 1, (31, 21, 21), time=1000)
    steps(controller, 1, (31, 9, 21), time=1010)
    assert [(c.text, c.since) for c in controller.conditions] == [
        ("east is above its high alarm limit", 1000),
        ("west is below its low alarm limit", 1010),
    ]
    steps(controller, 5, (29, 9, 21))
    assert named(controller) == [("alarm", "west")]


@pytest.mark.parametrize("bad", [nan, 85.0, 30.01])
def test_trouble_that_comes_and_goes_is_folded(bad):
    controller, rng, changes = zones(), random.Random(0), 0
    good = 29.99 if bad == 30.01 else 21
    steps(controller, 20, (good, 21, 21))
    for _ in range(2000):
        before = controller.conditions
        steps(controller, 1, (bad if rng.random() < 0.2 else good, 21, 21))
        changes += controller.conditions is not before
    assert 0 < changes < 20
    assert (("alarm" if bad == 30.01 else "flapping"), "east") in named(controller)
    for step in range(120):
        steps(controller, 1, (good - 0.001 * (step % 2), 21, 21))
    assert named(controller) == []


@pytest.mark.parametrize(
    "burst",
    [(nan, 0), (nan, nan, 3276.7), (85, -127), (500, 900), (3276.7, 85, 0), (85, 85), (0, 0, 0)],
)
def test_a_burst_of_wild_readings_is_withheld_as_a_lone_one_is(burst):
    controller = zones()
    noisy(controller, 50)
    for value in burst:
        assert noisy(controller, 1, east=value).u[0] == 70
        assert math.isnan(sample(controller).y[0])
    noisy(controller, 1)
    assert sample(controller).y[0] == pytest.approx(21, abs=0.3)
    assert ("alarm", "east") not in named(controller)


@pytest.mark.parametrize("path", [(25, 25.02), (24, 26), (45, 45.03), (45, 52, 52.02)])
def test_a_real_jump_is_soon_believed(path):
    controller = zones()
    noisy(controller, 50)
    for value in path:
        noisy(controller, 1, east=value)
    assert sample(controller).y[0] == path[-1]
    assert ("wild", "east") not in named(controller)


@pytest.mark.parametrize(("peak", "wild"), [(7.6, False), (3276.7, True)])
def test_a_power_meters_first_peak_is_not_wild(peak, wild):
    table = heater_config()
    table["outputs"].append({"name": "power"})
    controller = scripted(Config.parse(table), None)
    for power in [*[3.6, 3.8] * 20, peak, 3.8]:
        controller.step(PlainReading([45, power], 1.0))
    assert named(controller) == [("wild", "power")] * wild


def test_a_plant_that_cooled_far_during_a_pause_is_believed():
    controller = zones()
    noisy(controller, 50)
    controller.step(PlainReading((-5, 21, 21)), skipped=1000)
    steps(controller, 1, (-5, 21, 21))
    assert named(controller) == [("alarm", "east")]


def test_the_baseline_runs_without_a_sensor_that_it_does_not_use():
    controller = zones()
    steps(controller, 3)
    decisions = steps(controller, 40, (20, 22, nan))
    assert {decision.source for decision in decisions} == {"baseline"}
    assert decisions[0].u == ASKED
    east, west, damper = decisions[-1].u
    assert (east > west > 0, damper) == (True, 40)
    assert "attic is missing" in decisions[-1].reason


def test_the_learner_goes_on_without_an_optional_sensor_and_keeps_its_costs():
    controller = zones(optional=["attic"])
    assert steps(controller, 40, (21, 21, nan))[-1] == (ASKED, "learner", "", None, "")
    assert (math.isnan(sample(controller).y[2]), sample(controller).cost) == (True, 1)
    assert named(controller) == [("missing", "attic")]


def test_a_learner_with_no_reading_at_all_does_not_go_on():
    controller = zones(optional=["east", "west", "attic"])
    steps(controller, 3)
    assert steps(controller, 6, (nan, nan, nan))[-1][:2] == ([0, 0, 0], "safe")


@pytest.mark.parametrize("learner", [True, False])
def test_only_the_loop_that_lost_its_reading_goes_safe_and_it_comes_back_smoothly(learner):
    controller = zones() if learner else scripted(zones_config(), None)
    held = steps(controller, 3)[-1].u[1]
    decisions = steps(controller, 30, (20, nan, 21))
    assert [decision.u[1] for decision in decisions] == [held] * 5 + [0] * 25
    assert decisions[-1].u[0] > decisions[-2].u[0] > 40
    assert decisions[-1].reason == "the reading of west is missing; safe: west_heater"
    back = steps(controller, 20, (20, 21, 21))
    assert (back[0].u[1], back[-1].u[1] > 35) == (0, True)


def test_an_alarm_is_acted_on_while_another_reading_is_missing():
    controller = zones()
    steps(controller, 3)
    decisions = steps(controller, 4, (31, nan, 21))
    assert decisions[0].u[1] == 0
    assert decisions[-1].u[0] < 45


def test_a_missing_context_signal_is_named_and_stops_nothing():
    controller = zones(context=[{"name": "outdoor"}])
    assert steps(controller, 9, context=[nan])[-1].source == "learner"
    assert named(controller) == [("missing", "outdoor")]


def test_a_meter_that_sticks_is_dead_and_its_figure_is_not_learned_from():
    rng = np.random.default_rng(0)
    controller = trusting(scripted(zones_config(), lambda sample: rng.uniform(30, 50, 3)))
    noisy(controller, 320)
    noisy(controller, 60, 1, cost=0.0)
    assert named(controller) == [("dead_meter", "")]
    assert math.isnan(sample(controller).cost)


@pytest.mark.parametrize(
    ("position", "kind"), [(20, "stuck"), (60, "not_following"), (nan, "missing")]
)
def test_an_actuator_that_does_not_do_as_it_is_told_is_named(position, kind):
    controller = zones()
    steps(controller, 3)
    steps(controller, 15, applied=[70, position, 70])
    assert named(controller) == [(kind, "west_heater")]
    steps(controller, 30, applied=ASKED)
    assert named(controller) == []


def test_a_slow_actuator_that_is_on_its_way_is_no_trouble():
    controller = zones()
    steps(controller, 1)
    for step in range(80):
        steps(controller, 1, applied=[min(30 + step / 2, 70)] * 3)
        assert named(controller) == []


def test_only_an_override_that_was_not_arranged_is_a_condition():
    controller = zones()
    assert steps(controller, 20, applied=[5, 5, 5], delegated=True)[-1].u == [5, 5, 5]
    assert named(controller) == []
    steps(controller, 20, applied=[5, 5, 5], overridden=True)
    assert named(controller) == [("overridden", "")]


@pytest.mark.parametrize(("apart", "trouble"), [(16, True), (11, False)])
def test_steps_that_always_come_late_are_named_as_the_cause(apart, trouble):
    controller = zones(period=10)
    for step in range(30):
        steps(controller, 1, time=apart * step + 5000 * (step > 25))
    assert named(controller) == [("irregular", "")] * trouble
    assert ("16 s apart, but `period` is 10 s" in controller.report().reason) == trouble


def test_a_restore_at_any_step_of_any_trouble_changes_nothing():
    config, rng = zones_config(period=1, context=[{"name": "sun"}]), random.Random(0)
    controller, restored, fixed = scripted(config, None), scripted(config, None), {}
    kinds = set()
    for step in range(1500):
        if step % 100 == 50:
            fixed = {rng.randrange(3): rng.choice([nan, 85, 21.01, 5, -40, 31])}
        elif step % 300 == 0:
            fixed = {}
        y = [fixed.get(j, rng.gauss(21, 0.05)) for j in range(3)]
        applied = rng.choice([(), [40, 40, 40]])
        reading = PlainReading(
            y, rng.random(), applied, context=[1.0], time=step * (1 + step // 1400)
        )
        assert restored.step(reading) == controller.step(reading)
        assert restored.conditions == controller.conditions
        kinds |= {kind for kind, _ in named(controller)}
        if step % 3 == 0:
            restored = scripted(config, None)
            restored.restore(snapshot.decode(snapshot.encode(controller.state())))
    assert len(kinds) >= 6
