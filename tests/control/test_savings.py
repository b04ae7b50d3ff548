"""The measured saving, on made-up histories whose truth is known."""

import math

import numpy as np
import pytest

from pronc_control.clock import DAY
from pronc_control.config import Config
from pronc_control.savings import pacing, spoilage
from pronc_control.savings.account import settle
from pronc_control.savings.tally import Steps, Tally
from pronc_control.settings import InvalidInputError
from pronc_control.trial import Result, Schedule, Standing

HOUR = 3600.0
CONFIG = Config.parse(
    {
        "period": HOUR,
        "inputs": [{"name": "heat", "low": 0, "high": 10, "safe": 0}],
        "outputs": [{"name": "air"}],
        "context": [{"name": "outdoor"}, {"name": "noise"}],
    }
)


class History:
    """Hourly steps. The bill follows the weather, which lasts for days."""

    def __init__(self, saving=0.2, days=48, seed=0, round_turns=2, noise=0.5):
        rng = np.random.default_rng(seed)
        self.schedule = Schedule(2 * DAY, DAY, round_turns, seed, start=0.0)
        time = HOUR * np.arange(24 * days + 1)
        self.number = (time // (2 * DAY)).astype(int)
        sides = [self.schedule.side(number) for number in range(self.number[-1] + 1)]
        learner = np.array(sides)[self.number] == "learner"
        outdoor = np.repeat(np.convolve(rng.normal(size=days + 3), [1, 1, 1], "valid"), 24)
        outdoor = outdoor[: len(time)]
        bill = 10 - outdoor + rng.normal(0, noise, len(time))
        one, never = np.ones((len(time), 1)), np.zeros((6, len(time)), bool)
        self.steps = Steps(
            *(time, bill * (1 - saving * learner), 5 * one, 21 * one, np.nan * one),
            *(20 * one, np.inf * one, np.column_stack([outdoor, rng.normal(size=len(time))])),
            *(learner, ~learner, *never[:3], learner.copy(), *never[3:]),
        )

    def turn(self, number, hours=slice(None)):
        return np.flatnonzero(self.number == number)[hours]

    def account(self, page=None, **dates):
        tally, rows = Tally(CONFIG), list(range(len(self.steps.time)))
        for first in range(0, len(rows), page or len(rows)):
            tally.add(self.steps.take(rows[first : first + (page or len(rows))]), self.schedule)
        return settle(tally, Standing((self.schedule,), self.steps.time[-1], "", Result()), **dates)


@pytest.mark.parametrize(("round_turns", "days"), [(2, 20), (2, 48), (5, 80)])
@pytest.mark.parametrize("saving", [0, 0.2])
def test_the_interval_holds_the_truth_nine_times_in_ten(saving, round_turns, days):
    shares = [History(saving, days, seed, round_turns).account().share for seed in range(60)]
    assert sum(share.low <= saving <= share.high for share in shares) >= 50
    assert np.mean([share.value for share in shares]) == pytest.approx(saving, abs=0.01)


def test_the_weather_is_taken_out_of_the_interval():
    history = History()
    adjusted = history.account()
    history.steps.context[:] = np.nan
    plain = history.account()
    assert adjusted.adjusted_for[0] == "outdoor"
    assert adjusted.share.high - adjusted.share.low < (plain.share.high - plain.share.low) / 3


def test_equal_costs_are_no_saving_whatever_the_rounding():
    history = History()
    history.steps.cost[:] = np.where(history.steps.learners_turn, 0.3, 0.1 + 0.2)
    low, high = history.account().share[1:]
    assert low < 0 < high


def test_a_saving_on_a_plant_that_earns_is_still_positive():
    history = History()
    history.steps.cost[:] = np.where(history.steps.learners_turn, -11, -10)
    assert history.account().share.value == pytest.approx(0.1)


def test_a_baseline_that_costs_nothing_has_an_amount_but_no_share():
    history = History()
    history.steps.cost[:] = np.where(history.steps.learners_turn, -2, 0)
    account = history.account()
    assert (account.share, account.per_step.value) == (None, pytest.approx(2))


def test_the_washout_is_not_measured():
    history = History()
    before = history.account().per_step.value
    history.steps.cost[history.steps.time % (2 * DAY) < DAY] *= 7
    assert history.account().per_step.value == before


@pytest.mark.parametrize("stored", [0.4, -0.4])
def test_the_interval_reaches_towards_the_truth_when_the_turn_before_still_shows(stored):
    """The learner keeps a store fuller, or emptier. Filling it costs, and draining it pays."""
    missed = 0
    for seed in range(10):
        history, level = History(seed=seed), 0.0
        for t, learners in enumerate(history.steps.learners_turn):
            history.steps.cost[t] += 10 * stored * (learners - level)
            level += (learners - level) / 16
        value, low, high = history.account().share
        assert (value - 0.2) * stored < 0
        missed += not low < 0.2 < high
    assert missed <= 1


def test_pages_of_any_length_give_one_result():
    history = History()
    history.steps.u[::3] = 0
    whole, paged = history.account(), history.account(page=37)
    assert paged.share == pytest.approx(whole.share)
    assert paged.conduct["learner"].starts_per_day == whole.conduct["learner"].starts_per_day


@pytest.mark.parametrize("wild", [5e6, 1e99, 1e300])
@pytest.mark.parametrize("column", ["cost", "context"])
def test_one_wild_value_claims_nothing(column, wild):
    history = History(saving=0)
    number = next(n for n in range(2) if history.schedule.side(n) == "baseline")
    getattr(history.steps, column)[history.turn(number, 30)] = wild
    assert history.account().per_step.low < 0


def test_too_few_rounds_give_a_wait_and_no_figure():
    early = History(days=13).account()
    assert (early.per_step, early.rounds, early.wait) == (None, 3, 7 * DAY)
    assert History(days=19).account().left_out == {spoilage.UNFINISHED: 1}
    assert History(days=19).account().per_step is None
    assert History(days=20).account().per_step is not None


def test_the_wait_allows_for_a_round_that_is_spoiled_already():
    history = History(days=15)
    assert history.account().wait == 5 * DAY
    history.steps.halted[history.turn(6)] = True
    assert history.account().wait == 9 * DAY


def test_dates_choose_the_turns_and_past_dates_promise_no_wait():
    history = History()
    history.steps.cost[history.steps.learners_turn & (history.steps.time >= 24 * DAY)] *= 1.5
    assert (
        history.account(until=24 * DAY).share.low > 0 > history.account(since=24 * DAY).share.high
    )
    past = history.account(since=4 * DAY, until=12 * DAY)
    assert (past.rounds, past.per_step, past.wait) == (2, None, None)


@pytest.mark.parametrize(
    ("column", "hours", "cause"),
    [
        ("halted", slice(3, 4), "the mode was off, manual or shadow"),
        ("alone", slice(30, 36), "the server was out of reach"),
        ("safe", slice(30, 36), "a fault held the plant at its safe values"),
        ("overridden", slice(30, 36), "something else drove the plant"),
        ("cost", slice(30, 36), "costs are missing"),
    ],
)
@pytest.mark.parametrize("number", [4, 5])
def test_a_spoiled_turn_is_named_and_its_costs_count_for_nothing(number, column, hours, cause):
    history = History()
    getattr(history.steps, column)[history.turn(number, hours)] = np.nan if column == "cost" else 1
    account = history.account()
    assert account.left_out == {cause: 1, spoilage.NO_PARTNER: 1}
    assert account.entries[number].left_out == cause
    history.steps.cost[history.turn(number)] *= 100
    assert history.account().share == account.share


def test_the_plants_own_controller_may_take_the_baselines_turns_only():
    history = History()
    history.steps.delegated[1:] = history.steps.baselines_turn[:-1]
    assert not history.account().left_out
    history.steps.delegated[:] = True
    assert history.account().left_out["something else drove the plant"] == 12


def test_a_silence_is_named_as_one_stretch():
    history = History()
    time = history.steps.time
    history.steps = history.steps.take((time < 8 * DAY) | (time >= 15.5 * DAY))
    account = history.account()
    assert account.left_out == {spoilage.NO_STEPS: 3, "steps are missing": 1}
    assert (account.entries[4].start, account.entries[4].end) == (8 * DAY, 14 * DAY)


def test_a_plant_that_rests_at_night_or_meters_seldom_is_measured():
    history = History()
    history.steps.cost[1::2] = np.nan
    history.steps = history.steps.take(history.steps.time % DAY < 16 * HOUR)
    account = history.account()
    assert not account.left_out
    assert account.share.low < 0.2 < account.share.high


def test_a_saving_bought_with_comfort_and_wear_shows():
    history = History()
    steps = history.steps
    cold = steps.learners_turn & (steps.time % DAY // HOUR % 12 >= 9)
    steps.y[cold], steps.u[cold] = 18, 0
    steps.alarm[history.turn(0, slice(2, 9))] = steps.alarm[history.turn(1, 5)] = True
    learner, baseline = history.account().conduct.values()
    assert (learner.any_outside, learner.excess[0], baseline.any_outside) == (0.25, 2, 0)
    assert (learner.starts_per_day[0], learner.travel_per_day[0]) == (2, 20)
    assert (learner.alarms, baseline.alarms, baseline.travel_per_day[0]) == (1, 1, 0)


def test_an_input_whose_lowest_level_is_not_zero_still_has_starts():
    history, heat = History(), {"name": "heat", "low": 0, "high": 10, "safe": 2, "levels": [2, 5]}
    history.steps.u[::3] = 2
    tally = Tally(Config.parse(CONFIG.model_dump() | {"inputs": [heat]}))
    tally.add(history.steps, history.schedule)
    assert next(iter(tally.turns.values())).starts == [8]


def lag(steps):
    return (1 - np.exp(-np.arange(256) / steps))[:, None, None]


def default_turn(pace, response, cycle=DAY, **asked):
    config = CONFIG.model_copy(update={"period": pace})
    return pacing.schedule(config, pacing.Request(**asked), pacing.Habits(pace, response, cycle))


@pytest.mark.parametrize("pace", [0.01, 1, 60, 900, DAY])
def test_the_washout_outlasts_the_plants_memory_up_to_a_day(pace):
    for steps in (1, 10, 50):
        schedule = default_turn(pace, lag(steps))
        assert schedule.washout >= min(3 * steps * pace, DAY)
        assert schedule.washout <= 2 * (10 + 4 * steps) * pace
        assert schedule.measured >= schedule.washout


@pytest.mark.parametrize("response", [None, lag(400), np.arange(256.0)[:, None, None]])
def test_a_store_of_heat_or_charge_gets_two_days_with_the_first_dropped(response):
    assert default_turn(900, response)[:2] == (2 * DAY, DAY)


def cycle_of(*context, setpoint=21.0):
    targets = np.full((len(context[0]), 3), np.nan)
    targets[:, 0] = setpoint
    return pacing.cycle(np.hstack([*context, targets]), outputs=1)


def test_only_a_daily_plant_is_measured_in_whole_days():
    assert default_turn(300, lag(2)).measured == DAY
    assert default_turn(300, lag(2), cycle=0).measured < DAY / 3
    rng = np.random.default_rng(0)
    white, shifts = rng.normal(size=(168, 1)), np.arange(168)[:, None] % 24 // 8
    assert cycle_of(white, shifts + white / 3) == DAY
    assert cycle_of(white, white.cumsum(axis=0), 0 * white) == 0
    assert cycle_of(white[:30]) == DAY, "too short a record cannot rule it out"


@pytest.mark.parametrize("first_hour", [0, 60, 140])
@pytest.mark.parametrize(("days", "weekly"), [(5, True), (6, True), (7, False), (1, False)])
def test_a_setpoint_that_has_days_off_shows_a_weekly_cycle(days, weekly, first_hour):
    day, hour = np.divmod((first_hour + np.arange(169)) % 168, 24)
    setpoint = np.where((day < days) & (hour >= 8) & (hour < 18), 21.0, 16.0)
    assert (cycle_of(np.ones((169, 1)), setpoint=setpoint) == pacing.WEEK) == weekly


def test_an_outage_is_no_day_off():
    setpoint = np.where(np.arange(169) % 24 < 12, 21.0, 16.0)
    setpoint[30:80] = np.nan
    assert cycle_of(0 * setpoint[:, None], setpoint=setpoint) == DAY


def test_only_a_plant_that_stores_much_is_measured_in_whole_weeks():
    assert default_turn(900, lag(400), pacing.WEEK)[:2] == (8 * DAY, DAY)
    assert default_turn(300, lag(2), pacing.WEEK).measured == DAY


def test_either_length_may_be_given_alone():
    assert default_turn(900, lag(400), block=DAY)[:2] == (DAY, DAY / 2)
    assert default_turn(900, lag(400), washout=0)[:2] == (DAY, 0)
    assert default_turn(900, lag(400), baseline_share=0.1).round_turns == 10


@pytest.mark.parametrize(
    ("field", "asked"),
    [
        ("block", {"block": 0}),
        ("block", {"block": math.nan}),
        ("block", {"block": math.inf}),
        ("block", {"block": 1000}),
        ("block", {"block": DAY, "washout": DAY}),
        ("washout", {"washout": -1}),
        ("baseline_share", {"baseline_share": 0}),
        ("baseline_share", {"baseline_share": 0.9}),
    ],
)
def test_a_bad_request_names_its_field(field, asked):
    with pytest.raises(InvalidInputError, match=f"^{field}: "):
        default_turn(900, lag(3), **asked)
