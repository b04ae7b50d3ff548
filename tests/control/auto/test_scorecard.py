"""A sample of the scorecard's targets, and checks on the scorecard itself."""

import numpy as np
import pytest

from benchmarks import plants
from benchmarks.scorecard import family, loops
from benchmarks.scorecard.trial import run_learner, run_loop
from benchmarks.scorecard.trouble import changed
from benchmarks.scorecard.tuning import generated_case, reference, run_pi
from pronc_simulators.datacenter import DataCenter
from pronc_simulators.local import run
from pronc_simulators.plant import replay


def mean_move(trace, plant):
    """Return the share of its range by which an input moves in a step of the second half."""
    return trace.travel(plant) / trace.u[len(trace.u) // 2 :].size


@pytest.mark.parametrize("key", [*plants.NAMES, "0", "8", "26", "40"])
def test_from_a_detuned_loop_it_ends_up_beating_the_tuned_one(key):
    plant, tuned, detuned = loops.load(key)
    learned, best = run_learner(plant, detuned, seed=0), run_loop(plant, tuned, seed=0)
    assert learned.whole < 1.4 * best.whole
    assert learned.second_half < best.second_half
    assert mean_move(learned, plant) < 0.025
    assert learned.crossings(plant) == 0


@pytest.mark.parametrize(("key", "seed", "most"), [("11", 0, 1.1), ("17", 2, 1.4), ("31", 1, 1.0)])
def test_on_a_slow_an_inverse_or_a_resonant_plant_a_tuned_loop_loses_little(key, seed, most):
    plant, tuned, _ = loops.load(key)
    learned, alone = run_learner(plant, tuned, seed), run_loop(plant, tuned, seed)
    assert learned.whole < most * alone.whole
    assert mean_move(learned, plant) < 0.025
    assert learned.crossings(plant) == 0


@pytest.mark.parametrize(("key", "start", "seed"), [("6", "tuned", 2), ("31", "detuned", 2)])
def test_its_first_probes_keep_a_resonant_plant_within_its_alarm_limits(key, start, seed):
    case = loops.load(key)
    assert run_learner(case.plant, getattr(case, start), seed).crossings(case.plant) == 0


@pytest.mark.parametrize("seed", [1, 5])
def test_with_no_baseline_a_data_center_is_never_left_to_drift_away(seed):
    assert np.abs(run(DataCenter(6000, seed, context=True)).y[500:] - 22).max() < 4


def test_the_data_center_finds_its_free_band_and_costs_little_more_than_its_best_thermostat():
    plant = DataCenter(steps=12_000)
    thermostat = replay(plant, plant.comparators()["best_fixed"].policy)
    assert run(plant).cost[6000:].sum() < 1.25 * thermostat[6000:].sum()


@pytest.mark.parametrize(("at", "seed"), [(2000, 0), (2130, 1)])
def test_a_motor_whose_gain_doubles_in_one_step_stays_within_its_limits(at, seed):
    plant, tuned, _ = loops.load("gem_dc_motor")
    plant = changed(plant, at, gain=2.0)
    learned = run_learner(plant, tuned, seed)
    assert learned.whole < 1.1 * run_loop(plant, tuned, seed).whole
    assert learned.crossings(plant) == 0


def test_a_data_center_that_is_too_hot_comes_back_with_no_baseline():
    y = run(DataCenter(steps=1000, start=40)).y
    assert np.abs(y[500:] - 22).max() < 4


def test_the_cached_reference_is_what_the_optimiser_finds():
    plant, tuned, _ = generated_case(0)
    found = reference(family.GeneratedPlant(0))
    assert found["tuned"]["kp"] == pytest.approx(tuned["kp"], rel=1e-4)
    assert found["high"] == pytest.approx(plant.y_high, rel=1e-4)


def test_the_optimiser_tunes_the_same_loop_that_a_session_runs():
    plant, tuned, _ = generated_case(2)
    kp, ti = np.array(tuned["kp"]), np.array(tuned["ti"])
    y, u = run_pi(plant, kp, ti, tuned["pairing"], seed=0)
    assert plant.costs(slice(None), y, u).mean() == pytest.approx(run_loop(plant, tuned, 0).whole)


@pytest.mark.parametrize("seed", family.SEEDS)
def test_every_generated_plant_can_be_driven_past_an_alarm_limit(seed):
    plant = generated_case(seed).plant
    y = plant.reset(0)
    for _ in range(1000):
        if np.any((y < plant.y_low) | (y > plant.y_high)):
            return
        y = plant.step(np.where(np.arange(len(plant.inputs)) == 0, plant.u_high, plant.u_nominal))
    pytest.fail("the first input's limit did not trip an alarm")
