"""Modes, hand-overs, gaps and alarms, with the situations that users of other controllers met."""

import math
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.conditions.scripted import trusting
from pronc_control.arbiter import BLIND_PROBING
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.learner import Learner, Proposal, Report
from pronc_control.learner_recovery import MOST_RELAPSES, REST_STEPS
from pronc_control.settings import InvalidInputError
from pronc_control.state import stored
from pronc_control.steps import Decision, PlainReading
from tests.control.kinds import both_learners, every_kind
from tests.heater import Oven, heater_config, heater_controller, powers, run


class Spy(Learner):
    """Asks for 70, and remembers what it is told."""

    def __init__(self, _config):
        self.samples, self.probing, self.model = [], None, None

    def observe(self, sample):
        self.samples.append(sample)

    def propose(self, probing):
        self.probing = probing
        return Proposal(np.array([70.0]))

    def report(self):
        return Report("spying", "", 1.0)

    def step_response(self):
        return self.model


def spied(**settings):
    controller = trusting(Controller(Config.parse(heater_config(**settings)), Spy))
    return controller, controller.recovery.learner


def feed(controller, *temperatures):
    return [controller.step(PlainReading([y], 1.0)) for y in temperatures]


def sources(decisions):
    return [decision.source for decision in decisions]


@every_kind
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_sensor_that_fails_once_is_ridden_through(kind, bad):
    first, second, third = powers(feed(heater_controller(kind), 44, bad, 44))
    assert second == first
    assert math.isfinite(third)


def test_a_missing_reading_and_the_costs_beside_it_reach_the_learner_as_missing():
    controller, spy = spied()
    feed(controller, 44, 44, math.inf, 44, 44)
    assert [math.isnan(s.y[0]) for s in spy.samples] == [False, False, True, False, False]
    assert [math.isnan(s.cost) for s in spy.samples] == [False, False, True, True, False]


@every_kind
def test_from_manual_to_automatic_is_bumpless(kind):
    controller = heater_controller(kind)
    controller.set_mode("manual", [37])
    assert set(powers(feed(controller, *[45] * 200))) == {37}
    controller.set_mode("learning")
    assert powers(feed(controller, 45)) == [37]


@every_kind
def test_a_sensor_that_dies_while_heating_gives_the_safe_value_and_control_resumes(kind):
    controller = heater_controller(kind)
    assert powers(feed(controller, *[10] * 30))[-1] > 90
    blind = feed(controller, *[math.nan] * 50)
    assert "safe" not in sources(blind[:5])
    assert {(d.source, d.u[0]) for d in blind[5:]} == {("safe", 0)}
    assert "temperature" in blind[-1].reason
    back = feed(controller, *[10] * 20)
    assert "safe" not in sources(back)
    assert back[0].u == [0]
    assert back[-1].u[0] > 50


@every_kind
def test_control_resumes_from_the_plants_own_loop_after_a_blackout(kind):
    """The safe value that was commanded meanwhile never reached the plant."""
    controller, oven = heater_controller(kind), Oven()
    run(controller, oven, 40)
    for _ in range(100):
        controller.step(PlainReading([math.nan], applied=[math.nan]))
    oven.apply(controller.step(PlainReading([oven.y], applied=[42])).u[0])
    assert min(powers(run(controller, oven, 20))) > 30


@both_learners
def test_a_capped_actuator_causes_no_wind_up_and_the_same_learned_gain(kind):
    def finish(cap):
        controller, oven, applied = heater_controller(kind), Oven(), []
        for step in range(2000):
            target = 65 if 100 <= step < 300 else 45  # out of reach under the cap
            reading = PlainReading([oven.y], oven.cost, applied, setpoint=[target])
            y, applied = oven.y, [min(controller.step(reading).u[0], cap)]
            oven.apply(applied[0])
            oven.cost = (y - target) ** 2 + 1e-3 * (applied[0] - 40) ** 2
            if step == 360:
                assert oven.y < 49
        return controller.recovery.learner.step_response()[1, 0, 0]

    assert finish(cap=60) == pytest.approx(finish(cap=100), rel=0.2)


@both_learners
def test_a_valve_is_spared_tiny_and_frequent_moves_and_still_learned(kind):
    controller, oven = heater_controller(kind, heater={"deadband": 2, "hold_steps": 5}), Oven()
    moves = np.diff(powers(run(controller, oven, 3000)))
    assert np.abs(moves[moves != 0]).min() >= 2 - 1e-9
    assert np.diff(np.flatnonzero(moves)).min() >= 5
    assert controller.recovery.learner.step_response()[5, 0, 0] == pytest.approx(0.246, rel=0.35)


def test_a_move_to_safe_obeys_the_rate_but_not_the_hold_or_the_deadband():
    controller, _ = spied(heater={"max_rate": 27, "deadband": 20, "hold_steps": 9})
    assert powers(feed(controller, 45)) == [62]
    controller.set_mode("off")
    assert powers(feed(controller, 45, 45, 45, 45)) == [35, 8, 0, 0]


def test_a_safe_value_of_hold_stays_where_the_actuator_is():
    controller, _ = spied(heater={"safe": "hold"}, mode="off")
    assert controller.step(PlainReading([45], applied=[12])) == Decision(
        [12], "safe", "the mode is off"
    )


def test_the_first_action_starts_from_where_the_actuators_stand():
    controller, _ = spied()
    actions = [controller.step(PlainReading([45], applied=[10])), *feed(controller, *[45] * 25)]
    assert powers(actions)[0] == 10
    assert powers(actions)[-1] == 70
    assert all(0 <= after - before < 20 for before, after in pairwise(powers(actions)))


