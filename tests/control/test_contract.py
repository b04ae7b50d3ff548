"""What every kind of learner promises."""

import math

import numpy as np
import pytest

from benchmarks.tanks import Tanks, tanks_config
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.reconfigure import reconfigure
from pronc_control.steps import PlainReading
from pronc_server.store import snapshot
from pronc_simulators import local
from pronc_simulators.datacenter import DataCenter
from tests.control.kinds import both_learners, every_kind
from tests.heater import Oven, heater_config, heater_controller, powers, run


def learned(controller):
    return controller.recovery.learner.step_response()


def trained(kind, steps=1500, **settings):
    controller, oven = heater_controller(kind, **settings), Oven()
    run(controller, oven, steps)
    assert learned(controller) is not None
    return controller, oven


@every_kind
def test_the_seed_decides_the_actions(kind):
    first, again, other = (run(heater_controller(kind, seed=s), Oven(), 300) for s in (1, 1, 2))
    assert first == again
    assert first != other


@pytest.mark.parametrize("tuning", ["default", "theory"])
@every_kind
def test_a_restore_at_any_step_gives_the_same_actions(kind, tuning):
    options = {"tuning": "theory", "horizon": 1000} if tuning == "theory" and kind != "auto" else {}
    config = Config.parse(tanks_config(3 if options else 2, controller={"kind": kind} | options))
    steady, restored = Controller(config, build_learner), Controller(config, build_learner)
    tanks = Tanks(0, len(config.inputs))
    for step in range(1200):
        if step % 37 == 0:
            stored = snapshot.encode(restored.state())
            restored = Controller(config, build_learner)
            restored.restore(snapshot.decode(stored))
        y = [math.nan, *tanks.y[1:]] if step % 110 == 109 else tanks.y
        reading = PlainReading(y, tanks.cost or math.nan)
        decision = steady.step(reading)
        assert restored.step(reading) == decision, step
        tanks.apply(decision.u)
    assert steady.recovery.failures == 0


@both_learners
def test_when_a_learner_catches_up_changes_no_action(kind):
    late, early, oven = heater_controller(kind), heater_controller(kind), Oven()
    for step in range(700):
        reading = PlainReading([math.nan if step % 90 == 89 else oven.y], oven.cost)
        decision = late.step(reading)
        assert early.step(reading) == decision, step
        for _ in range(step % 3):
            early.recovery.catch_up()
        oven.apply(decision.u[0])


@every_kind
def test_proposing_and_reporting_change_nothing(kind):
    controller, oven = heater_controller(kind), Oven()
    learner = controller.recovery.learner
    for _ in range(20):
        run(controller, oven, 47)
        before = snapshot.encode(learner.state())
        learner.propose(1.0), learner.propose(0.0), learner.report(), learner.step_response()
        learner.plan()
        assert snapshot.encode(learner.state()) == before


@every_kind
def test_the_state_does_not_grow_with_time(kind):
    controller, oven = trained(kind)
    early = len(snapshot.encode(controller.state()))
    run(controller, oven, 3000)
    assert len(snapshot.encode(controller.state())) < 1.05 * early + 500


@every_kind
def test_a_frozen_learner_acts_and_learns_nothing(kind):
    controller, oven = trained(kind)
    controller.set_mode("frozen")
    run(controller, oven, 1)
    before = learned(controller)
    decisions = run(controller, oven, 600)
    np.testing.assert_array_equal(learned(controller), before)
    assert np.std(powers(decisions)) > 0
    assert abs(oven.y - 45) < 3


@both_learners
def test_a_frozen_learner_does_not_probe(kind):
    runs = [run(heater_controller(kind, mode="frozen", seed=s), Oven(), 100) for s in (1, 2)]
    assert runs[0] == runs[1]


@both_learners
def test_a_learner_in_shadow_learns_the_plant_from_what_was_applied(kind):
    controller, oven, rng = heater_controller(kind, mode="shadow"), Oven(), np.random.default_rng(0)
    power = 40.0
    for _ in range(1500):
        decision = controller.step(PlainReading([oven.y], oven.cost, applied=[power]))
        power = 40 + rng.uniform(-15, 15)
        oven.apply(power)
    assert (decision.source, len(decision.proposal)) == ("baseline", 1)
    assert learned(controller)[1, 0, 0] == pytest.approx(0.06, rel=0.15)


