from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from benchmarks.gain_ranges import FAMILIES, counts, house
from pronc_control.identification import Record, identify
from pronc_control.identification.habits import kicks
from pronc_control.identification.response import describe


def steps(rows, hold, seed=0):
    return np.repeat(np.random.default_rng(seed).uniform(20, 80, rows // hold + 1), hold)[:rows]


def lagged(u, gain, lag, dead_time=0):
    pole = np.exp(-1 / lag)
    return lfilter([0] * (dead_time + 1) + [gain * (1 - pole)], [1, -pole], u - u[0])


def record(y, *inputs, noise=0.05, context=()):
    y = y + noise * np.random.default_rng(1).standard_normal(len(y))
    seen = np.reshape(context, (len(context), len(y))).T
    return Record(
        y[:, None], np.column_stack(inputs), seen, 2.0, ("y",), tuple("ab"[: len(inputs)])
    )


def under_pi(setpoints, limit=np.inf):
    load = lfilter([0.3], [1, -0.98], np.random.default_rng(2).standard_normal(len(setpoints)))
    y, u, integral = np.zeros(len(setpoints) + 1), np.zeros(len(setpoints)), 0.0
    for t, setpoint in enumerate(setpoints):
        integral += 0.1 * (setpoint - y[t])
        integral = np.clip(integral, -limit, limit)
        u[t] = np.clip(setpoint - y[t] + integral, -limit, limit)
        y[t + 1] = 0.9 * y[t] + 0.1 * (2 * u[t] + load[t])
    return record(y[:-1], u, noise=0)


def causes(result):
    return [finding.cause for finding in result.findings]


U, V = steps(900, 60), steps(900, 47, seed=5)
Y = lagged(U, 2.0, 15, dead_time=5)


def test_a_first_order_response_is_described_exactly():
    shape = describe(-3 * (1 - np.exp(-np.maximum(np.arange(400) - 7, 0) / 20)))
    assert_allclose(shape[:3], (-3, 20, 7), rtol=0.01)


def test_gain_lag_and_dead_time_come_out_in_engineering_units():
    first, second = identify(record(Y + lagged(V, -0.5, 8), U, V)).pairs
    assert_allclose((first.gain, first.lag, first.dead_time), (2, 30, 10), rtol=0.1)
    assert_allclose((second.gain, second.lag), (-0.5, 16), rtol=0.15)
    assert (first.doubt, second.doubt) == ("", "")
    assert first.gain_range[0] < 2 < first.gain_range[1]


def test_the_units_of_a_signal_change_nothing_but_its_gain():
    plain = record(Y, U)
    scaled = replace(plain, y=1e5 + 1e3 * plain.y, u=1e-4 * plain.u)
    assert identify(scaled).pairs[0].gain == pytest.approx(1e7 * identify(plain).pairs[0].gain)


@pytest.mark.parametrize("lag", [15, 300])
def test_neither_the_model_nor_its_free_run_sees_a_held_out_reading(lag):
    u = steps(60 * lag, 4 * lag)
    honest = record(lagged(u, 2.0, lag), u)
    split = 42 * lag
    honest.y[split - 3 : split] = np.nan
    tampered = replace(honest, y=np.vstack([honest.y[:split], -honest.y[split:]]))
    before, after = identify(honest), identify(tampered)
    assert before.pairs[0].gain == after.pairs[0].gain
    assert_allclose(before.predicted, after.predicted)
    assert after.fit["y"] < 50 < before.fit["y"]


def test_a_slow_plant_logged_fast_is_modelled_at_a_longer_period():
    u = steps(30_000, 2500)
    result = identify(record(lagged(u, 2.0, 600, dead_time=150), u, noise=0.5))
    assert result.period > 10 * result.record.period
    pair = result.pairs[0]
    assert_allclose((pair.gain, pair.lag, pair.dead_time), (2, 1200, 300), rtol=0.15)


def test_gaps_and_a_spike_do_not_spoil_the_model():
    damaged = record(Y, U)
    damaged.y[[100, 101, 700]] = np.nan
    damaged.y[290:350] = damaged.u[290:350] = damaged.u[750:790] = np.nan
    damaged.y[200] = 9999
    result = identify(damaged)
    assert result.pairs[0].gain == pytest.approx(2, rel=0.05)
    assert result.spikes == 1
    assert result.fit["y"] > 90


def test_a_measured_disturbance_explains_what_the_inputs_cannot():
    y = Y + lagged(V, 3.0, 4)
    assert "poor fit" in causes(identify(record(y, U)))
    assert identify(record(y, U, context=[V])).fit["y"] > 90


def test_an_input_that_does_nothing_gets_no_gain():
    assert identify(record(Y, U, V)).pairs[1].doubt == "no clear effect"


def test_an_input_that_never_moved_is_named_and_the_other_still_judged():
    result = identify(record(Y, U, np.full(900, 40.0)))
    assert [pair.doubt for pair in result.pairs] == ["", "input never moved"]


def test_setpoint_steps_make_a_closed_loop_log_usable():
    pair = identify(under_pi(steps(1500, 70))).pairs[0]
    assert (pair.doubt, pair.gain) == ("", pytest.approx(2, rel=0.2))


def test_a_loop_that_meets_its_limits_is_still_closed():
    assert causes(identify(under_pi(np.zeros(1500), limit=1.2))) == ["closed loop"]


@pytest.mark.parametrize("at", [20, 400, 700])
def test_a_single_step_gives_the_gain_wherever_it_comes_and_is_marked_as_untested(at):
    u = np.repeat([20.0, 30.0], [at, 900 - at])
    result = identify(record(lagged(u, 2.0, 30, dead_time=8), u, noise=0.5))
    [pair] = result.pairs
    assert (pair.doubt, result.fit) == ("untested", {"y": None})
    assert_allclose((pair.gain, pair.lag, pair.dead_time), (2, 60, 16), rtol=0.12)
    assert pair.gain_range[0] < 2 < pair.gain_range[1]


def test_a_single_step_gives_no_gain_if_the_output_ramps_or_does_not_answer():
    assert identify(record(np.cumsum(ONE_STEP - 20), ONE_STEP)).pairs[0].doubt == "not settled"
    assert not identify(record(np.zeros(900), ONE_STEP)).pairs[0].supported


@pytest.mark.parametrize(("hold", "doubt"), [(40, ""), (3, ""), (1, "open loop only")])
@pytest.mark.parametrize("pole", [0, 0.6])
def test_an_output_that_answers_within_the_same_row_is_fitted(hold, doubt, pole):
    u = steps(600, hold)
    result = identify(record(lfilter([2 * (1 - pole)], [1, -pole], u - u[0]), u))
    assert (result.pairs[0].gain, result.pairs[0].doubt) == (pytest.approx(2, rel=0.02), doubt)
    assert result.fit["y"] > 95


def test_a_thermostat_is_not_taken_for_an_answer_within_the_row():
    y, u = np.zeros(1501), np.zeros(1500)
    for t, noise in enumerate(np.random.default_rng(0).normal(0, 0.02, 1500)):
        u[t] = 1.0 if y[t] < 4.5 else 0.0 if y[t] > 5.5 else u[t - 1]
        y[t + 1] = 0.95 * y[t] + 0.5 * u[t] + noise
    assert not kicks(u, y[:-1])


@pytest.mark.parametrize("seed", range(5))
def test_the_range_holds_the_gain_of_a_fast_loop_that_was_logged_slowly(seed):
    block, probe, integral, rows = 0.0, 0.0, 0.0, []
    targets = np.repeat([0, 200, 170, 0, 190, 0], [400, 4600, 8000, 2000, 8000, 7000])
    jitters = np.random.default_rng(seed).normal(0, 0.25, len(targets))
    for target, jitter in zip(targets.tolist(), jitters.tolist(), strict=True):
        wish = 0.08 * (target - probe) + integral + jitter
        power = min(max(wish, 0.0), 1.0)
        integral += 0.0002 * (target - probe) * (wish == power)
        rows.append((probe, power))
        block += (470 * power - block) / 2000
        probe += (block - probe) / 60
    [pair] = identify(record(*np.array(rows[::10]).T, noise=0.2)).pairs
    if pair.horizon:  # so noisy a log may not rule out a slow mode
        assert pair.gain == pytest.approx(-470 * np.expm1(-pair.horizon / 400), rel=0.25)
    else:
        assert 200 < pair.gain_range[0] < 470 < pair.gain_range[1] < 700


@pytest.mark.parametrize("u", [U, np.repeat([20.0, 60.0], [100, 800])], ids=["steps", "one step"])
def test_a_slow_mode_that_the_steps_barely_show_gives_an_effect_in_place_of_a_gain(u):
    result = identify(record(lagged(u, 1.0, 10) + lagged(u, 3.0, 3000), u))
    [pair] = result.pairs
    truth = -np.expm1(-pair.horizon / np.array([20, 6000])) @ [1, 3]
    assert (pair.gain, pair.gain_range) == (pytest.approx(truth, rel=0.1), (-np.inf, np.inf))
    assert causes(result)[-1] == "steps too short"


@pytest.mark.parametrize("family", ["one mode, held for 3 to 8 lags", "one mode, a single step"])
def test_a_plant_that_was_let_settle_keeps_its_gain(family):
    assert counts(FAMILIES[family], range(40)).gains_held >= 30


def test_no_house_under_its_thermostat_passes_for_settled():
    found = counts(house, range(10))
    assert (found.gains, found.effects_close) == (0, found.effects)
    assert found.effects >= 7


def test_a_plant_that_rings_keeps_a_narrow_range():
    [pair] = identify(record(lfilter([0, 0.04], [1, -1.92, 0.96], U - U[0]), U)).pairs
    assert_allclose(pair.gain_range, 1, rtol=0.05)


ONE_STEP = np.repeat([20.0, 60.0], [100, 800])
DRIFT = np.cumsum(np.random.default_rng(3).standard_normal(900))
HOPELESS = {
    "too few rows": record(Y[:50], U[:50]),
    "input never moved": record(Y, np.full(900, 40.0)),
    "output never moved": record(np.full(900, 7.0), U, noise=0),
    "inputs moved together": record(Y, U, 100 - U),
    "closed loop": under_pi(np.zeros(1500)),
    "poor fit": record(DRIFT, U),
    "untested": record(lagged(ONE_STEP, 2.0, 15), ONE_STEP),
    "not settled": record(0.01 * np.cumsum(U - 50), U, noise=0.01),
}


@pytest.mark.parametrize("cause", HOPELESS)
def test_data_that_cannot_support_a_model_gives_no_confident_gain_and_says_why(cause):
    result = identify(HOPELESS[cause])
    assert causes(result) == [cause]
    assert all(pair.doubt for pair in result.pairs)


def test_an_output_held_level_by_a_fast_controller_is_called_closed_loop():
    assert causes(identify(record(np.full(900, 1.0), 50 + DRIFT))) == ["closed loop"]
