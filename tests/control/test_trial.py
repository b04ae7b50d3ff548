"""The order of a trial's turns, and what they do to a controller."""

import json
from collections import Counter
from itertools import pairwise

import pytest

from benchmarks.conditions.scripted import scripted, trusting
from benchmarks.trials.study import Batch, outcomes
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_control.steps import PlainReading
from pronc_control.trial import Schedule, Trial
from tests.heater import Oven, heater_controller


def turns(trial, times):
    return [trial.advance(time) or trial.turn for time in times]


def started(**schedule):
    trial = Trial()
    trial.start(Schedule(10, 2, **schedule))
    return trial


@pytest.mark.parametrize("round_turns", [2, 10])
def test_the_baseline_has_one_turn_of_each_round_at_an_even_chance_of_each_place(round_turns):
    sides = turns(started(round_turns=round_turns), range(0, 10_000 * round_turns, 10))
    rounds = [sides[i : i + round_turns] for i in range(0, len(sides), round_turns)]
    assert {sides.count("baseline") for sides in rounds} == {1}
    places = Counter(sides.index("baseline") for sides in rounds)
    assert all(abs(places[place] - 1000 / round_turns) < 50 for place in range(round_turns))


def test_a_stored_trial_keeps_its_order_in_later_releases():
    schedule = Schedule(10, 2, seed=7, start=1_704_067_200.0)
    assert "".join(schedule.side(number)[0] for number in range(16)) == "lblblbbllbblbllb"


def test_the_order_depends_on_the_clock_and_not_on_which_steps_were_seen():
    whole = turns(started(), range(5, 1000))
    trial = started()
    turns(trial, range(5, 123))
    restarted = Trial()
    restarted.restore(json.loads(json.dumps(trial.state())))
    assert turns(restarted, range(678, 1000, 3)) == whole[678 - 5 :: 3]


def test_a_stopped_trial_gives_no_turns_and_is_remembered():
    trial = started()
    with pytest.raises(InvalidInputError, match="running already"):
        trial.start(Schedule(20, 2))
    turns(trial, range(35))
    trial.stop()
    assert set(turns(trial, range(35, 99))) == {""}
    with pytest.raises(InvalidInputError, match="none is running"):
        trial.stop()
    trial.start(Schedule(20, 2))
    turns(trial, range(100, 141))
    assert [(s.start, s.end) for s in trial.standing.schedules] == [(0, 34), (100, None)]
    assert trial.standing.turns == 3 + 2


def long_turn(side, start):
    """Return a schedule whose first turn, if it begins at this time, is this side's."""
    seed = next(s for s in range(99) if Schedule(1e6, 0, seed=s, start=start).side(0) == side)
    return Schedule(1e6, 0, seed=seed)


def on_trial(side):
    """Return a controller whose next steps, from time 0, are in a long turn of this side."""
    controller = heater_controller()
    controller.trial.start(long_turn(side, start=0.0))
    return controller


@pytest.mark.parametrize("side", ["learner", "baseline"])
@pytest.mark.parametrize(("mode", "source"), [("off", "safe"), ("manual", "manual")])
def test_a_turn_never_overrides_a_mode(side, mode, source):
    controller = on_trial(side)
    assert controller.step(PlainReading([45], time=0)).turn == side
    controller.set_mode(mode)
    decision = controller.step(PlainReading([45], time=1))
    assert (decision.source, decision.turn) == (source, "")


def test_a_turn_never_overrides_an_alarm():
    controller = on_trial("learner")
    decisions = [controller.step(PlainReading([80 + time], time=time)) for time in range(20)]
    assert (decisions[-1].source, decisions[-1].turn) == ("baseline", "learner")
    assert decisions[-1].u == [0]


def test_hand_overs_are_bumpless_and_the_baseline_has_its_turns_to_itself():
    controller, oven, decisions = heater_controller(), Oven(), []
    controller.trial.start(Schedule(60, 10))
    for time in range(900):
        decisions.append(controller.step(PlainReading([oven.y], oven.cost, time=time)))
        oven.apply(decisions[-1].u[0])
    assert {d.source for d in decisions if d.turn == "baseline"} == {"baseline"}
    changes = [(a, b) for a, b in pairwise(decisions) if a.turn != b.turn and a.source != b.source]
    assert len(changes) > 3
    assert all(before.u == after.u for before, after in changes)


@pytest.mark.parametrize("power", [-40.0, 40.0])
@pytest.mark.parametrize("ranged", [True, False])
@pytest.mark.parametrize("way", ["trial", "shadow"])
def test_a_hand_over_never_parks_an_idle_battery_out_of_range(power, ranged, way):
    """Its baseline has no feedback, so nothing would take back what a fading action added."""
    ends = {"keep_low": 10, "keep_high": 90} if ranged else {"low": 10, "high": 90}
    inputs = [{"name": "power", "low": -50, "high": 50, "safe": 0}]
    config = Config.parse({"inputs": inputs, "outputs": [{"name": "charge", **ends}]})
    for steps in (2, 5, 6, 7):  # for which the learner has charged it, or drained it
        controller = trusting(scripted(config, lambda _: [power]))
        charge, applied = 50.0, []
        for time in range(40):
            if time == steps and way == "trial":
                controller.trial.start(long_turn("baseline", start=float(time)))
            elif time == steps:
                controller.set_mode("shadow")
            applied.append(
                controller.step(PlainReading([charge], 0.0, applied[-1:], time=time)).u[0]
            )
            charge += applied[-1] / 8
        assert 10 <= charge <= 90
        assert applied[-1] == 0
        assert steps > 5 or applied[steps] == power  # bumpless, where there is room for it


def test_a_trial_with_default_turns_finds_what_paired_runs_of_the_battery_show(tmp_path):
    [found] = outcomes(Batch("reference", "battery", seeds=1, lots=1), tmp_path)
    assert found.truth > 0.05
    assert found.truth - 0.03 < found.share.low < found.share.high < found.truth + 0.03
