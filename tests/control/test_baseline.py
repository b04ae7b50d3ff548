import math

import numpy as np
import pytest

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.steps import Reading
from tests.heater import heater_config, powers


def baseline_actions(config, readings):
    controller = Controller(Config.parse(config))
    return [controller.step(Reading(y)) for y in readings]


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
