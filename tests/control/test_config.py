import math

import pytest

from pronc_api.convert import config_from_wire, config_to_wire
from pronc_control.config import Config
from pronc_control.reconfigure import conflicts
from pronc_control.settings import InvalidInputError
from tests.heater import KINDS, LOOP, heater_config


def pi(*loops):
    return {"kind": "pi", "loops": [LOOP | loop for loop in loops]}


def thermostat(*stages):
    stages = [{"on": on, "off": off} for on, off in stages]
    loop = {"input": "heater", "output": "temperature", "stages": stages}
    return {"kind": "thermostat", "loops": [loop]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"heater": {"low": 101}}, r"inputs\[0\]: low \(101\) must be below high \(100\)"),
        ({"heater": {"high": math.inf}}, r"inputs\[0\].high: .*finite"),
        ({"heater": {"hihg": 1}}, r"inputs\[0\].hihg: unknown key"),
        ({"heater": {"safe": -1}}, r"safe \(-1\) is outside"),
        ({"heater": {"safe": "off"}}, r'inputs\[0\].safe: must be a number or "hold"'),
        ({"heater": {"safe": "hold", "nominal": None}}, "nominal is required"),
        ({"heater": {"deadband": 3, "max_rate": 2}}, r"deadband \(3\) exceeds max_rate \(2\)"),
        ({"heater": {"deadband": 60}}, "deadband .* exceeds half the range"),
        ({"heater": {"name": "temperature"}}, "'temperature' is used for more than one"),
        ({"heater": {"name": "x" * 65}}, r"inputs\[0\].name: .* 64 characters"),
        ({"heater": {"name": "a\nb"}}, "control character"),
        ({"temperature": {"low": 91}}, r"outputs\[0\]: low \(91\) must be below high"),
        ({"temperature": {"setpoint": None}}, "'temperature' needs a setpoint"),
        ({"outputs": []}, "outputs: at least one"),
        ({"outputs": [{"name": f"y{j}"} for j in range(17)]}, "outputs: .*at most 16"),
        ({"perod": 1}, "perod: unknown key"),
        ({"period": 0}, "period: .*greater than 0"),
        ({"deadline": 1}, "deadline: needs a period"),
        ({"mode": "auto"}, "mode: .*'learning'"),
        ({"controller": {"kind": "pid"}}, "controller: .*'pid'.*'auto'"),
        ({"controller": {"gain": 3}}, "controller.*gain: unknown key"),
        ({"baseline": pi({"input": "heatr"})}, r"loops\[0\].input: 'heatr' is not one of"),
        ({"baseline": pi({}, {})}, "more than one loop"),
        ({"baseline": {"kind": "state_feedback", "gain": [[1, 2]]}}, "baseline.gain: needs 1 rows"),
        ({"temperature": {"setpoint": 1800}}, "setpoint: 1800 is above the high alarm limit"),
        ({"temperature": {"keep_low": 4}}, "keep_low: 4 is below the low alarm limit"),
        ({"temperature": {"keep_low": 50, "keep_high": 40}}, r"keep_low \(50\) is above keep_high"),
        ({"temperature": {"unit": "\x1b[2J"}}, r"outputs\[0\].unit: .*control character"),
        ({"heater": {"unit": "%\r=1+1"}}, r"inputs\[0\].unit: .*control character"),
        ({"cost_unit": "EUR\u202e"}, "cost_unit: .*control character"),
        (
            {"baseline": pi({"ti_steps": 5e-324})},
            "ti_steps: must be from 0.01 to 1e.15, not [^;]*$",
        ),
        ({"baseline": pi({"kp": -1e300})}, "kp: -1e.300 is beyond"),
        ({"heater": {"high": 1e200}}, r"inputs\[0\].high: 1e.200 is beyond"),
        ({"heater": {"high": 1e-200, "nominal": 0}}, "low and high must be at least"),
        ({"heater": {"max_rate": 1e-30}}, "max_rate must be at least"),
        ({"period": 1e-300}, "period: must be from"),
        ({"heater": {"levels": [0]}}, "two or more rising values"),
        ({"heater": {"levels": [0, 60, 50]}}, "two or more rising values"),
        ({"heater": {"levels": [0, 101]}}, "levels must lie within"),
        ({"heater": {"levels": [50, 100]}}, r"safe \(0\) is not one of the levels"),
        ({"heater": {"levels": [0, 100], "max_rate": 50}}, "could never cross it"),
        ({"baseline": thermostat((44, 46), (43, 45))}, "'heater' needs 3 levels"),
        ({"baseline": thermostat((44, 44))}, "`on` must be above `off` in all"),
        ({"baseline": thermostat((44, 46), (45, 47))}, "no sooner than the one before"),
        ({"baseline": thermostat((44, 460))}, r"stages\[0\]: 460 is above the high alarm limit"),
    ],
)
def test_a_bad_config_is_refused_with_the_field_and_the_cause(settings, message):
    with pytest.raises(InvalidInputError, match=message):
        Config.parse(heater_config(**settings))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [
        {"baseline": None, "period": 0.1, "deadline": 0.02, "seed": 2**63 - 1, "mode": "off"},
        {"heater": {"safe": "hold", "max_rate": 5, "deadband": 1, "hold_steps": 0}},
        {"baseline": {"kind": "state_feedback", "gain": [[0.1]]}, "context": [{"name": "<b>"}]},
        {"baseline": thermostat((44, 46)), "heater": {"levels": [0, 100], "min_on_steps": 3}},
        {"baseline": {"kind": "external"}, "temperature": {"keep_low": 5, "optional": True}},
    ],
)
def test_a_config_crosses_the_wire_unchanged(kind, settings):
    config = Config.parse(heater_config(kind, **settings))
    assert config_from_wire(config_to_wire(config)) == config


@pytest.mark.parametrize(
    ("settings", "difference"),
    [
        (
            {"temperature": {"name": "t"}, "baseline": None},
            "outputs were ['temperature'], now ['t']",
        ),
        ({"period": 5}, "period was 10, now 5"),
        ({"kind": "bgd"}, "controller.kind was 'auto', now 'bgd'"),
        ({"temperature": {"unit": "degF"}}, "the unit of temperature was 'degC', now 'degF'"),
        ({"heater": {"name": "fan"}, "baseline": None}, "inputs were ['heater'], now ['fan']"),
    ],
)
def test_a_change_that_would_make_the_learning_wrong_is_named(settings, difference):
    old, new = (Config.parse(heater_config(**{"period": 10} | s)) for s in ({}, settings))
    assert [*conflicts(old, new)] == [difference]


def test_a_stored_config_opens_though_it_would_be_refused_now():
    table = heater_config(
        heater={"unit": "%\r=1+1", "high": 1e200},
        temperature={"setpoint": 1800},
        baseline=pi({"ti_steps": 5e-324}),
    )
    config = Config.parse(table, stored=True)
    assert (config.setpoint, config.inputs[0].unit) == ([1800], "% =1+1")
