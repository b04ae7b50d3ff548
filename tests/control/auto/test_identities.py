"""The arithmetic of each part, checked against the equation that it claims to solve."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import minimize

from pronc_control.auto.cost.model import CostModel
from pronc_control.auto.cost.quadratic import matched
from pronc_control.auto.model.filters import FilterBank, chain
from pronc_control.auto.model.history import History
from pronc_control.auto.model.plant import PlantModel
from pronc_control.auto.plan.margins import Bounds, Margins
from pronc_control.auto.plan.planner import Planner, Situation
from pronc_control.auto.plan.problem import Problem
from pronc_control.auto.plan.qp import least_distance
from pronc_control.config import Input, Output
from pronc_control.learner import Sample

HORIZON = 48
NO, YES = np.array([False]), np.array([True])


def impulse_responses(bank, steps):
    """Return each regressor's response to a unit impulse of its own signal."""
    rows = [bank.feed.sum(axis=1)]
    for _ in range(steps - 1):
        rows.append(bank.decay @ rows[-1])
    return np.array(rows)


def sample(y, u, context=(), skipped=0):
    signals = np.array([y]), np.zeros(1), np.array(context, float), np.array([u])
    return Sample(*signals, np.nan, skipped=skipped)


def fitted_plant(lag, delay, steps=1600):
    """Fit a delayed first-order plant of unit gain, which a measured load also pushes."""
    bank, rng, pole = FilterBank(1, 1, 1), np.random.default_rng(0), np.exp(-1 / lag)
    history, plant = History(bank), PlantModel(bank, np.zeros((1, 1)))
    inputs, y, rows = np.repeat(rng.normal(size=steps // 10), 10), 0.0, []
    loads = rng.normal(size=steps + 1)
    for t, u in enumerate(inputs):
        y = pole * y + (1 - pole) * ((inputs[t - delay] if t >= delay else 0.0) + loads[t])
        seen = sample(y + 0.01 * rng.normal(), u, [loads[t + 1]])
        rows.append(history.advance(seen, plant.coefficients))
    plant.absorb(np.array([row for row in rows if row is not None]))
    for _ in range(20):
        dynamics = plant.fit(may_settle=NO)
    return bank, dynamics, history


@pytest.mark.parametrize("stages", [5, 11, 20])
def test_a_chain_of_filters_is_orthonormal(stages):
    decay, feed = chain(stages)
    covariance = solve_discrete_lyapunov(decay, np.outer(feed, feed))
    np.testing.assert_allclose(covariance, np.eye(stages), atol=1e-9)


def test_the_transfer_functions_are_the_transforms_of_the_impulse_responses():
    bank, z = FilterBank(2, 1), 1.02 * np.exp([0.3j, 2j])
    transforms = z[:, None] ** -np.arange(2000) @ impulse_responses(bank, 2000)
    np.testing.assert_allclose(bank.transfer(z), transforms, atol=1e-9)


def test_a_tail_is_the_projection_of_a_decay_onto_its_chain():
    bank = FilterBank(1, 1)
    projection = 0.8 ** np.arange(2000) @ impulse_responses(bank, 2000) * bank.is_change
    tails = bank.tails(0.8)[:, bank.stage_one].sum(axis=1)
    np.testing.assert_allclose(tails, projection, atol=1e-9)


@pytest.mark.parametrize(("lag", "delay"), [(2, 0), (20, 6), (15, 30), (200, 2)])
def test_one_model_structure_fits_short_and_long_lags_and_dead_times(lag, delay):
    bank, dynamics, _ = fitted_plant(lag, delay)
    truth = 1 - np.exp(-np.maximum(np.arange(100) - delay, 0) / lag)
    response = bank.step_response(dynamics.coefficients, 100)[:, 0, 0]
    assert np.abs(response - truth).max() < 0.1 * truth[-1]


def test_a_missing_reading_is_the_same_as_a_step_that_was_skipped():
    bank, dynamics, missing = fitted_plant(10, 0, steps=200)
    skipping, model = History(bank), dynamics.coefficients
    skipping.restore(missing.state())
    assert missing.advance(sample(np.nan, missing.u[0], missing.context), model) is None
    assert missing.advance(sample(0.5, 1.0, [0.2]), model) is None
    assert skipping.advance(sample(0.5, 1.0, [0.2], skipped=1), model) is None
    np.testing.assert_array_equal(missing.filtered, skipping.filtered)


def test_the_levels_among_the_regressors_follow_a_signal_across_a_long_gap():
    bank, dynamics, history = fitted_plant(10, 0, steps=200)
    origin = history.levels - history.filtered[bank.levels]
    history.advance(sample(7.0, 3.0, [-2.0], skipped=500), dynamics.coefficients)
    np.testing.assert_allclose(origin + history.filtered[bank.levels], [7.0, 3.0, -2.0])


class Posed:
    """A small problem with a tariff, and the cost of any moves by plain simulation."""

    def __init__(self, *, ahead=False, high=np.inf, **limits):
        self.bank, plant, self.history = fitted_plant(10, 3)
        curvature = np.array([[2.0, 0.0, 0.1], [0.0, 0.2, 0.3], [0.1, 0.3, 0.0]])
        self.problem = Problem(
            *(plant.coefficients, plant.sizes, plant.noise),
            home=np.zeros(1),
            centre=np.array([0.1, -0.2, 0.3]),
            slope=np.array([-3.0, 0.1, 0.0]),
            curvature=curvature,
            ahead=ahead,
            caution=np.zeros((self.bank.size,) * 2),
            wear=np.array([0.5]),
            rest=np.zeros(1),
            effort=np.zeros(1),
            starts=np.zeros(0),
            stake=1.0,
            discount=0.95,
            tail=False,
        )
        actuator = Input(**{"name": "u", "low": -50.0, "high": 50.0, "safe": 0.0} | limits)
        self.planner = Planner(self.bank, self.problem, [actuator], HORIZON, 1.0)
        self.changes = np.zeros((HORIZON + 1, 2))
        self.changes[4], self.changes[9] = (1.5, 0.0), (0.0, -1.0)
        bounds = Bounds(np.array([[-np.inf]]), np.array([[high]]), np.array([1e6]))
        state = self.history.filtered, self.history.priced
        self.plan = self.planner.solve(
            Situation(*state, self.changes, bounds, np.array([[-50.0], [50.0]]))
        )

    def simulate(self, moves):
        bank, problem = self.bank, self.problem
        filtered, priced, total = self.history.filtered, self.history.priced, 0.0
        changes = np.vstack([self.changes, np.zeros((len(moves), 2))])
        for k, (move, (load, setpoint)) in enumerate(zip(moves, changes, strict=False)):
            filtered = filtered + bank.from_inputs[:, 0] * move
            (rise,) = problem.coefficients @ filtered
            s = priced + np.array([rise * problem.ahead, move, 0.0]) - problem.centre
            stage = problem.slope @ s + s @ problem.curvature @ s / 2 + problem.wear[0] * move**2
            total += problem.discount**k * stage
            filtered = bank.decay @ filtered + bank.feed @ [rise, 0.0, load]
            priced = priced + np.array([rise - setpoint, move, load])
        return total


@pytest.mark.parametrize("ahead", [False, True])
def test_with_no_limit_in_force_the_first_move_is_the_best_given_the_forecast(ahead):
    posed, steps = Posed(ahead=ahead), 90
    # The cost is quadratic in the moves, so its values at a few of them give its minimum exactly.
    unit, at_zero = np.eye(steps), posed.simulate(np.zeros(steps))
    singles = np.array([posed.simulate(move) for move in unit]) - at_zero
    upper = np.zeros((steps, steps))
    for i, j in zip(*np.triu_indices(steps), strict=True):
        upper[i, j] = posed.simulate(unit[i] + unit[j]) - at_zero - singles[i] - singles[j]
    hessian = upper + np.triu(upper, 1).T
    best = -np.linalg.solve(hessian, singles - hessian.diagonal() / 2)
    assert posed.plan.pressure is None
    assert posed.planner.action(posed.plan) - posed.history.u == pytest.approx(best[0], rel=1e-3)


def test_a_plan_sits_on_a_bound_and_keeps_to_the_rate():
    free, bound = Posed().plan, Posed(high=1.0, max_rate=0.4)
    errors, inputs = bound.plan.signals.T
    assert free.signals[:, 0].max() > 1.3
    assert errors.max() == pytest.approx(1.0, abs=1e-3)
    lengths = np.diff(bound.planner.prediction.ends, prepend=-1)
    assert np.all(np.abs(np.diff(inputs, prepend=bound.history.u)) <= 0.4 * lengths + 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_solver_finds_the_optimum_of_an_ill_conditioned_box(seed):
    rng = np.random.default_rng(seed)
    rows = np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.geomspace(1, 1e3, 6)
    centre = 300 * rng.normal(size=6)
    solution = least_distance(rows, centre - 1, centre + 1, np.zeros(6), np.zeros(6))
    at = rows @ solution.choice - centre
    # The conditions of Karush, Kuhn and Tucker, which for a convex problem prove the optimum.
    assert np.abs(at).max() < 1 + 1e-5
    np.testing.assert_allclose(solution.choice + rows.T @ solution.pressure, 0, atol=1e-6)
    np.testing.assert_allclose(np.abs(solution.pressure) - solution.pressure * at, 0, atol=1e-3)


def test_a_soft_row_gives_way_at_its_price():
    row, bound = np.array([[2.0]]), np.array([3.0])
    solution = least_distance(row, bound, bound + np.inf, np.array([4.0]), np.array([0.1]))
    expected = minimize(lambda w: w[0] ** 2 / 2 + 0.1 * (s := 3 - 2 * w[0]) + s**2 / 8, [0.0])
    assert solution.choice == pytest.approx(expected.x, abs=1e-4)


def test_rows_that_cannot_all_hold_give_no_solution():
    rows, lower = np.ones((2, 1)), np.array([0.0, 2.0])
    assert least_distance(rows, lower, lower + 1, np.zeros(2), np.zeros(2)) is None


def fitted_cost(cost, *, staged=False):
    """Fit cost(error, u, price, rise of u) over random signals."""
    rng, before = np.random.default_rng(0), np.zeros(3)
    model = CostModel(1, np.zeros(1), 1, np.flatnonzero([staged]))
    for step in range(576):
        after = rng.normal(size=3)
        paid = cost(before[0], after[1], before[2], max(after[1] - before[1], 0))
        model.add(before, after[:1] - before[:1], after, paid)
        before = after
        if step % 64 == 63:
            model.fit(YES, NO)
    return matched(model, YES, NO, NO)


def test_a_quadratic_cost_with_a_tariff_is_recovered():
    stage = fitted_cost(lambda e, u, price, _: 9 + 3 * e**2 + (2 + 0.5 * price) * u)
    assert stage.curvature[0, 0] == pytest.approx(6, rel=0.05)
    assert stage.slope[1] == pytest.approx(2 + 0.5 * stage.centre[2], rel=0.02)
    assert stage.curvature[1, 2] == pytest.approx(0.5, rel=0.02)


def test_the_price_of_a_start_is_recovered():
    stage = fitted_cost(lambda e, u, price, rise: e**2 + u + 0.7 * rise, staged=True)
    assert stage.starts == pytest.approx([0.7], rel=0.02)


def test_an_effort_that_is_most_of_the_cost_keeps_its_kink():
    stage = fitted_cost(lambda e, u, price, _: 0.1 * e**2 + 2 * abs(u))
    assert (stage.rest, stage.effort) == (
        pytest.approx([0], abs=1e-9),
        pytest.approx([2], rel=0.05),
    )


def test_a_move_takes_an_output_at_most_a_third_of_the_way_to_an_alarm_limit():
    margins = Margins([Output(name="hall", low=15, high=30), Output(name="meter")])
    gains = np.array([[-10.0, 2.0, 0.0], [5.0, 5.0, 5.0]])
    down, up = margins.strides(np.array([27.0, 0.0]), gains)
    assert np.array([down[:2], up[:2]]) == pytest.approx(np.array([[-0.1, -2.0], [0.4, 0.5]]))
    assert min(-down[2], up[2]) > 1e9
