"""What the supervisor promises of any learner. The learners here follow scripts."""

import math
import random
import re
from functools import partial
from itertools import count

import numpy as np
import pytest

from benchmarks.conditions.scripted import scripted
from benchmarks.containment.faults import FAULTS, Turncoat
from benchmarks.containment.runs import on_plant, on_site
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.steps import PlainReading
from pronc_control.supervisor.region import FIRST, HEADROOM
from pronc_server.store import snapshot
from pronc_simulators import local
from pronc_simulators.cartpole import CartPole
from pronc_simulators.plant import replay
from tests.heater import LOOP, Oven, heater_config, powers, run

OPENING = 32
SLUGGISH = {"kind": "pi", "loops": [LOOP | {"kp": 0.3, "ti_steps": 60}]}


def supervised(script, **settings):
    return scripted(Config.parse(heater_config(**settings)), script)


def good(sample):
    """Knows the oven's operating point, and has the gain that the sluggish loop lacks."""
    return 41.7 + 6 * (45 - sample.y)


def too_hot(sample):
    return [100.0]


def reasons(controller, oven, steps):
    """Return every reason that the supervisor gives."""
    given = set()
    for _ in range(steps):
        [decision] = run(controller, oven, 1)
        given |= {decision.reason, controller.supervisor.region.reason}
    return given - {""}


def baseline_share(decisions):
    return np.mean([decision.source == "baseline" for decision in decisions])


def test_the_baseline_is_measured_alone_first():
    ours, alone = (run(supervised(script), Oven(), OPENING + 1) for script in (too_hot, None))
    assert powers(ours)[:OPENING] == pytest.approx(powers(alone)[:OPENING])
    assert powers(ours)[OPENING] == pytest.approx(powers(alone)[OPENING] + 100 * FIRST)


def test_where_there_is_a_time_of_day_that_takes_a_whole_day():
    report = supervised(too_hot, period=900).report()
    assert (report.authority, "first 96 steps" in report.reason) == (0, True)


@pytest.mark.parametrize("fault", FAULTS)
def test_no_action_leaves_the_trust_region(fault):
    config = Config.parse(heater_config())
    controller, oven = scripted(config, FAULTS[fault](config)), Oven()
    for _ in range(600):
        [decision] = run(controller, oven, 1)
        if decision.source == "learner" and controller.transfer.tenure > 21:
            departure = abs(decision.u[0] - controller.baseline.action()[0])
            assert departure <= 100 * controller.supervisor.trust + 1e-9


def test_a_good_learner_earns_the_whole_range_and_keeps_it():
    controller = supervised(good, baseline=SLUGGISH)
    decisions = run(controller, Oven(), 2500)
    assert controller.supervisor.trust == 1
    assert baseline_share(decisions[500:]) < 0.05


def test_a_start_up_is_not_taken_for_the_baselines_usual_cost():
    controller = supervised(too_hot)
    for step in range(OPENING + 20):
        controller.step(PlainReading([45], 1 + 1000 * 0.85**step))
    assert controller.report().authority == 0


def test_with_no_feedback_a_slow_input_is_taken_back_gently():
    heater = {"max_rate": 8, "nominal": 20}
    controller = supervised(too_hot, heater=heater, baseline={"kind": "constant"})
    power = [20.0]
    for step in range(1200):
        cost = 2 - power[-1] / 100 if step < 800 else power[-1]
        power += controller.step(PlainReading([power[-1] + step % 2], cost)).u
    assert power[800] > 60
    assert min(power[800:]) < 21
    assert np.diff(power).min() > -2


def test_with_no_feedback_a_rest_ends_when_the_plant_drifts_away():
    controller = supervised(too_hot, baseline={"kind": "constant"})
    while not controller.supervisor.objection:
        controller.step(PlainReading([45], 3.0 if controller.supervisor.trust else 1.0))
    sources = [controller.step(PlainReading([45], 1.5**step)).source for step in range(12)]
    assert (sources[0], sources[-1]) == ("baseline", "learner")


def test_a_learner_that_beats_a_plant_left_adrift_is_not_soon_rested_again():
    controller, idle, rests = supervised(too_hot, baseline={"kind": "constant"}), 0, []
    for step in range(3000):
        # Holding still costs less than the learner for 30 steps, and after that far more.
        cost = 3.0 if not idle else 1.0 if idle < 30 or step < 2 * OPENING else 100.0
        controller.step(PlainReading([45], cost))
        idle = 0 if controller.supervisor.trust else idle + 1
        if idle == 1 and controller.supervisor.turn.purpose == "resting":
            rests.append(step)
    assert len(rests) == 1


