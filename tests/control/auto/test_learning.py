"""What the default controller does in closed loop, through the guards that a session has."""

import math

import numpy as np
import pytest

from pronc_control.steps import PlainReading
from pronc_control.warm_start import warm_start
from tests.control.auto.bench import (
    TARGET,
    Tank,
    learning,
    loop_alone,
    run,
    squared_error,
)

STEPS, LATE = 1200, slice(600, None)


@pytest.fixture(scope="module")
def plain():
    """The late cost of the learner when nothing is wrong."""
    return run(learning(), Tank(), STEPS)[2, LATE].mean()


def test_it_beats_its_baseline(plain):
    assert plain < 0.7 * run(loop_alone(), Tank(), STEPS)[2, LATE].mean()


def test_authority_starts_at_zero_and_is_earned():
    controller, tank, phases = learning(), Tank(), []
    for _ in range(80):
        phases.append(controller.report().phase)
        run(controller, tank, 10)
    assert list(dict.fromkeys(phases)) == ["probing", "ramping", "active"]


MISREPORTS = {
    "scaled": lambda t, y, u: 1e-12 * squared_error(t, y, u),
    "below zero": lambda t, y, u: squared_error(t, y, u) - 50,
    "noisy": lambda t, y, u: squared_error(t, y, u) * (1 + 0.15 * math.sin(t * t)),
    "sometimes wild": lambda t, y, u: (-1e9, 1e12)[t % 2] if t % 151 == 70 else (y - TARGET) ** 2,
    "often missing": lambda t, y, u: math.nan if t % 3 == 0 else squared_error(t, y, u),
}


@pytest.mark.parametrize("cost", MISREPORTS.values(), ids=MISREPORTS)
def test_how_the_cost_is_reported_hardly_matters(cost, plain):
    assert run(learning(), Tank(), STEPS, cost)[2, LATE].mean() < 1.15 * plain


def test_learning_survives_missing_readings(plain):
    rng = np.random.default_rng(1)

    def patchy(tank):
        return PlainReading([tank.y if rng.random() > 0.05 else math.nan], tank.cost)

    assert run(learning(), Tank(), STEPS, reading=patchy)[2, LATE].mean() < 1.3 * plain


def test_it_needs_neither_a_setpoint_nor_a_baseline(plain):
    assert run(learning(kp=None, sensor={}), Tank(), STEPS)[2, LATE].mean() < 2 * plain


@pytest.mark.parametrize("cost", [0.0, 7.0, math.nan])
def test_a_cost_that_says_nothing_leaves_the_baseline_alone(cost):
    _, u, _ = run(learning(), Tank(), STEPS, lambda t, y, u: cost)
    np.testing.assert_allclose(u[-200:], run(loop_alone(), Tank(), STEPS)[1, -200:], atol=0.01)


def test_an_output_that_never_moves_earns_no_authority():
    controller = learning(kp=None)
    run(controller, Tank(), 600, lambda t, y, u: u, lambda tank: PlainReading([3.0], tank.cost))
    assert controller.report().authority == 0
    assert controller.recovery.learner.step_response() is None


def test_a_plant_without_noise_settles_and_stays():
    y, _, _ = run(learning(kp=None), Tank(noise=0, wander=0), 3000)
    assert np.abs(y[1000:] - TARGET).max() < 0.05


@pytest.mark.parametrize("cost", [lambda t, y, u: u, lambda t, y, u: 1.0], ids=["energy", "flat"])
def test_an_output_is_brought_within_its_limits_and_kept_there_whatever_the_cost(cost):
    y, _, _ = run(learning(kp=None, sensor={"low": 50, "high": 70}), Tank(), 1500, cost)
    assert np.all((y[700:] > 50) & (y[700:] < 70))


def test_a_setpoint_out_of_reach_keeps_the_input_at_its_limit():
    controller = learning(kp=None, sensor={"setpoint": 95})
    assert run(controller, Tank(), STEPS, lambda t, y, u: (y - 95) ** 2)[1, LATE].mean() > 97


@pytest.mark.parametrize("heater", [{"max_rate": 0.5}, {"deadband": 2, "hold_steps": 5}], ids=str)
def test_a_limited_actuator_still_beats_the_baseline(heater):
    def cost(build):
        tanks = [Tank(rng=np.random.default_rng(seed)) for seed in range(3)]
        return np.mean([run(build(heater=heater), tank, 2000)[2, 1000:] for tank in tanks])

    assert cost(learning) < 0.7 * cost(loop_alone)