@both_learners
def test_a_shadow_step_without_applied_is_not_learned_from(kind):
    controller = heater_controller(kind, mode="shadow")
    decisions = run(controller, Oven(), 1000)
    assert learned(controller) is None
    assert all("not learned from" in decision.reason for decision in decisions)


@pytest.mark.parametrize("wild", [1e6, -1e300, 0.0])
@both_learners
def test_one_wild_reading_does_not_spoil_the_model(kind, wild):
    def finish(fault):
        controller, oven = heater_controller(kind), Oven()
        run(controller, oven, 150)
        oven.apply(controller.step(PlainReading([wild if fault else oven.y], oven.cost)).u[0])
        oven.cost = min(abs(wild), 1e150) ** 2 if fault else oven.cost
        run(controller, oven, 1300)
        assert controller.recovery.failures == 0
        return learned(controller)[1, 0, 0]

    assert finish(fault=True) == pytest.approx(finish(fault=False), rel=0.25)


@every_kind
def test_a_missing_cost_is_not_a_cost_of_zero(kind):
    def finish(stand_in):
        controller, oven = trained(kind, 900)
        for _ in range(80):
            oven.apply(controller.step(PlainReading([oven.y], stand_in)).u[0])
        return run(controller, oven, 100)

    assert finish(math.nan) != finish(0.0)


@both_learners
def test_a_pause_is_a_gap_and_not_one_step(kind):
    def finish(clock_jump, skipped):
        controller, oven = heater_controller(kind, period=10), Oven()
        for step in range(700):
            time = 10.0 * step + clock_jump * (step >= 60)
            decision = controller.step(
                PlainReading([oven.y], oven.cost, time=time), skipped * (step == 60)
            )
            oven.apply(decision.u[0])
        return decision

    assert finish(3000, 0) == finish(0, 300) != finish(0, 0)


@both_learners
def test_new_limits_setpoints_and_gains_keep_the_learning(kind):
    controller, oven = trained(kind)
    changed = heater_config(kind, heater={"high": 80, "max_rate": 9}, temperature={"setpoint": 47})
    changed["baseline"] = {"kind": "pi", "loops": [changed["baseline"]["loops"][0] | {"kp": 3}]}
    successor = reconfigure(controller, Config.parse(changed))
    assert learned(successor)[1] == pytest.approx(learned(controller)[1], rel=1e-9)
    assert successor.setpoint == [47]
    assert run(successor, oven, 1)[0].u == controller.commanded


@both_learners
def test_a_numerical_failure_gives_the_baseline_and_then_the_last_good_state(kind):
    controller, oven = trained(kind)
    model = learned(controller)
    controller.recovery.learner.observe = lambda sample: np.float64(1e308) * 10
    decisions = run(controller, oven, 30)
    assert decisions[0].source == "baseline"
    assert "numerical failure" in decisions[0].reason
    assert "numerical failure" not in decisions[-1].reason
    assert controller.recovery.failures == 1
    assert learned(controller)[1] == pytest.approx(model[1], rel=0.2)


@pytest.mark.parametrize("start", [20.0, 75.0])
@pytest.mark.parametrize("baseline", ["pi", "none"])
@both_learners
def test_a_plant_that_starts_outside_its_limits_comes_back(kind, start, baseline):
    settings = {"baseline": None, "heater": {"nominal": 5 if start < 45 else 85}}
    controller = heater_controller(
        kind, temperature={"low": 38, "high": 52}, **(settings if baseline == "none" else {})
    )
    oven, inside = Oven(y=start), []
    for _ in range(2500):
        run(controller, oven, 1)
        inside.append(38 <= oven.y <= 52)
    assert np.mean(inside[-500:]) > 0.95


@both_learners
def test_a_data_center_that_is_too_hot_and_has_no_baseline_comes_back(kind):
    plant = DataCenter(steps=2500, start=40.0)
    config = local.configure(plant, {"kind": kind})
    [temperature], y = config.outputs, local.run(plant, config).y[:, 0]
    assert config.baseline.kind == "constant"
    assert y[0] > temperature.high
    assert temperature.low < y[-1000:].min() < y[-1000:].max() < temperature.high
