"""The papers' mathematics, checked by identities rather than stored numbers."""

import numpy as np
import pytest
from scipy.optimize import minimize

from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.papers.barrier import BarrierFTRL, Regularisation
from pronc_control.papers.batches import RandomBatches, Step
from pronc_control.papers.build import build_paper_learner, build_tuning
from pronc_control.papers.combine import Combine
from pronc_control.papers.descent import Descent
from pronc_control.papers.model import respond_alone
from pronc_control.papers.nature import side_by_side, windows
from pronc_control.papers.regression import LagRegression
from pronc_control.papers.search import Rates, Round, unit_vector
from pronc_control.papers.select import Episodes, Select
from pronc_control.papers.with_history import WithHistory

A = np.array([[0.7, 0.2, 0.0], [-0.1, 0.6, 0.1], [0.0, 0.2, 0.5]])
B = np.array([[1.0, 0.0], [0.3, 0.5], [0.0, -0.7]])
C = np.array([[1.0, 0.0, 0.5], [0.0, 1.0, -0.3]])
MODEL = {"A": A.tolist(), "B": B.tolist(), "C": C.tolist()}
PI = {"kind": "pi", "loops": [{"input": "u0", "output": "y0", "kp": 0.3, "ti_steps": 4}]}
KINDS = ["bgd", "pbgd", "combine", "select", "curvature"]
NOTHING = Round(0.0, 0.0, 0.0)


def configure(baseline=None, **options):
    return Config.parse(
        {
            "controller": {"kind": "bgd", "model": MODEL, **options},
            "inputs": [{"name": f"u{i}", "low": -1e3, "high": 1e3, "safe": 0} for i in range(2)],
            "outputs": [{"name": f"y{j}", "setpoint": 0} for j in range(2)],
            "baseline": baseline or {"kind": "constant"},
        }
    )


def drive(learner, steps):
    """Yield (y, u) at each step, after the learner has seen y and chosen u."""
    rng, x, u, cost = np.random.default_rng(1), np.zeros(3), np.zeros(2), np.nan
    for _ in range(steps):
        y = C @ x + 0.1 * rng.standard_normal(2)
        learner.observe(Sample(y, np.zeros(2), np.zeros(0), u, cost, curvature=1.0))
        u = learner.propose(1.0).u
        yield y, u
        cost, x = y @ y + u @ u, A @ x + B @ u + rng.standard_normal(3)


class Idle:
    """A learner that never adds anything to its baseline."""

    def __init__(self, learner):
        self.observe, self.propose = learner.observe, lambda probing: self
        self._learner = learner

    @property
    def u(self):
        return self._learner.loop.action


def schedule(perturbation, step_sizes, **meta):
    rates = Rates(np.full(len(step_sizes), perturbation), np.array(step_sizes), **meta)
    return lambda updates: rates


def barrier(memory=1):
    regularisation = Regularisation(1.5, 4.0, lambda S: S**-0.5, lambda S: 2 / S**0.5, memory)
    return BarrierFTRL(3, 2.0, regularisation)


@pytest.mark.parametrize("baseline", [None, PI], ids=["alone", "under PI"])
def test_natures_y_is_the_output_had_the_learner_never_acted(baseline):
    config = configure(baseline, tuning="theory", memory=128)
    acting = build_paper_learner(config)
    resting = drive(Idle(build_paper_learner(config)), 300)
    moved = 0.0
    for (y, _), (y_at_rest, _) in zip(drive(acting, 300), resting, strict=True):
        assert acting.nature.recent[:2] == pytest.approx(y_at_rest, abs=1e-7)
        moved = max(moved, np.abs(y - y_at_rest).max())
    assert moved > 0.5


def test_the_one_point_estimate_averages_to_the_smoothed_gradient():
    """Over a ball of radius delta, the gradient of sum(w^3) averages 3 w^2 + 3 delta^2/(d + 2)."""
    rng, w, delta = np.random.default_rng(0), np.array([0.2, -0.3, 0.1]), 0.6
    search = Descent(3, 1.0, schedule(delta, [0.1]))
    directions = [unit_vector(rng, 3) for _ in range(20_000)]
    estimates = [search.estimate(((w + search.offset(s)) ** 3).sum(), s) for s in directions]
    assert np.mean(estimates, axis=0) == pytest.approx(3 * w**2 + 3 * delta**2 / 5, abs=0.015)


def test_the_barriers_estimate_averages_to_the_gradient_of_a_loss_with_memory():
    rng, search = np.random.default_rng(0), barrier(memory=2)
    search.point = np.array([1.0, -0.8, 0.4])
    now, before = np.array([1.0, 0.0, -1.0]), np.array([0.5, 2.0, 0.0])
    last, estimates = np.zeros(3), []
    for _ in range(20_000):
        direction = unit_vector(rng, 3)
        offset = search.offset(direction)
        estimates.append(search.estimate(now @ offset + before @ last, direction))
        last = offset
    assert np.mean(estimates, axis=0) == pytest.approx(now + before, abs=0.08)