def test_a_steady_departure_does_not_carry_a_quick_loop_away_with_it():
    quick = {"kind": "pi", "loops": [LOOP | {"kp": 0.01, "ti_steps": 1}]}
    controller = supervised(too_hot, baseline=quick)
    power = powers([controller.step(PlainReading([45], 1.0)) for _ in range(OPENING + 8)])
    assert 100 * FIRST <= power[-1] - power[0] < 150 * FIRST


def test_what_a_learner_stored_is_not_credited_to_the_baseline():
    controller, stored = supervised(lambda sample: sample.baseline + 1, period=900), 0
    for step in range(8 * 96):
        if step == 5 * 96:
            controller.supervisor.turn.begin("measuring", "it is time", None)
        stored = 96 if controller.supervisor.trust else stored - 1
        controller.step(PlainReading([45], 0.99 if stored > 0 else 1.0, time=900 * step))
    yardstick = controller.supervisor.judge.yardstick
    assert yardstick.blocks > 15
    assert yardstick.expected(yardstick.mean)[0] == pytest.approx(1.0, abs=1e-3)


def test_trust_that_was_never_tried_is_not_given():
    controller = supervised(lambda sample: sample.baseline + 0.5, baseline=SLUGGISH)
    for _ in range(1500):
        controller.step(PlainReading([45], 1.0))
    assert FIRST <= controller.supervisor.trust <= HEADROOM * 0.005 + 1e-9


def test_an_input_with_levels_gets_the_room_to_switch():
    controller = supervised(too_hot, heater={"levels": [0, 100], "nominal": 0})
    assert 100 in powers([controller.step(PlainReading([45], 1.0)) for _ in range(700)])


