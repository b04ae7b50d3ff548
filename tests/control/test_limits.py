"""No config, mode, fault or source ever produces an action that breaks a limit."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.settings import InvalidInputError
from pronc_control.steps import PlainReading
from tests.heater import KINDS

MODES = ["learning"] * 4 + ["frozen", "shadow", "manual", "off"]
FAULTS = [math.nan, math.inf, -math.inf, 1e300, -1e99, 1e12, 0.0]
STAGE = {"on": -0.2, "off": 0.2}


@st.composite
def actuators(draw, name):
    span = 10.0 ** draw(st.integers(-3, 5))
    low = span * draw(st.floats(-3, 3))

    def inside():
        return min(low + span * draw(st.floats(0, 1)), low + span)

    rate = draw(st.none() | st.floats(0.01, 1).map(span.__mul__))
    times = {key: draw(st.sampled_from([0, 0, 4])) for key in ("min_on_steps", "min_off_steps")}
    if draw(st.integers(0, 2)) == 0:
        levels = [low, low + 0.4 * span, low + span]
        return times | {
            "name": name,
            "low": low,
            "high": low + span,
            "levels": levels,
            "safe": draw(st.sampled_from([*levels, "hold"])),
            "nominal": inside(),
            "max_rate": draw(st.sampled_from([None, 0.7 * span])),
            "hold_steps": draw(st.integers(0, 3)),
        }
    return times | {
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
        {"kind": "thermostat", "loops": [{"input": "u0", "output": "y0", "stages": [STAGE]}]},
        {"kind": "external"},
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


def is_on(signal, u):
    return abs(u - signal.off) > min(0.01 * signal.span, (signal.max_rate or math.inf) / 4)


def slip(rng, signal):
    return rng.choice(signal.levels) if signal.levels else rng.uniform(signal.low, signal.high)


@pytest.mark.parametrize("kind", [*KINDS, "fallback"])
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(data=st.data(), seed=st.integers(0, 2**32), trouble=st.sampled_from([0.002, 0.02, 0.2]))
def test_no_action_breaks_a_limit(kind, data, seed, trouble):
    config, rng = data.draw(configs("auto" if kind == "fallback" else kind)), random.Random(seed)
    controller = Controller(config, None if kind == "fallback" else build_learner)
    y, time, reported = [0.0] * len(config.outputs), 0.0, []
    applied = controller.commanded
    last_move, last_switch = [-99] * len(applied), [-99] * len(applied)

    def spoil(value):
        return rng.choice(FAULTS) if rng.random() < trouble else value

    for step in range(300):
        if rng.random() < trouble:
            mode = rng.choice(MODES)
            values = [rng.choice(s.ends) for s in config.inputs]
            controller.set_mode(mode, values if mode == "manual" else [])
        time += rng.choice([-5, 0, 40, 1e9]) if rng.random() < trouble else 1
        cost = spoil(sum(v * v for v in y))
        context = [spoil(1.0) for _ in config.context]
        cost = math.nan if math.isinf(cost) else cost
        reading = PlainReading([spoil(v) for v in y], cost, reported, (), context, time=time)
        if config.baseline.kind == "external" and rng.random() > trouble:
            reading = reading._replace(baseline=[rng.gauss(s.low, s.span) for s in config.inputs])
        controller.check(reading)
        decision = controller.step(reading)

        for i, (u, signal) in enumerate(zip(decision.u, config.inputs, strict=True)):
            move, rounding = abs(u - applied[i]), 1e-12 * signal.span
            assert signal.low <= u <= signal.high
            assert move <= (signal.max_rate or math.inf) + rounding
            assert not signal.levels or u in signal.levels
            was_on = is_on(signal, applied[i])
            switched = is_on(signal, u) != was_on
            if move and decision.source != "safe" and "safe:" not in decision.reason:
                least = signal.min_on_steps if was_on else signal.min_off_steps
                assert not switched or step - last_switch[i] >= least
                assert move >= signal.deadband - rounding
                assert step - last_move[i] >= signal.hold_steps
            last_move[i] = step if move else last_move[i]
            last_switch[i] = step if switched else last_switch[i]
        assert all(map(math.isfinite, decision.proposal or []))

        applied, reported = decision.u, []
        if rng.random() < 0.1:  # the actuators slip, and say so
            reported = [
                u if s.min_on_steps or s.min_off_steps else slip(rng, s)
                for u, s in zip(applied, config.inputs, strict=True)
            ]
            applied = reported
        drive = sum((u - s.nominal) / s.span for u, s in zip(applied, config.inputs, strict=True))
        y = [0.8 * v + drive + rng.gauss(0, 0.1) for v in y]


EXTREMES = [5e-324, 1e-300, 1e-15, 1e-6, 0.01, 1.0, 1e6, 1e15, 1e16, 1e300]


def extreme_table(rng, kind):
    def size():
        return rng.choice(EXTREMES[2:8] if rng.random() < 0.9 else EXTREMES)

    def number():
        return rng.choice([-1, 0, 1]) * size()

    low, high = sorted([number(), number()])
    loop = {"input": "u", "output": "y", "kp": number(), "ti_steps": size()}
    baselines = [{"kind": "pi", "loops": [loop]}, {"kind": "state_feedback", "gain": [[number()]]}]
    limits = dict(zip(["low", "setpoint", "high"], sorted(number() for _ in "abc"), strict=True))
    return {
        "period": rng.choice([None, size()]),
        "controller": {"kind": kind},
        "inputs": [{"name": "u", "low": low, "high": high, "safe": low, "max_rate": size()}],
        "outputs": [{"name": "y"} | rng.choice([limits, {"setpoint": number()}])],
        "baseline": rng.choice(baselines),
    }


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_any_config_that_is_accepted_gives_finite_actions(kind, stored):
    rng, accepted = random.Random(kind), 0
    while accepted < 40:
        try:
            config = Config.parse(extreme_table(rng, kind), stored=stored)
        except InvalidInputError:
            continue
        accepted += 1
        controller, [signal] = Controller(config, build_learner), config.inputs
        controller.set_mode(rng.choice(["learning", "shadow"]))
        for step in range(25):
            y = config.setpoint[0] + rng.gauss(0, 1)
            [u] = controller.step(PlainReading([y], 1.0, controller.commanded, time=step)).u
            assert signal.low <= u <= signal.high
            assert math.isfinite(controller.baseline.action()[0])
