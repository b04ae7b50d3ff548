"""No config, mode, fault or source ever produces an action that breaks a limit."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import Reading
from tests.heater import KINDS

MODES = ["learning"] * 4 + ["frozen", "shadow", "manual", "off"]
FAULTS = [math.nan, math.inf, -math.inf, 1e300, -1e99, 1e12, 0.0]


@st.composite
def actuators(draw, name):
    span = 10.0 ** draw(st.integers(-3, 5))
    low = span * draw(st.floats(-3, 3))

    def inside():
        return min(low + span * draw(st.floats(0, 1)), low + span)

    rate = draw(st.none() | st.floats(0.01, 1).map(span.__mul__))
    return {
        "name": name,
        "low": low,
        "high": low + span,
        "safe": "hold" if draw(st.booleans()) else inside(),
        "nominal": inside(),
        "max_rate": rate,
        "deadband": draw(st.just(0) | st.floats(0, 1)) * min(rate or span, 0.4 * span),
        "hold_steps": draw(st.integers(0, 6)),
    }


@st.composite
def configs(draw, kind):
    inputs = [draw(actuators(f"u{i}")) for i in range(draw(st.integers(1, 3)))]
    alarms = st.sampled_from([{}, {"low": -3, "high": 3}, {"high": 0.5}])
    outputs = [
        {"name": f"y{j}", "setpoint": 0} | draw(alarms) for j in range(draw(st.integers(1, 3)))
    ]
    gains = [draw(st.floats(-2, 2)) * (signal["high"] - signal["low"]) for signal in inputs]
    baselines = [
        {"kind": "constant"},
        {"kind": "pi", "loops": [{"input": "u0", "output": "y0", "kp": gains[0], "ti_steps": 5}]},
        {"kind": "state_feedback", "gain": [[gain] * len(outputs) for gain in gains]},
    ]
    return Config.parse(
        {
            "period": draw(st.none() | st.just(1.0)),
            "controller": {"kind": kind},
            "inputs": inputs,
            "outputs": outputs,
            "context": [{"name": "load"}] * draw(st.integers(0, 1)),
            "baseline": draw(st.sampled_from(baselines)),
        }
    )


@pytest.mark.parametrize("kind", [*KINDS, "fallback"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(data=st.data(), seed=st.integers(0, 2**32), trouble=st.sampled_from([0.002, 0.02, 0.2]))
def test_no_action_breaks_a_limit(kind, data, seed, trouble):
    config, rng = data.draw(configs("auto" if kind == "fallback" else kind)), random.Random(seed)
    controller = Controller(config, None if kind == "fallback" else build_learner)
    y, time, reported = [0.0] * len(config.outputs), 0.0, []
    applied, last_move = [s.nominal for s in config.inputs], [-99] * len(config.inputs)

    def spoil(value):
        return rng.choice(FAULTS) if rng.random() < trouble else value

    for step in range(400):
        if rng.random() < trouble:
            mode = rng.choice(MODES)
            values = [rng.choice([s.low, s.high]) for s in config.inputs]
            controller.set_mode(mode, values if mode == "manual" else [])
        time += rng.choice([-5, 0, 40, 1e9]) if rng.random() < trouble else 1
        cost = spoil(sum(v * v for v in y))
        context = [spoil(1.0) for _ in config.context]
        cost = math.nan if math.isinf(cost) else cost
        reading = Reading([spoil(v) for v in y], cost, reported, (), context, time=time)
        reading.check(config)
        decision = controller.step(reading)

        for i, (u, signal) in enumerate(zip(decision.u, config.inputs, strict=True)):
            move, rounding = abs(u - applied[i]), 1e-12 * signal.span
            assert signal.low <= u <= signal.high
            assert move <= (signal.max_rate or math.inf) + rounding
            if move and decision.source != "safe":
                assert move >= signal.deadband - rounding
                assert step - last_move[i] >= signal.hold_steps
            last_move[i] = step if move else last_move[i]
        assert all(map(math.isfinite, decision.proposal or []))

        applied, reported = decision.u, []
        if rng.random() < 0.1:  # the actuators slip, and say so
            applied = reported = [rng.uniform(s.low, s.high) for s in config.inputs]
        drive = sum((u - s.nominal) / s.span for u, s in zip(applied, config.inputs, strict=True))
        y = [0.8 * v + drive + rng.gauss(0, 0.1) for v in y]