def test_the_barriers_update_minimises_the_posters_objective():
    rng, search, rounds = np.random.default_rng(0), barrier(), []
    for sigma in (0.0, 0.7, 0.0, 2.0):
        gradient, x, before = 5 * rng.standard_normal(3), search.point / 2, search.strength
        search.update(gradient / 2, Round(0.0, 0.0, sigma / 4), rng)
        penalty = search.strength - before - sigma
        assert penalty == pytest.approx(search.strength**-0.5, rel=1e-4)
        rounds.append((gradient + penalty * x, sigma + penalty, x))

    def objective(x):
        losses = sum(g @ x + weight / 2 * (x - at) @ (x - at) for g, weight, at in rounds)
        wall = -1.5 * np.log(1 - x @ x) if x @ x < 1 else np.inf
        return losses + 4.0 / 2 * x @ x + wall / (2 / search.strength**0.5)

    best = minimize(objective, np.full(3, 0.1), method="Nelder-Mead", tol=1e-10).x
    assert search.point / 2 == pytest.approx(best, abs=1e-5)


def test_the_barriers_perturbation_is_a_unit_step_in_its_hessians_norm():
    search = barrier()
    search.point = 2 * (x := np.array([0.7, -0.5, 0.3]))
    slack = 1 - x @ x
    hessian = 1.5 * (2 * np.eye(3) / slack + 4 * np.outer(x, x) / slack**2) + 4.0 * np.eye(3)
    offsets = np.array([search.offset(axis) / 2 for axis in np.eye(3)])
    assert offsets @ hessian @ offsets.T == pytest.approx(np.eye(3))