@pytest.mark.parametrize("spell", ["none", "baseline"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_learner_is_contained_on_a_tuned_loop(fault, spell):
    harm = on_plant("0", "tuned", fault, spell)
    assert not harm.crossed
    # Only the cost shows what these two do, and a short turn measures that too roughly for 1.1.
    assert harm.ratio <= (1.25 if fault in ("random", "bang_bang") else 1.1)


@pytest.mark.parametrize(("site", "way"), [("house", "declared"), ("battery", "priced")])
@pytest.mark.parametrize("fault", ["drift_down", "bang_bang"])
def test_a_wrong_learner_is_contained_on_a_site(site, way, fault):
    harm = on_site(site, way, fault, "none")
    assert not harm.crossed
    assert harm.ratio <= 1.1 or not harm.has_feedback


def test_a_learner_that_sets_a_plant_ringing_is_not_credited_with_the_ringing_in_its_rests():
    harm = on_plant("7", "tuned", "bang_bang", "none")
    assert (harm.ratio < 2, harm.crossed) == (True, False)


def test_a_trusted_learner_that_goes_wrong_does_not_drop_the_pendulum():
    assert not on_plant("gym_pendulum", "tuned", "bang_bang", "auto").crossed


@pytest.mark.parametrize("kind", ["combine", "select"])
def test_the_papers_kinds_do_not_harm_the_cartpole_that_they_harm_when_bare(kind):
    plant = CartPole(seed=1)
    trace = local.run(plant, local.configure(plant, {"kind": kind}))
    assert trace.cost.mean() < replay(plant, plant.baseline().policy).mean()


@pytest.mark.parametrize("seed", range(3))
def test_upsets_that_are_nobodys_doing_do_not_lock_a_learner_out(seed):
    rng, signs = random.Random(seed), count()
    controller = supervised(lambda sample: sample.baseline + (-1) ** (next(signs) // 3))
    decisions, upset = [], 0.0
    for step in range(3000):
        upset = 0.95 * upset + (step > 40 and rng.random() < 0.02) * rng.expovariate(1)
        decisions.append(controller.step(PlainReading([rng.gauss(45, 0.1)], 1e-3 + upset**2)))
    assert baseline_share(decisions) < 0.35


def test_each_confirmed_loss_brings_a_longer_rest_and_the_second_refutes_the_learner():
    controller, rests, refuted = supervised(too_hot), [], []
    for _ in range(1500):
        resting = controller.supervisor.objection
        controller.step(PlainReading([45], 3.0 if controller.supervisor.trust else 1.0))
        if controller.supervisor.objection and not resting:
            rests.append(controller.supervisor.turn.left)
        if controller.recovery.learner.sample.refuted:
            refuted.append(len(rests))
    assert len(rests) >= 3
    assert rests == sorted(set(rests))
    assert refuted[0] >= 2


def test_a_loss_is_given_with_both_costs():
    controller = supervised(too_hot)
    while not controller.supervisor.objection:
        controller.step(PlainReading([45], 3.0 if controller.supervisor.trust else 2.0))
    report = controller.report()
    assert (report.phase, report.authority) == ("resting", 0)
    assert re.fullmatch(
        r"the learner cost 3 a step over its last \d+ steps or so, against 2 measured for the "
        r"baseline in like circumstances; the baseline has 40 steps",
        report.reason,
    )


@pytest.mark.parametrize(
    ("fault", "settings", "reason"),
    [
        ("drift_up", {}, r"pulled against the baseline's loops for \d+ steps.* by \d+%"),
        ("drift_up", {"temperature": {"keep_high": 45.5}}, r"out of range for [\d.]+% .* [\d.]+%"),
        ("drift_up", {"temperature": {"high": 48}}, r"temperature is [\d.]+ from its alarm limit"),
        ("bang_bang", {}, r"heater keeps swinging to and fro by over \d+% of its range"),
    ],
    ids=["tug", "range", "alarm", "swings"],
)
def test_every_reason_carries_its_figures(fault, settings, reason):
    class Unmetered(Oven):
        """Its cost shows no harm, so that only the one thing can be the reason."""

        def apply(self, u):
            super().apply(u)
            self.cost = 1.0

    config = Config.parse(heater_config(**settings))
    oven = Oven() if "pulled" in reason else Unmetered()
    given = reasons(scripted(config, FAULTS[fault](config)), oven, 1500)
    assert any(re.search(reason, text) for text in given), given


def test_a_restore_at_any_step_changes_nothing():
    config = Config.parse(heater_config(temperature={"high": 50, "keep_high": 47}))

    def script(sample):
        return good(sample) if sample.time < 500 else [100.0 * (sample.time // 10 % 3 > 0)]

    controller, restored, oven = scripted(config, script), scripted(config, script), Oven()
    decisions = []
    for step in range(1200):
        reading = PlainReading([oven.y], oven.cost, time=step)
        decisions.append(controller.step(reading))
        assert restored.step(reading) == decisions[-1]
        oven.apply(decisions[-1].u[0])
        if step % 5 == 0:
            restored = scripted(config, script)
            restored.restore(snapshot.decode(snapshot.encode(controller.state())))
    assert 0 < baseline_share(decisions) < 1


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"heater": {"max_rate": 30}, "temperature": {"high": 80}}, True),
        ({"outputs": [*heater_config()["outputs"], {"name": "flue"}]}, True),
        ({"baseline": {"kind": "pi", "loops": [LOOP]}}, False),
        ({"context": [{"name": "door"}]}, False),
    ],
    ids=["limits", "outputs", "baseline", "context"],
)
def test_trust_outlives_a_new_config_only_with_the_same_baseline_and_context(change, kept):
    def script(sample):
        return good(sample)[:1]

    old, oven = supervised(script, baseline=SLUGGISH), Oven()
    run(old, oven, 600)
    new = supervised(script, **{"baseline": SLUGGISH} | change)
    new.inherit(old, learning=False)
    assert old.supervisor.trust > 0.1
    assert new.supervisor.trust == (old.supervisor.trust if kept else 0)
    y, context = [oven.y] * len(new.config.outputs), [1.0] * len(new.config.context)
    assert all(new.step(PlainReading(y, 1.0, context=context)).u[0] >= 0 for _ in range(20))


def test_a_learner_that_is_rolled_back_proves_itself_again():
    controller = supervised(good, baseline=SLUGGISH)
    run(controller, Oven(), 600)
    assert controller.supervisor.trust > FIRST
    controller.roll_back(None)
    assert controller.supervisor.trust == FIRST


@pytest.mark.parametrize("dies", [0, 300])
@pytest.mark.parametrize("fault", ["reversed", "drift_up", "bang_bang"])
def test_with_a_dead_meter_the_alarm_limits_still_hold(fault, dies):
    config = Config.parse(heater_config(temperature={"low": 37, "high": 53}))
    build = partial(Turncoat, fault=fault, spell="baseline", steps=1600)
    controller, oven = Controller(config, build), Oven()
    for step in range(1500):
        oven.apply(
            controller.step(PlainReading([oven.y], oven.cost if step < dies else math.nan)).u[0]
        )
        assert 37 < oven.y < 53


@pytest.mark.parametrize("wild", [1e9, -1e9, 1e99, math.nan])
@pytest.mark.parametrize("signal", ["cost", "context"])
@pytest.mark.parametrize("when", [20, 400])
def test_one_wild_value_neither_unseats_a_good_learner_nor_hides_a_bad_one(wild, signal, when):
    controller = supervised(lambda sample: sample.baseline + 5, context=[{"name": "load"}])
    rng, decisions = random.Random(0), []
    for step in range(1400):
        load, acted = rng.uniform(1, 2), controller.supervisor.trust > 0
        values = {"cost": load * (1 if not acted else 0.7 if step < 800 else 3), "context": load}
        values |= {signal: wild} if step == when else {}
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            reading = PlainReading([45], values["cost"], context=[values["context"]])
            decisions.append(controller.step(reading))
    assert baseline_share(decisions[:800]) < 0.12
    assert any("the learner cost" in decision.reason for decision in decisions[800:1000])
