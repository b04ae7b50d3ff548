"""The arithmetic of each part, checked against the equation that it claims to solve."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import minimize
from scipy.stats import truncnorm

from pronc_control.auto import doublets
from pronc_control.auto.algebra import minimise_in_box
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.filters import FilterBank, chain
from pronc_control.auto.history import History
from pronc_control.auto.moments import Moments
from pronc_control.auto.planner import DOUBLINGS, Planner
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.quadratic import Quadratic
from pronc_control.auto.regression import Posterior
from pronc_control.learner import Sample


def impulse_responses(bank, steps):
    """Return each regressor's response to a unit impulse of its own signal."""
    rows = [bank.feed.sum(axis=1)]
    for _ in range(steps - 1):
        rows.append(bank.decay @ rows[-1])
    return np.array(rows)


def sample(y, u, skipped=0):
    return Sample(np.array([y]), np.zeros(1), np.zeros(0), np.array([u]), np.nan, skipped=skipped)


def fitted_plant(lag, delay, steps=1600):
    """Return a model fitted to a delayed first-order plant of unit gain, and its history."""
    bank, rng, pole = FilterBank(1, 1), np.random.default_rng(0), np.exp(-1 / lag)
    history, plant = History(bank), PlantModel(bank)
    inputs, y, rows = np.repeat(rng.normal(size=steps // 10), 10), 0.0, []
    for t, u in enumerate(inputs):
        y = pole * y + (1 - pole) * (inputs[t - delay] if t >= delay else 0.0)
        rows.append(history.advance(sample(y + 0.01 * rng.normal(), u), plant.coefficients))
    plant.absorb(np.array([row for row in rows if row is not None]))
    for _ in range(20):
        plant.fit(0)
    return plant, history


@pytest.mark.parametrize("stages", [5, 11, 20])
def test_a_chain_of_filters_is_orthonormal(stages):
    decay, feed = chain(stages)
    covariance = solve_discrete_lyapunov(decay, np.outer(feed, feed))
    np.testing.assert_allclose(covariance, np.eye(stages), atol=1e-9)


def test_the_transfer_functions_are_the_transforms_of_the_impulse_responses():
    bank, z = FilterBank(2, 1), np.exp([0.3j, 2j])
    transforms = z[:, None] ** -np.arange(2000) @ impulse_responses(bank, 2000)
    np.testing.assert_allclose(bank.transfer(z), transforms, atol=1e-9)


def test_a_tail_is_the_projection_of_a_decay_onto_its_chain():
    bank = FilterBank(1, 1)
    projection = 0.8 ** np.arange(2000) @ impulse_responses(bank, 2000)
    np.testing.assert_allclose(
        bank.tails(0.8)[:, bank.stage_one].sum(axis=1), projection, atol=1e-9
    )


@pytest.mark.parametrize(("lag", "delay"), [(2, 0), (20, 6), (15, 30), (200, 2)])
def test_one_model_structure_fits_short_and_long_lags_and_dead_times(lag, delay):
    plant, _ = fitted_plant(lag, delay)
    truth = 1 - np.exp(-np.maximum(np.arange(100) - delay, 0) / lag)
    response = plant.bank.step_response(plant.coefficients, 100)[:, 0, 0]
    assert np.abs(response - truth).max() < 0.1 * truth[-1]


@pytest.mark.parametrize("mean", [-1.0, 0.0, 2.0])
def test_a_known_sign_gives_the_mean_of_the_truncated_posterior(mean):
    spread, direction = np.array([[2.0, 0.5], [0.5, 1.0]]), np.array([1.0, -2.0])
    signed = Posterior(np.array([mean, 0.0]), spread, 1.0).given_positive(direction, noise=0.25)
    deviation = np.sqrt(0.25 * direction @ spread @ direction)
    expected = truncnorm(-mean / deviation, np.inf, mean, deviation).mean()
    assert direction @ signed.mean == pytest.approx(expected)


def test_restating_the_past_is_the_same_as_having_measured_it_so():
    rows, factors = np.random.default_rng(0).normal(size=(16, 3)), np.array([1.0, 0.5, 2.0])
    restated, measured = Moments(3), Moments(3)
    for moments, block in ((restated, rows), (measured, rows * factors)):
        moments.add(block.T @ block, len(block), pace=1.0)
        moments.add(np.zeros((3, 3)), 5000, pace=1.0)
    restated.rescale(factors)
    np.testing.assert_allclose(restated.total, measured.total)


def test_a_missing_reading_is_the_same_as_a_step_that_was_skipped():
    plant, missing = fitted_plant(10, 0, steps=200)
    skipping = History(plant.bank)
    skipping.restore(missing.state())
    held = missing.u[0]
    assert missing.advance(sample(np.nan, held), plant.coefficients) is None
    assert missing.advance(sample(0.5, 1.0), plant.coefficients) is None
    assert skipping.advance(sample(0.5, 1.0, skipped=1), plant.coefficients) is None
    np.testing.assert_array_equal(missing.filtered, skipping.filtered)


def test_no_other_first_move_beats_the_plan_on_its_own_model():
    plant, start = fitted_plant(10, 3)
    bank, wear = plant.bank, 0.5
    cost = Quadratic(outputs=1, signals=2)
    cost.curvature, cost.slope = np.diag([2.0, 0.2]), np.array([0.3, 0.1])
    planner = Planner(bank, hold_steps=1)
    planner.begin(plant, cost, np.zeros((bank.size, bank.size)), np.array([wear]))
    for _ in range(DOUBLINGS + 3):
        planner.double()
    planner.finish(plant)

    def discounted_cost(stray):
        history, total = History(bank), 0.0
        history.restore(start.state())
        for t in range(1500):
            move = planner.policy.consult(history)[0] + (stray if t == 0 else 0.0)
            priced = history.priced + np.append(0.0, move)
            stage = cost.slope @ priced + priced @ cost.curvature @ priced / 2 + wear * move[0] ** 2
            total += planner.discount**t * stage
            change = plant.coefficients @ (history.filtered + bank.from_inputs @ move)
            history.advance(sample(history.y[0] + change[0], priced[1]), plant.coefficients)
        return total

    best = discounted_cost(0.0)
    for stray in (-0.5, 0.5):
        assert discounted_cost(stray) - best == pytest.approx(planner.stiffness[0] / 4, rel=1e-3)


def test_the_move_within_bounds_is_the_constrained_minimum():
    curvature, best, bounds = np.array([[2.0, 1.0], [1.0, 3.0]]), [3.0, 0.2], [(-1.0, 1.0)] * 2
    exact = minimize(lambda v: (v - best) @ curvature @ (v - best), [0, 0], bounds=bounds).x
    np.testing.assert_allclose(minimise_in_box(curvature, best, bounds), exact, atol=1e-4)


def test_doublets_leave_an_integrator_where_it_was():
    shapes = doublets.draw(np.random.default_rng(0), inputs=3)
    assert np.all(np.abs(shapes) == 1)
    assert not shapes.sum(axis=1).any()


SHAPES = {
    "quadratic": lambda e, u, price: (e - 0.3) ** 2 + 0.2 * u**2 + 0.3 * e * u,
    "absolute": lambda e, u, price: np.abs(e) + 0.5 * u,
    "band": lambda e, u, price: np.maximum(np.abs(e) - 0.7, 0) ** 2 + np.abs(u),
    "tariff": lambda e, u, price: e**2 + price * u,
}


@pytest.mark.parametrize("late", [False, True], ids=["old y", "new y"])
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_cost_model_finds_a_shape_whichever_outputs_it_was_charged_on(shape, late):
    model, signals = CostModel(1, np.zeros(1), 1), np.random.default_rng(0).normal(size=(600, 3))
    for before, after in pairwise(signals):
        cost = shape((after if late else before)[0], after[1], before[2]) - 1000
        model.add(before, after[:1] - before[:1], after, cost)
    for rival in (False, True) * 6:
        model.gather(rival=rival)
        model.solve()
    fresh = np.random.default_rng(1).normal(size=(3, 200))
    assert np.std(model.shape(fresh) - shape(*fresh)) < 0.02 * np.std(shape(*fresh))