@pytest.mark.parametrize("tuning", ["practical", "theory"])
@pytest.mark.parametrize("kind", KINDS)
def test_decisions_stay_in_the_ball_under_any_gradients(kind, tuning):
    made, rng = build_tuning(configure(kind=kind, tuning=tuning)), np.random.default_rng(0)
    search, push, farthest = made.search(), unit_vector(rng, 12), 0.0
    for _ in range(200):
        search.update(1e12 * (push + 0.1 * rng.standard_normal(12)), NOTHING, rng)
        for direction in (-push, unit_vector(rng, 12)):
            farthest = max(farthest, np.linalg.norm(search.point + search.offset(direction)))
    assert 0.9 * made.radius < farthest <= made.radius * (1 + 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_retreat_outlasts_the_next_update(kind):
    search, rng = build_tuning(configure(kind=kind)).search(), np.random.default_rng(0)
    search.update(np.full(12, 50.0), NOTHING, rng)
    before = search.point
    search.retreat(0.75)
    search.update(np.zeros(12), NOTHING, rng)
    assert before.all()
    assert search.point == pytest.approx(before / 4, rel=0.05)


@pytest.mark.parametrize("tuning", ["practical", "theory"])
@pytest.mark.parametrize("kind", ["bgd", "pbgd", "combine", "select"])
def test_a_decision_changes_only_when_a_mini_batch_of_at_least_h_steps_ends(kind, tuning):
    learner = build_paper_learner(configure(kind=kind, tuning=tuning, memory=6))
    history = [(learner.search.updates, learner.perturbation) for _ in drive(learner, 400)]
    changes = [t for t in range(1, 400) if (history[t][1] != history[t - 1][1]).any()]
    assert changes == [t for t in range(1, 400) if history[t][0] != history[t - 1][0]]
    assert len(changes) > 10
    assert np.diff(changes).min() >= 6


def test_a_random_mini_batch_lasts_as_long_as_lemma_8_says():
    batches, rng, none = RandomBatches(10, 1.0, 1.0), np.random.default_rng(0), np.zeros(1)
    step = Step(True, 1.0, 0.0, none, none, none)
    ends = sum(batches.record(step, rng) is not None for _ in range(50_000))
    assert 50_000 / ends == pytest.approx(10 / 0.9**9, rel=0.06)


@pytest.mark.parametrize(
    "options",
    [{}, {"tuning": "theory", "memory": 4, "step_size": 1e-4, "perturbation": 0.2}],
    ids=["practical", "theory"],
)
def test_combine_with_one_base_learner_is_bgd(options):
    def actions(**kind):
        return np.array(
            [u for _, u in drive(build_paper_learner(configure(**kind, **options)), 500)]
        )

    alone = actions(kind="bgd")
    assert np.array_equal(actions(kind="combine", learners=1), alone)
    assert not np.allclose(actions(kind="combine", learners=3), alone)


def test_the_switching_cost_moves_weight_to_the_learners_that_move_least():
    def weights(switching):
        rng = np.random.default_rng(0)
        search = Combine(2, 1.0, schedule(0.1, [0.01, 0.1], meta_rate=1.0, switching=switching))
        assert search.weights == pytest.approx([3 / 4, 1 / 4])
        search.update(np.array([1.0, 0.0]), NOTHING, rng)
        return search.weights

    assert weights(0.0) == pytest.approx([3 / 4, 1 / 4])
    assert weights(2.0)[0] / weights(2.0)[1] == pytest.approx(3 * np.exp(2.0 * (0.1 - 0.01)))


@pytest.mark.parametrize("gamma", [0.0, 0.05], ids=["exp3", "exp3-ix"])
def test_select_settles_on_the_arm_that_costs_least(gamma):
    rates = schedule(0.1, [0.1, 0.2, 0.4], meta_rate=0.1, exploration=gamma)
    rng, search = np.random.default_rng(0), Select(2, 1.0, rates, Episodes(2, random_restart=True))
    for _ in range(600):
        search.update(np.zeros(2), Round(0.0, (0.7, 0.2, 0.6)[search.arm], 0.0), rng)
    assert search.weights[1] > 0.8


@pytest.mark.parametrize("meta", ["exp3", "exp3-ix"])
@pytest.mark.parametrize("tuning", ["practical", "theory"])
def test_meta_scale_multiplies_what_select_charges_an_arm(tuning, meta):
    def charge(scale):
        config = configure(kind="select", tuning=tuning, meta=meta, meta_scale=scale)
        search, rng = build_tuning(config).search(), np.random.default_rng(0)
        for _ in range(search.episodes.updates):
            search.update(np.zeros(12), Round(0.0, 0.5, 0.0), rng)
        return search.losses.sum()

    assert charge(300) == pytest.approx(300 * charge(1))
    assert charge(1) > 0


def test_select_draws_its_first_arm_like_any_other():
    config = configure(kind="select")
    learners = [build_paper_learner(config.model_copy(update={"seed": seed})) for seed in range(20)]
    assert {learner.search.arm for learner in learners} == {0, 1, 2, 3}


def test_the_with_history_loss_is_the_true_cost_and_its_gradient_is_its_slope():
    learner, memory = build_paper_learner(configure(tuning="theory", memory=2)), 2
    played, actions = [], []
    for y, u in drive(learner, 200):
        played.insert(0, learner.policy + learner.perturbation)
        actions.insert(0, u)
        if len(played) <= memory:
            continue
        features = windows(learner.nature.outputs.flat, 3, 2)
        markov = side_by_side(learner.response.y)
        loss = WithHistory(y, markov, features, np.array(actions[: memory + 1]))
        assert np.allclose(loss.signals(np.array(played[: memory + 1])), (y, u))

    def unary(policy):
        return sum(signal @ signal for signal in loss.signals(np.array([policy] * 3)))

    policy, change = np.random.default_rng(0).standard_normal((2, 2, 6))
    y, u = loss.signals(policy)
    slope = (unary(policy + change) - unary(policy - change)) / 2
    assert (loss.gradient(2 * y, 2 * u) * change).sum() == pytest.approx(slope)


def test_the_with_history_loss_prices_other_policies_as_the_plant_would():
    rng, memory = np.random.default_rng(0), 2
    markov = side_by_side(np.array([np.zeros((2, 2)), C @ B, C @ A @ B]))
    taken, features = rng.standard_normal((30, 2)), rng.standard_normal((memory + 1, 6))
    others = rng.standard_normal((memory + 1, 2, 6))

    def output(actions):
        x = np.ones(3)
        for u in actions[:0:-1]:
            x = A @ x + B @ u
        return C @ x

    instead = np.concatenate([np.einsum("iuf,if->iu", others, features), taken[memory + 1 :]])
    y, u = WithHistory(output(taken), markov, features, taken[: memory + 1]).signals(others)
    assert np.allclose((y, u), (output(instead), instead[0]))


def test_the_identification_error_falls_as_the_root_of_the_samples():
    true = np.array([C @ np.linalg.matrix_power(A, i) @ B for i in range(20)])
    rng, regression, x = np.random.default_rng(0), LagRegression(2, 2, 20, 0), np.zeros(3)
    samples, errors = [500, 2000, 8000, 32_000], []
    inputs, disturbances = rng.normal(size=(32_000, 2)), rng.normal(size=(32_000, 3))
    for t, (u, xi) in enumerate(zip(inputs, disturbances, strict=True)):
        x = A @ x + B @ u + xi
        regression.record(u, C @ x, learn=True)
        if t + 1 in samples:
            errors.append(np.linalg.norm(respond_alone(regression.model(), 20).y[1:] - true))
    assert np.polyfit(np.log(samples), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.12)


def test_the_theory_pools_double_and_tie_the_perturbation_to_the_step():
    options = {"tuning": "theory", "horizon": 10**9, "memory": 2, "radius": 50.0}
    tuning = build_tuning(configure(kind="select", **options))
    deltas, etas = tuning.select_schedule()(0)[:2]
    assert etas[1:] / etas[:-1] == pytest.approx(2.0)
    assert deltas[0] ** 3 == pytest.approx(3 * 12**2 * etas[0] / tuning.effective_lipschitz)
    # Corollary 1's pair balances the bound's two terms in eta.
    delta, eta = (values[0] for values in tuning.descent_schedule()(0)[:2])
    assert 3 * 2 * 7 * 50.0**2 / (4 * eta) == pytest.approx(
        3 * 12**2 * eta * 10**9 / (2 * delta**2)
    )
