import numpy as np
import pytest

from pronc_simulators.catalogue import make_plant
from pronc_simulators.plant import Run
from pronc_simulators.sites.hall import Hall
from pronc_simulators.sites.house import House
from pronc_simulators.sites.linear import Linear


@pytest.mark.parametrize("name", ["hall", "house", "battery"])
def test_asking_what_an_action_would_cost_changes_nothing(name):
    asked, plain = make_plant(name), make_plant(name)
    for u in np.random.default_rng(0).uniform(
        asked.site.low, asked.site.high, (50, len(asked.site.low))
    ):
        asked.cost(asked.site.high)
        cost = asked.cost(u)
        asked.advance(u)
        plain.advance(u)
        assert cost == plain.site.bill
        assert asked.measure() == plain.measure()


def test_a_forecasts_first_row_is_the_next_step():
    house = House()
    house.reset(0)
    forecast = house.details()["forecast"]
    for k in range(house.horizon):
        house.step(house.applied)
        now = house.details("unforecast")
        assert "forecast" not in now
        assert forecast["keep_low"][k] == now["keep_low"]
        assert forecast["setpoint"][k] == now["setpoint"]
        outdoor, _, price = forecast["context"][k] - now["context"]
        assert price == 0
        assert 0 < abs(outdoor) < 6


def test_a_signal_with_no_forecast_is_not_given_away():
    hall = Hall()
    hall.reset(0)
    load, wet_bulb = hall.forecast()["context"].T
    assert np.isnan(load).all()
    assert np.isfinite(wet_bulb).all()


def test_a_priced_site_charges_for_its_range_and_does_not_declare_it():
    house = House()
    house.reset(0)
    house.step(house.applied)
    cold = house.keep_low[1] - 2
    assert house.cost(cold) == house.bill
    assert house.cost(cold, "priced") == pytest.approx(house.bill + 2 * 0.25)
    assert house.details("priced").keys() == {"time", "applied", "context", "setpoint"}


@pytest.mark.parametrize(
    ("most", "penalty", "plan"), [(3, 9, [0, 3, 0]), (2, 9, [1, 2, 0]), (2, 1.5, [0, 2, 0])]
)
def test_hindsight_buys_when_it_is_cheapest_and_only_what_is_worth_the_penalty(most, penalty, plan):
    store, prices = Linear(np.eye(1), np.eye(1)), np.array([[2.0], [1.0], [5.0]])
    keep = np.array([[0.0], [0.0], [3.0]]), np.full((3, 1), 10.0)
    found = store.cheapest(np.zeros(1), np.zeros((3, 1)), prices, most, keep, penalty)
    assert found.ravel() == pytest.approx(plan)


def test_the_reference_stays_in_range_and_the_clock_goes_on_when_a_run_repeats():
    plant = make_plant("battery")
    run, policy = Run(plant), plant.comparators()["reference"].policy
    for _ in range(plant.steps + 200):
        run.follow(policy)
    assert run.figures()["out_of_range"] == 0
    assert run.plant.details()["time"] == plant.details()["time"] + 900 * run.steps
