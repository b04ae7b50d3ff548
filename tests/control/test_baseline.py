import math
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.conditions.scripted import scripted, trusting
from benchmarks.sites.cold_room import ColdRoom
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.steps import PlainReading
from pronc_control.trial import Schedule
from tests.control.zones import named, sample, steps, zones, zones_config
from tests.heater import heater_config, powers


def baseline_actions(config, readings):
    controller = Controller(Config.parse(config))
    return [controller.step(PlainReading(y)) for y in readings]


def test_pi_is_nominal_plus_kp_times_the_error_and_its_earlier_sum():
    y = np.random.default_rng(0).normal(45, 0.5, 200)
    error = 45 - y
    expected = 35 + 2.5 * (error + (np.cumsum(error) - error) / 30)
    assert powers(baseline_actions(heater_config(), y[:, None])) == pytest.approx(expected)


def test_pi_stops_integrating_in_saturation():
    actions = powers(baseline_actions(heater_config(), [[10]] * 500 + [[45]] * 2))
    assert (actions[499], actions[-1]) == (100, 35)


def test_pi_integrates_through_a_deadband():
    actions = powers(baseline_actions(heater_config(heater={"deadband": 2}), [[44.8]] * 400))
    assert actions[0] == 35
    assert actions[-1] > 39


def test_state_feedback_counts_a_missing_setpoint_as_zero():
    config = heater_config(baseline={"kind": "state_feedback", "gain": [[2, 3]]})
    config["outputs"].append({"name": "rate", "setpoint": math.nan})
    assert powers(baseline_actions(config, [[46, -2]])) == [35 - 2 * 1 - 3 * -2]


@pytest.mark.parametrize("readback", [True, False])
def test_the_thermostat_is_the_cold_rooms_own_step_for_step(readback):
    site, switches = ColdRoom(), ColdRoom.loops[0]["stages"]
    y, twin, stages = site.reset(0), ColdRoom(), set()
    twin.reset(0)
    controller = Controller(Config.parse(site.config()))
    for step in range(1500):
        y = y + max(math.sin(step / 4), 0.0) ** 9  # an open door calls for the second stage
        running = [y[0] > s["off" if twin.applied[0] > n else "on"] for n, s in enumerate(switches)]
        twin.step(np.array([2.0 if running[1] else float(running[0])]))
        u = controller.step(PlainReading(y, applied=site.applied if readback else ())).u
        y = site.step(np.array(u))
        assert u == twin.applied.tolist()
        stages.add(u[0])
    assert stages == {0, 1, 2}


def test_a_heating_thermostat_needs_no_levels_and_keeps_its_minimum_times():
    loop = {"input": "heater", "output": "temperature", "stages": [{"on": 44, "off": 46}]}
    config = heater_config(
        heater={"nominal": 0, "min_on_steps": 3, "min_off_steps": 2},
        baseline={"kind": "thermostat", "loops": [loop]},
    )
    y = [45, 43, 47, 47, 47, 43, 43, 45, 45, 45]
    assert powers(baseline_actions(config, [[v] for v in y])) == [0, *[100] * 3, 0, 0, *[100] * 4]


def test_a_pi_loop_integrates_across_the_gap_between_levels():
    config = heater_config(heater={"levels": [0, 50, 100], "nominal": 50})
    actions = powers(baseline_actions(config, [[44]] * 400))
    assert (actions[0], actions[-1], set(actions)) == (50, 100, {50, 100})


def test_levels_hold_for_the_learner_a_hand_over_and_the_safe_value():
    heater = {"levels": [0, 50, 100], "max_rate": 50, "min_on_steps": 9, "nominal": 0}
    controller = trusting(scripted(Config.parse(heater_config(heater=heater)), lambda _: [80.0]))
    assert powers(steps(controller, 3, [45])) == [50, 100, 100]
    controller.set_mode("manual", [0])
    assert powers(steps(controller, 2, [45], applied=[98.7])) == [50, 50]
    assert powers(steps(controller, 2, [45])) == [50, 50]
    controller.set_mode("off")
    assert powers(steps(controller, 1, [45])) == [0]


def test_an_external_baseline_runs_in_the_client_and_goes_safe_when_its_action_is_missing():
    controller = scripted(zones_config(baseline={"kind": "external"}), None)
    assert steps(controller, 2, [math.nan] * 3, baseline=[10, 200, 30])[-1].u == [10, 100, 30]
    decisions = steps(controller, 6, baseline=[11, math.nan, 31])
    assert [decision.u for decision in decisions] == [[11, 100, 31]] * 5 + [[11, 0, 31]]
    assert ("no_baseline", "") in named(controller)
    assert steps(controller, 6)[-1][:2] == ([0, 0, 0], "safe")


def test_the_learner_is_shown_an_external_action_and_goes_on_without_one():
    controller = zones(baseline={"kind": "external"})
    steps(controller, 1, baseline=[10, 20, 30])
    assert steps(controller, 9, (31, 21, 21))[-1].source == "learner"
    assert sample(controller).baseline.tolist() == [10, 20, 30]


def test_a_trials_turns_are_bumpless_and_give_way_to_alarms_and_modes():
    controller = zones()
    controller.trial.start(Schedule(block=30, washout=0))
    decisions = [steps(controller, 1, time=step)[0] for step in range(240)]
    assert {(d.turn, d.source) for d in decisions} == {("learner",) * 2, ("baseline",) * 2}
    assert all(b.u == a.u for a, b in pairwise(decisions) if a.turn != b.turn)
    time = [d.turn for d in decisions].index("learner")
    alarmed = steps(controller, 2, (31, 21, 21), time=time)[-1]
    assert (alarmed.turn, alarmed.source) == ("learner", "baseline")
    controller.set_mode("off")
    assert steps(controller, 1, time=time) == [([0, 0, 0], "safe", "the mode is off", None, "")]


def test_a_blocked_actuator_leaves_no_wind_up():
    controller = Controller(Config.parse(heater_config()))
    steps(controller, 1, [30])
    steps(controller, 200, [30], applied=[60])
    assert controller.baseline.action()[0] < 75
