import math

import pytest
from pydantic import TypeAdapter

from pronc.bridge.cost import Cost, Term

VALUES, SETPOINTS = {"t": 23.0, "fan": -4.0, "tariff": 0.5}, {"t": 20.0}
NONE = math.nan
TERMS = [
    ({"kind": "squared", "signal": "t", "weight": 2}, 18),
    ({"kind": "absolute", "signal": "t", "target": 25}, 2),
    ({"kind": "band", "signal": "t", "low": 18, "high": 24}, 0),
    ({"kind": "band", "signal": "t", "high": 21}, 2),
    ({"kind": "band", "signal": "t", "low": 26, "squared": True}, 9),
    ({"kind": "energy", "signal": "fan", "price": 3}, 12),
    ({"kind": "energy", "signal": "fan", "price": "tariff"}, 2),
]


def cost_of(*terms):
    return Cost(TypeAdapter(list[Term]).validate_python(terms))


def metered(readings, periods=1, **meter):
    cost = cost_of({"address": 0, **meter})
    return [cost.of_step({}, {}, [reading], periods) for reading in readings]


@pytest.mark.parametrize(("term", "expected"), TERMS)
def test_each_term_charges_what_it_says_and_a_missing_reading_is_not_free(term, expected):
    assert cost_of(term, term).of_step(VALUES, SETPOINTS, []) == 2 * expected
    assert math.isnan(cost_of(term).of_step(dict.fromkeys(VALUES, math.nan), SETPOINTS, []))


def test_a_rate_is_charged_as_it_reads():
    assert metered([3.0, 4.0], kind="rate", weight=2) == [6, 8]


def test_a_counter_is_charged_its_rise_also_when_it_rolls_over():
    assert metered([65_530, 65_534, 3], kind="counter")[1:] == [4, 5]
    assert metered([6553.0, 0.4], kind="counter", scale=0.1)[1] == pytest.approx(1.0)
    assert metered([99_998, 1], kind="counter", type="uint32", rollover=100_000)[1] == 3


def test_a_rise_over_missed_periods_is_shared_between_them():
    assert metered([1, 10], periods=3, kind="counter")[1] == 3


@pytest.mark.parametrize(
    ("totals", "rises"),
    [
        ([500, NONE, 520, 530], [NONE, NONE, NONE, 10]),
        ([500, 520, 3, 10, 10], [NONE, 20, NONE, 7, 0]),  # a reset
        ([500, 520, 0, 0, 0, 600, 620], [NONE, 20, *[NONE] * 4, 20]),
        ([0, 0, 5e6, 5e6 + 20], [NONE, NONE, NONE, 20]),
        ([500, 520, 1, 1, 580, 600], [NONE, 20, NONE, NONE, NONE, 20]),
        ([500, 520, 510, 560, 580], [NONE, 20, NONE, NONE, 20]),
        ([4.2e9, 4.2e9 + 20, 0, 4.2e9 + 60], [NONE, 20, NONE, NONE]),  # no rollover
        ([5e6, 5e6 + 20, 2**32 - 1, 5e6 + 60, 5e6 + 80], [NONE, 20, NONE, NONE, 20]),
        ([5e6, 5e6 + 20, 2**32 - 1, 2**32 - 1, 5e6 + 80], [NONE, 20, NONE, NONE, NONE]),
        ([1, 2, 2, 502, 1002, 1002, 1502], [NONE, 1, 0, NONE, 500, 0, 500]),  # a load starts
    ],
)
def test_a_counter_that_drops_out_leaps_or_is_reset_costs_nothing_known(totals, rises):
    assert metered(totals, kind="counter", type="uint32") == pytest.approx(rises, nan_ok=True)


def test_what_was_used_is_bought_at_the_price_of_its_own_step():
    meter = {"kind": "counter", "address": 0, "price": "tariff"}
    cost = cost_of(meter, {"kind": "energy", "signal": "fan", "price": "tariff"})
    steps = [({"fan": 1, "tariff": p}, {}, [total]) for p, total in ((1, 10), (5, 20), (5, 30))]
    assert [cost.of_step(*step) for step in steps][1:] == [11, 55]
