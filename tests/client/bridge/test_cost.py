import math

import pytest
from pydantic import TypeAdapter

from pronc.bridge.cost import Cost, Term

VALUES, SETPOINTS = {"t": 23.0, "fan": -4.0, "tariff": 0.5}, {"t": 20.0}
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
    assert metered([0, 9], periods=3, kind="counter")[1] == 3


def test_a_counters_first_reading_a_gap_and_a_reset_cost_nothing_known():
    costs = metered([500, math.nan, 520, 0, 7], kind="counter")
    assert all(map(math.isnan, costs[:4]))
    assert costs[4] == 7
