"""Bills, ranges and forecasts: the first weeks of some sites, beside their conventional control."""

from functools import cache

import numpy as np
import pytest

from benchmarks.sites.catalogue import SITES
from benchmarks.sites.drive import drive, reading
from benchmarks.sites.trace import record
from pronc_control.auto.plan import planner
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_server.store import snapshot

STEPS, LATE = 1536, slice(768, None)


@cache
def comparators(name):
    site = SITES[name]()
    return [record(site, build, 0, STEPS) for build in (site.conventional, site.reference)]


@cache
def run(name, way="declared"):
    return drive(SITES[name](), 0, way, steps=STEPS)


def share(name, trace):
    usual, best = (other.score[LATE].mean() for other in comparators(name))
    return (usual - trace.score[LATE].mean()) / (usual - best)


@pytest.mark.parametrize(
    ("name", "way", "least"),
    [
        ("house", "declared", 0.6),
        ("house", "unforecast", 0.5),
        ("hall", "declared", 0.8),
        ("house", "priced", 0.2),
        ("battery", "declared", 0.8),
        ("battery", "priced", 0.3),
        ("thermostat_1", "declared", 0.4),
    ],
)
def test_it_makes_much_of_the_possible_saving_and_keeps_the_range(name, way, least):
    trace, _, controller = run(name, way)
    assert share(name, trace) > least
    ours, usual = (np.mean(each.outside[LATE] > 0) for each in (trace, comparators(name)[0]))
    assert ours < usual + 0.03
    assert (trace.figures().alarms, controller.recovery.failures) == (0, 0)


@pytest.mark.parametrize(
    ("name", "most"), [("cold_room", 1.05), ("floor_2", 1.05), ("tank_2", 1.0)]
)
def test_finding_a_penalty_that_is_hidden_in_the_cost_does_little_harm(name, most):
    site = SITES[name]()
    usual = record(site, site.conventional, 0)
    assert drive(SITES[name](), 0, "priced").trace.score.sum() < most * usual.score.sum()


def test_a_staged_compressor_stays_on_its_levels_and_costs_no_more_than_its_thermostat():
    trace, decisions, _ = run("cold_room")
    assert {decision.u[0] for decision in decisions} == {0, 1, 2}
    assert not np.array_equal(trace.u, comparators("cold_room")[0].u)
    assert trace.score.mean() < 1.02 * comparators("cold_room")[0].score.mean()


def test_the_band_in_which_a_dial_acts_is_found():
    loops = run("thermostat_1").controller.recovery.learner.loops
    assert loops.outputs == [0]
    assert loops.bands[0] == pytest.approx([0], abs=0.3)


def test_the_plan_shows_the_coming_day_within_its_range_and_what_binds_it():
    trace, decisions, controller = run("house")
    plan, site = controller.recovery.learner.plan(), trace.site
    coming = slice(STEPS, STEPS + 96)
    assert plan.u.shape == plan.y.shape == plan.deviation.shape == (96, 1)
    np.testing.assert_array_equal(plan.keep_low[:90], site.keep_low[coming][:90])
    assert plan.u[0] == pytest.approx(decisions[-1].u, abs=0.5)
    assert np.all((plan.y[:30] > plan.keep_low[:30]) & (plan.y[:30] < plan.keep_high[:30]))
    dear = plan.context[:, 2] == plan.context[:, 2].max()
    assert plan.u[dear].mean() < plan.u[~dear].mean()
    assert "held at its" in plan.binding


def controlled(name, step, steps):
    """Run a site with `step(t, controller, reading)` in the place of the controller's own."""
    site = SITES[name]()
    controller = Controller(Config.parse(site.config()), build_learner)

    def control(t, y):
        return np.array(step(t, controller, reading(site, y)).u)

    return record(site, lambda: control, 0, steps), controller


def test_a_price_forecast_that_is_upside_down_does_little_harm():
    def misled(t, controller, now):
        if now.forecast:
            now.forecast.context[:, 0] = 0.57 - now.forecast.context[:, 0]
        return controller.step(now)

    assert share("battery", controlled("battery", misled, STEPS)[0]) > 0.7


def test_a_failed_solve_gives_the_baselines_action_and_is_counted(monkeypatch):
    decisions = []

    def failing(t, controller, now):
        if t == 400:
            monkeypatch.setattr(planner, "least_distance", lambda *_: None)
        decisions.append(controller.step(now))
        return decisions[-1]

    _, controller = controlled("battery", failing, 430)
    assert (decisions[-1].source, decisions[-1].u) == ("baseline", [0.0])
    assert controller.report().solve_failures == 30


@pytest.mark.parametrize("name", ["thermostat_1", "cold_room"])
def test_a_restore_changes_no_action_with_forecasts_levels_or_an_inner_loop(name):
    def restoring(t, controller, now):
        if t % 53 == 0:
            fresh = Controller(controller.config, build_learner)
            fresh.restore(snapshot.decode(snapshot.encode(controller.state())))
            vars(controller).update(vars(fresh))
        return controller.step(now)

    np.testing.assert_array_equal(controlled(name, restoring, 700)[0].u, run(name).trace.u[:700])


def test_it_plans_on_when_an_optional_sensor_dies():
    site = SITES["racks"]()
    table = site.config()
    table["outputs"] = [table["outputs"][0] | {"optional": True}, *table["outputs"][1:]]
    controller = Controller(Config.parse(table), build_learner)

    def control(t, y):
        y[0] = np.nan if t > 900 else y[0]
        return np.array(controller.step(reading(site, y)).u)

    trace = record(site, lambda: control, 0, 1300)
    assert trace.bill[1000:].mean() < 0.97 * comparators("hall")[0].bill[1000:1300].mean()
    assert np.isnan(controller.recovery.learner.plan().y[:, 0]).all()
    assert controller.recovery.failures == 0
