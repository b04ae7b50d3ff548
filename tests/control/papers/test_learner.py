"""What the papers' learners promise on a stream that is not as tidy as the papers'."""

import dataclasses
import math
import re

import numpy as np
import pytest

from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.papers.build import build_paper_learner
from pronc_control.settings import InvalidInputError
from pronc_simulators import local
from pronc_simulators.cartpole import CartPole
from pronc_simulators.datacenter import DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.plant import replay

KINDS = ["bgd", "pbgd", "combine", "select", "curvature"]
PI = {"kind": "pi", "loops": [{"input": "heater", "output": "temp", "kp": 1.0, "ti_steps": 10}]}
GAIN = 0.5


@pytest.fixture(autouse=True)
def _strict_arithmetic():
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        yield


def heater(baseline=PI, high=100, **options):
    return Config.parse(
        {
            "controller": {"kind": "combine", **options},
            "inputs": [{"name": "heater", "low": 0, "high": high, "safe": 0, "nominal": 40}],
            "outputs": [{"name": "temp", "setpoint": 45}],
            "baseline": baseline,
        }
    )


def heat(learner, steps, spoil=lambda t, sample: sample, actuator=lambda u: u):
    """Run a first-order heater with an offset and a drifting load. Return the actions."""
    rng, actions = np.random.default_rng(0), []
    temperature, u, cost = 45.0, np.array([40.0]), math.nan
    for t in range(steps):
        sample = Sample(np.array([temperature]), np.array([45.0]), np.zeros(0), u, cost, 0.01)
        learner.observe(spoil(t, sample))
        u = actuator(learner.propose(1.0).u)
        actions.append(u[0])
        cost = (temperature - 45) ** 2 + 0.01 * (u[0] - 40) ** 2
        load = 25 + 2 * math.sin(t / 30) + 0.3 * rng.standard_normal()
        temperature += 0.2 * (load + GAIN * u[0] - temperature)
    return np.array(actions)


def spoiling(when, **changes):
    return lambda t, sample: dataclasses.replace(sample, **changes) if when(t) else sample


def relative_cost(plant, **options):
    config = local.configure(plant, options, plant.seed)
    cost = local.run_bare(plant, config, build_paper_learner(config)).mean()
    return cost / replay(plant, plant.baseline().policy).mean()


def same(first, second):
    if isinstance(first, dict):
        return all(same(first[key], second[key]) for key in first)
    return np.array_equal(first, second, equal_nan=isinstance(first, np.ndarray))


def size(state):
    return sum(map(size, state.values())) if isinstance(state, dict) else np.size(state)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_saves_on_a_known_plant_with_no_other_setting(kind):
    plant = LDS(4000, seed=1, disturbance="sinusoid")
    assert relative_cost(plant, kind=kind, model=plant.model()) < 0.8


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("kind", KINDS)
def test_the_practical_tuning_acts_the_same_in_any_unit_of_cost(kind, factor):
    def rescale(t, sample):
        cost, curvature = factor * sample.cost, factor * sample.curvature
        return dataclasses.replace(sample, cost=cost, curvature=curvature)

    learner = build_paper_learner(heater(kind=kind))
    plain = heat(build_paper_learner(heater(kind=kind)), 1000)
    assert heat(learner, 1000, rescale) == pytest.approx(plain, abs=1e-6)
    assert learner.search.point.any()