@pytest.mark.parametrize("before", ["learning", "frozen", "shadow", "manual", "off"])
@pytest.mark.parametrize("after", ["learning", "frozen", "shadow", "manual"])
def test_every_change_of_mode_starts_from_the_last_applied_value(before, after):
    controller, _ = spied(mode=before)
    feed(controller, 40, 40, 40)
    controller.set_mode(after)
    if before != after:
        assert controller.step(PlainReading([40], applied=[55])).u == [55]
    assert controller.mode == after


def test_a_client_that_returns_to_moved_actuators_starts_from_where_they_stand():
    controller, spy = spied()
    feed(controller, 45)
    controller.rejoin()
    assert controller.step(PlainReading([45], applied=[20])).u == [20]
    assert spy.samples[-1].skipped


def test_an_overridden_step_is_not_the_learners_and_the_next_starts_from_it():
    controller, spy = spied()
    feed(controller, 45)
    assert controller.step(PlainReading([45], 1.0, [20], overridden=True)).u == [20]
    assert (spy.samples[-1].driver, spy.samples[-1].learn) == ("other", True)
    assert 20 < feed(controller, 45)[0].u[0] < 70


def test_sources_that_alternate_do_not_freeze_the_actuator():
    controller, _ = spied()
    for _ in range(3):
        controller.follow(PlainReading([45]), Decision([10.0], "fallback"))
        [decision] = feed(controller, 45)
    assert decision.u == [70]


def test_probing_stops_near_a_limit_and_the_baseline_takes_over_beyond_it():
    controller, spy = spied()
    feed(controller, 80)
    assert spy.probing == 1
    feed(controller, 86)
    assert spy.probing == 0
    beyond = feed(controller, 91, 92, 92)
    assert sources(beyond) == ["baseline"] * 3
    assert "temperature is above its high alarm limit" in beyond[0].reason
    assert beyond[0].u == [0]
    assert sources(feed(controller, *[85] * 5)) == ["baseline"] * 4 + ["learner"]
    assert controller.mode == "learning"


def test_with_no_baseline_the_learner_goes_on_and_probes_only_until_it_has_a_model():
    controller, spy = spied(baseline=None)
    assert sources(feed(controller, 95)) == ["learner"]
    assert spy.probing == BLIND_PROBING
    spy.model = np.ones((1, 1, 1))
    feed(controller, 95)
    assert spy.probing == 0


def test_a_wild_reading_is_withheld_and_a_real_jump_is_believed_one_step_later():
    controller, spy = spied()
    calm = [45 + 0.1 * (step % 2) for step in range(20)]
    decisions = feed(controller, *calm, 1e6, 45, 45, 70, 70)
    seen = [sample.y[0] for sample in spy.samples[-5:]]
    np.testing.assert_array_equal(seen, [math.nan, 45, 45, math.nan, 70])
    assert set(powers(decisions)) == {70}


def test_a_bad_readback_is_not_learned_from():
    controller, spy = spied()
    for applied in (35, math.nan, 1e9, 70):
        controller.step(PlainReading([45], 1.0, [applied]))
    assert [sample.learn for sample in spy.samples] == [True, False, False, True]


def test_the_baseline_acts_while_a_new_learner_studies_the_history():
    controller, _ = spied()
    controller.await_learner()
    assert (sources(feed(controller, 45)), controller.report().phase) == (["baseline"], "studying")
    controller.roll_back(None)
    assert sources(feed(controller, 45)) == ["learner"]


def test_time_spent_off_is_a_gap_to_the_learner():
    controller, spy = spied()
    feed(controller, 45)
    controller.set_mode("off")
    feed(controller, *[45] * 7)
    controller.set_mode("learning")
    feed(controller, 45)
    assert spy.samples[-1].skipped == 7


def test_a_good_state_that_keeps_failing_is_given_up():
    class Poisoned(Spy):
        STATE = stored("poison")
        poison = 0.0

        def propose(self, probing):
            return Proposal(np.array([70.0 + self.poison]))

    controller = trusting(Controller(Config.parse(heater_config()), Poisoned))
    controller.recovery.revert({"poison": math.nan})
    decisions = feed(controller, *[45] * (REST_STEPS * MOST_RELAPSES + 30))
    assert all(math.isfinite(u) for u in powers(decisions))
    assert decisions[-1] == Decision([70], "learner")


@pytest.mark.parametrize(
    ("mode", "u", "cause"),
    [
        ("manual", [101], "heater = 101 is outside 0 to 100"),
        ("manual", [math.nan], "outside"),
        ("manual", [1, 2], "expected 1 values"),
        ("off", [1], "only manual"),
    ],
)
def test_a_bad_change_of_mode_changes_nothing(mode, u, cause):
    controller, _ = spied()
    with pytest.raises(InvalidInputError, match=cause):
        controller.set_mode(mode, u)
    assert controller.mode == "learning"


@pytest.mark.parametrize("power", [-48.0, 48.0])
def test_a_battery_that_loses_its_server_does_not_ride_through_an_alarm_limit(power):
    inputs = [{"name": "power", "low": -50, "high": 50, "safe": 0}]
    config = Config.parse({"inputs": inputs, "outputs": [{"name": "charge", "low": 5, "high": 95}]})
    alone, charge, held = Controller(config), 50.0, 0
    for step in range(12):
        decision = Decision([power], "learner", "")
        if step < 4:
            alone.follow(PlainReading([charge], 0.0), decision)
        else:
            decision = alone.step(PlainReading([charge], 0.0))
            held += decision.u == [power]
        charge += decision.u[0] / 8
    assert 5 < charge < 95
    assert held > 0
