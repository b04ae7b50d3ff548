import numpy as np
import pytest

from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_simulators import hindsight, patterns
from pronc_simulators.cartpole import FALL_COST, CartPole
from pronc_simulators.catalogue import PLANTS, make_plant
from pronc_simulators.datacenter import DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.pendulum import Pendulum
from pronc_simulators.plant import Run, replay


def resting(t, y):
    return np.zeros(1)


@pytest.mark.parametrize("name", PLANTS)
def test_the_seed_alone_fixes_a_run(name):
    def costs(seed):
        plant = make_plant(name, 1500, seed)
        first = replay(plant, plant.baseline().policy)
        assert np.array_equal(first, replay(plant, plant.baseline().policy))
        return first

    assert np.array_equal(costs(3), costs(3))
    assert not np.array_equal(costs(3), costs(4))


@pytest.mark.parametrize("name", PLANTS)
def test_a_plant_fits_its_config_and_runs_past_its_last_step(name):
    plant = make_plant(name, 3)
    assert len(plant.measure()) == len(Config.parse(plant.config()).outputs)
    for comparator in plant.comparators().values():
        run = Run(plant)
        assert np.isfinite([run.follow(comparator.policy) for _ in range(10)]).all()


def test_the_data_center_integrates_the_action_on_the_same_disturbances():
    idle, cooled = DataCenter(100), DataCenter(100)
    for _ in range(100):
        idle.advance(np.zeros(1))
        cooled.advance(np.array([-0.02]))
    assert idle.measure() - cooled.measure() == pytest.approx(2.0)


def test_the_context_explains_the_data_centers_heat():
    plant = DataCenter(200, context=True)
    start = np.array(plant.context())
    for _ in range(150):
        plant.advance(np.zeros(1))
    assert plant.temperature - 22 == pytest.approx((plant.context() - start) @ [1.0, 1.25])


def test_the_tuned_thermostat_beats_no_control_and_a_proportional_loop():
    plant = DataCenter(3000, stabilised=True)
    costs = {
        name: replay(plant, rival.policy).mean() for name, rival in plant.comparators().items()
    }
    assert costs["best_fixed"] < costs["baseline"] < replay(plant, resting).mean()


@pytest.mark.parametrize("disturbance", patterns.DISTURBANCES)
def test_a_policy_for_each_stage_beats_the_best_fixed_one_which_beats_no_control(disturbance):
    plant = LDS(1500, seed=1, disturbance=disturbance)
    rivals = plant.comparators()
    costs = {name: replay(plant, rival.policy).mean() for name, rival in rivals.items()}
    assert costs["best_per_stage"] < costs["best_fixed"] < costs["baseline"]
    assert rivals["best_per_stage"].path_length > rivals["best_fixed"].path_length == 0


def test_no_change_improves_the_best_fixed_policy(monkeypatch):
    monkeypatch.setattr(hindsight, "CHUNK", 70)
    rng, stages = np.random.default_rng(0), patterns.stage_of(300)
    nature, markov = rng.normal(size=(300, 2)), rng.normal(size=(4, 2, 1))
    weights = rng.random((300, 3))

    def cost(policies):
        u = hindsight.policy_actions(nature, policies, stages)
        y = nature.copy()
        for lag, response in enumerate(markov, start=1):
            y[lag:] += u[:-lag] @ response.T
        return (weights * np.hstack([y, u]) ** 2).sum()

    best, _ = hindsight.best_policies(nature, markov, weights, stages, lags=2)
    change = rng.normal(size=best.shape[1:])
    assert cost(best + change) == pytest.approx(cost(best - change))
    assert cost(best + change) > cost(best)


@pytest.mark.parametrize("cost", patterns.COSTS)
def test_a_cost_is_convex_and_at_least_as_curved_as_it_reports(cost):
    weights = LDS(1000, cost=cost).weights
    assert weights.curvature.min() >= 0
    assert np.array_equal(weights.diagonal.min(axis=1), weights.curvature)


def test_the_pendulum_keeps_its_swing_when_left_alone():
    plant = Pendulum(2000)
    plant.gusts[:] = 0
    assert replay(plant, resting)[-100:].max() == pytest.approx(0.37, abs=0.05)


def test_the_cartpole_falls_without_its_baseline_and_not_with_it():
    plant = CartPole(3000)
    assert replay(plant, plant.baseline().policy).max() < FALL_COST < replay(plant, resting).max()


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"name": "boiler"}, "plant"),
        ({"name": "lds", "steps": 0}, "steps"),
        ({"name": "lds", "steps": 10**12}, "steps"),
        ({"name": "lds", "seed": -1}, "seed"),
        ({"name": "lds", "cost": "free"}, "cost"),
        ({"name": "lds", "disturbance": "calm"}, "disturbance"),
        ({"name": "lds", "start": 30.0}, "start"),
        ({"name": "datacenter", "start": float("nan")}, "start"),
    ],
)
def test_a_bad_setting_is_refused_by_name(arguments, field):
    with pytest.raises(InvalidInputError, match=f"^{field}: "):
        make_plant(**arguments)