@pytest.mark.parametrize("options", [{}, {"tuning": "theory", "probe_steps": 100, "memory": 4}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_learner_restored_at_any_stage_acts_the_same_bit_for_bit(kind, options):
    config = heater(kind=kind, restart_every=600, **options)

    class Restored:
        learner, steps = build_paper_learner(config), 0

        def observe(self, sample):
            self.steps += 1
            if self.steps % 77 == 0:
                state, self.learner = self.learner.state(), build_paper_learner(config)
                self.learner.restore(state)
            self.learner.observe(sample)

        def propose(self, probing):
            return self.learner.propose(probing)

    assert np.array_equal(heat(Restored(), 800), heat(build_paper_learner(config), 800))


@pytest.mark.parametrize(
    ("spoil", "actuator"),
    [
        (lambda t, sample: sample, lambda u: u),
        (lambda t, sample: sample, lambda u: np.minimum(u, 42.0)),
        (spoiling(lambda t: t % 37 == 36, y=np.array([math.nan])), lambda u: u),
        (spoiling(lambda t: t % 50 == 49, skipped=9, applied=np.array([0.0])), lambda u: u),
        (spoiling(lambda t: t == 150, y=np.array([1e9])), lambda u: u),
    ],
    ids=["clean", "capped", "missing", "gaps", "wild"],
)
def test_the_plant_is_identified_in_its_own_units_through_faults(spoil, actuator):
    learner = build_paper_learner(heater(baseline={"kind": "constant"}, probe_steps=1000))
    assert learner.step_response() is None
    heat(learner, 2000, spoil, actuator)
    expected = GAIN * (1 - 0.8 ** np.arange(4))
    assert learner.step_response()[:4, 0, 0] == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("tuning", ["practical", "theory"])
@pytest.mark.parametrize(
    "changes",
    [{"cost": math.nan}, {"driver": "other"}, {"driver": "log"}, {"learn": False}, {"skipped": 1}],
    ids=str,
)
def test_only_a_cost_of_its_own_action_moves_the_policy(tuning, changes):
    learner = build_paper_learner(heater(tuning=tuning, probe_steps=300, memory=4))
    heat(learner, 500)
    before = learner.state()
    heat(learner, 200, spoiling(lambda t: True, **changes))
    assert all(same(before[part], learner.state()[part]) for part in ("search", "source", "frame"))
    heat(learner, 200)
    assert not same(before["search"], learner.state()["search"])


@pytest.mark.parametrize(
    "wild", [{"cost": 1e50}, {"cost": -1e300}, {"y": np.array([1e20])}], ids=str
)
def test_one_wild_value_leaves_the_scales_and_the_policy_near_where_they_were(wild):
    clean, spoiled = build_paper_learner(heater()), build_paper_learner(heater())
    heat(clean, 2000)
    heat(spoiled, 2000, spoiling(lambda t: t in (1000, 1211, 1423), **wild))
    assert spoiled.frame.power == pytest.approx(clean.frame.power, rel=1.0)
    assert spoiled.batches.noise.size < 10 * clean.batches.noise.size
    assert np.linalg.norm(spoiled.search.point - clean.search.point) < 1


@pytest.mark.parametrize("steps", [100, 700], ids=["probing", "learning"])
def test_probing_scales_the_exploration(steps):
    learner = build_paper_learner(heater())
    heat(learner, steps)
    none, half, full = (learner.propose(probing).u for probing in (0.0, 0.5, 1.0))
    assert none != full
    assert half == pytest.approx((none + full) / 2)


def test_new_limits_and_gains_keep_the_learning_and_close_the_new_loop():
    learner = build_paper_learner(heater())
    heat(learner, 1000)
    stiffer = {"kind": "pi", "loops": [{**PI["loops"][0], "kp": 3.0}]}
    successor = build_paper_learner(heater(stiffer, high=41))
    successor.restore(learner.state())
    assert np.array_equal(successor.step_response(), learner.step_response())
    assert np.array_equal(successor.search.point, learner.search.point)
    assert successor.response.u[1] == pytest.approx(3 * learner.response.u[1])
    assert heat(successor, 200).max() == 41


def test_a_plant_held_still_by_someone_else_teaches_nothing_and_grows_no_probe():
    learner = build_paper_learner(heater())
    heat(learner, 1500, spoiling(lambda t: True, driver="other"), lambda u: np.array([40.0]))
    assert learner.step_response() is None
    assert abs(learner.propose(1.0).u - learner.propose(0.0).u) < 0.1


def test_a_log_with_enough_movement_spares_the_plant_its_probes():
    learner, rng = build_paper_learner(heater()), np.random.default_rng(0)
    heat(learner, 400, spoiling(lambda t: True, driver="log"), lambda u: rng.normal(40, 5, 1))
    assert learner.report().phase == "learning"


def test_a_restart_probes_again():
    learner = build_paper_learner(heater(restart_every=700))
    heat(learner, 699)
    assert learner.report().phase == "learning"
    heat(learner, 1)
    assert learner.report().phase == "probing"


def test_memory_does_not_grow():
    learner = build_paper_learner(heater())
    before = size(learner.state())
    heat(learner, 2000)
    assert size(learner.state()) == before


def test_a_policy_that_runs_into_a_wall_of_cost_backs_off():
    """Cooling less saves at once, and costs much more later, when the room leaves its band."""
    assert relative_cost(DataCenter(8000, seed=100, stabilised=True), kind="combine") < 1.4


def test_a_slow_mode_that_the_model_doubts_is_not_driven_unstable():
    assert relative_cost(CartPole(4000, seed=101), kind="combine") < 1.2


@pytest.mark.parametrize(("times_natures", "blame"), [(0.5, 0.0), (1.0, 0.0), (2.0, 0.75)])
def test_the_policy_is_blamed_only_for_the_power_that_it_adds(times_natures, blame):
    learner = build_paper_learner(heater())
    heat(learner, 700)
    nature = learner.nature.outputs
    errors = times_natures * nature.flat[:10, None]
    assert learner.frame.blame(errors, nature) == pytest.approx(blame)


@pytest.mark.parametrize(
    "options", [{"kind": "combine"}, {"kind": "curvature", "tuning": "theory"}]
)
def test_the_largest_plant_is_identified_and_controlled(options):
    plant = LDS(1000, states=16, inputs=16, outputs=16)
    config = local.configure(plant, {**options, "probe_steps": 500})
    learner = build_paper_learner(config)
    assert np.isfinite(local.run_bare(plant, config, learner)).all()
    assert learner.step_response().shape[1:] == (16, 16)
    assert learner.search.point.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lags": 10**6}, "lags"),
        ({"memory": 10**6}, "memory"),
        ({"learners": 10**6}, "learners"),
        ({"horizon": 5000}, 'horizon: only tuning = "theory"'),
        ({"variant": "lipschitz"}, "variant: only curvature"),
        ({"tuning": "theory", "perturbation": 2.0}, "perturbation: must be below radius"),
        ({"probe_steps": 500, "restart_every": 400}, "probe_steps: must be below restart_every"),
        ({"model": {"A": [[0.5]], "B": [[1, 2]], "C": [[1]]}}, "model.B: needs 1 rows of 1"),
    ],
)
def test_bad_options_are_refused_by_name(options, cause):
    with pytest.raises(InvalidInputError, match=re.escape(cause)):
        heater(**options)
