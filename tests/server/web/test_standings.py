import pytest

from pronc_api.v1.trials_pb2 import GetSavingsResponse
from pronc_control.trial import Interval, Result, Schedule
from pronc_control.trial import Standing as TrialStanding
from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import TroubleStanding
from pronc_server.trials.words import findings
from pronc_server.web.standings import describe


@pytest.mark.parametrize(
    ("per_step", "outcome", "amount"),
    [
        (Interval(2, 1, 3), "saving", "2 EUR a step less (1 to 3), which adds up to 48 EUR a day"),
        (Interval(-2, -3, -1), "loss", "2 EUR a step more (1 to 3), which adds up to 48 EUR a day"),
        (Interval(2, -1, 5), "", ""),
        (None, "", ""),
    ],
)
def test_only_an_interval_that_excludes_zero_is_given_as_an_amount(per_step, outcome, amount):
    share = per_step and Interval(*(end / 10 for end in per_step))
    trial = TrialStanding((Schedule(8, 2, start=0),), 99, "learner", Result(12, share, per_step))
    status = Status("house", period=3600, cost_unit="EUR", trial=trial)
    shown = describe(TroubleStanding(status, []))["trial"]
    assert (shown["outcome"], shown["amount"]) == (outcome, amount)


@pytest.mark.parametrize(("unit", "adds_up"), [("kW", False), ("$/h", False), ("kWh", True)])
def test_a_cost_that_is_a_rate_is_never_added_up_in_its_own_unit(unit, adds_up):
    saving = Interval(2, 1, 3)
    trial = TrialStanding((Schedule(8, 2, start=0),), 99, "learner", Result(12, None, saving))
    shown = describe(TroubleStanding(Status("hall", period=60, cost_unit=unit, trial=trial), []))
    reply = GetSavingsResponse(basis="measured", cost_unit=unit, per_step=saving._asdict())
    for text in (shown["trial"]["amount"], next(findings(reply))):
        assert (f"2 {unit} " in text, "adds up" in text) == (True, adds_up)
    assert (shown["regret_unit"] == unit) == adds_up