def test_a_higher_price_on_wear_buys_less_travel():
    runs = [run(learning(controller={"wear": wear}), Tank(), STEPS) for wear in (0.01, 0.5)]
    restless, calm = (np.abs(np.diff(u[LATE])).sum() for _, u, _ in runs)
    assert calm < 0.7 * restless


def test_with_probing_at_zero_the_first_actions_are_the_baselines():
    _, u, _ = run(learning(controller={"probing": 0}), Tank(), 60)
    np.testing.assert_allclose(u, run(loop_alone(), Tank(), 60)[1])


@pytest.mark.parametrize("factor", [0.5, 2])
def test_500_steps_after_a_change_of_gain_it_does_as_well_as_if_it_had_begun_with_it(factor):
    costs = []
    for first in (1, factor):
        controller, tank = learning(heater={"high": 150}), Tank(gain=0.6 * first)
        run(controller, tank, 1000)
        tank.gain = 0.6 * factor
        costs.append(run(controller, tank, 1000)[2, 500:].mean())
    assert costs[0] < 1.3 * costs[1]


def test_a_changed_cost_is_followed_within_700_steps():
    controller, tank = learning(), Tank()
    run(controller, tank, 1000)
    y, _, _ = run(controller, tank, 900, lambda t, y, u: abs(y - TARGET - 1))
    assert y[700:].mean() == pytest.approx(TARGET + 1, abs=0.1)


def test_a_measured_load_is_fed_forward():
    def cost(settings, context):
        def reading(tank):
            return PlainReading([tank.y], tank.cost, context=[tank.load] * context)

        return run(learning(**settings), Tank(wander=1), STEPS, reading=reading)[2, LATE].mean()

    assert cost({"context": [{"name": "load"}]}, 1) < 0.5 * cost({}, 0)


def test_a_measured_tariff_is_answered_as_soon_as_it_changes():
    def tariff(t):
        return 0.2 + 1.0 * (t // 100 % 2)

    def reading(tank):
        return PlainReading([tank.y], tank.cost, context=[tariff(tank.t)])

    controller = learning(context=[{"name": "tariff"}])
    y, _, _ = run(controller, Tank(), 2000, lambda t, y, u: (y - 45) ** 2 + tariff(t) * u, reading)
    cheap, dear = y[1000:].reshape(-1, 2, 100)[:, :, 20:].mean(axis=(0, 2))
    assert cheap - dear == pytest.approx(1.0 / 0.6 / 2, rel=0.4)


def bump_test(sign):
    tank, log = Tank(rng=np.random.default_rng(5)), []
    for u in np.repeat(np.random.default_rng(6).uniform(-10, 10, 25), 20):
        tank.apply(40 + u)
        log.append(PlainReading([tank.y], applied=[40 + sign * u]))
    return log


def test_a_log_shortens_the_wait_for_a_plan():
    def wait(controller):
        tank = Tank()
        while controller.recovery.learner.plan() is None:
            run(controller, tank, 1)
        return tank.t

    warm = learning()
    warm_start(warm.recovery, warm.config, bump_test(+1))
    assert wait(warm) < 0.7 * wait(learning())


def test_a_log_that_contradicts_the_baseline_is_ignored():
    misled = learning()
    warm_start(misled.recovery, misled.config, bump_test(-1))
    np.testing.assert_array_equal(run(misled, Tank(), 300), run(learning(), Tank(), 300))


def test_with_no_baseline_a_log_with_the_wrong_sign_does_no_lasting_harm():
    misled, fresh = learning(kp=None), learning(kp=None)
    warm_start(misled.recovery, misled.config, bump_test(-1))
    late = [run(each, Tank(), 3000)[2, 2400:].mean() for each in (misled, fresh)]
    assert late[0] < 1.3 * late[1]


def test_probes_start_small_after_a_long_time_in_manual():
    controller, tank = learning(), Tank(y=45)
    controller.set_mode("manual", [41.7])
    run(controller, tank, 1000)
    controller.set_mode("learning")
    assert np.abs(np.diff(run(controller, tank, 20)[1])).max() < 3
