import itertools
import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.sites.drive import drive
from benchmarks.sites.trace import record
from pronc_simulators import local
from pronc_simulators.catalogue import make_plant
from pronc_simulators.datacenter import DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.plant import replay
from pronc_simulators.remote import Simulation
from pronc_simulators.sites.house import House


def simulate(server, *arguments):
    result = server.run("simulate", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", ["lds", "datacenter"])
def test_the_defaults_beat_the_baseline(name):
    plant = make_plant(name)
    assert local.run(plant).cost.mean() < replay(plant, plant.baseline().policy).mean()


@pytest.mark.parametrize("plant", ["lds", "datacenter"])
def test_the_server_shows_the_same_regret_as_the_command(shared_server, plant):
    summary = simulate(shared_server, plant, "--steps", "200")
    shown = {
        sample.labels["comparator"]: sample.value
        for family in text_string_to_metric_families(shared_server.get("/metrics"))
        for sample in family.samples
        if sample.labels.get("session") == summary["session"]
        and sample.labels.get("basis") == "measured"
    }
    regrets = {name: figures["regret"] for name, figures in summary["comparators"].items()}
    assert shown == pytest.approx(regrets)
    assert summary["regret"] == regrets["baseline"]


def test_the_table_gives_a_regret_that_follows_from_its_costs(shared_server):
    table = shared_server.run("simulate", "lds", "--steps", "200").stdout.replace(",", "")
    figures = re.search(r"\(auto\) +(\S+)\n +baseline +(\S+) +(\S+)", table).groups()
    ours, baseline, regret = map(float, figures)
    assert regret / 200 == pytest.approx(ours - baseline, abs=0.001 * (1 + ours + baseline))


def test_the_same_run_twice_uses_two_sessions_and_matches_a_run_in_process(client):
    plant, controller = LDS(300), {"kind": "combine"}
    first, second = (Simulation(client, plant, controller) for _ in range(2))
    assert list(first.run()) == list(second.run()) == list(range(1, 301))
    assert first.session.name != second.session.name
    in_process = local.run(plant, local.configure(plant, controller)).cost.mean()
    assert (
        first.summary()["mean_cost"] == second.summary()["mean_cost"] == pytest.approx(in_process)
    )


def test_a_site_in_process_is_told_its_ranges_setpoints_and_forecasts():
    run = local.run(make_plant("house", 200))
    assert run.u.tolist() == drive(House(), seed=0, steps=200).trace.u.tolist()


def test_a_site_through_a_server_pays_what_the_benchmark_measures(shared_server):
    summary, house = simulate(shared_server, "house", "--steps", "200", "--seed", "1"), House()
    for shown, trace in (
        (summary, drive(house, seed=1, steps=200).trace),
        (summary["comparators"]["baseline"], record(house, house.conventional, 1, 200)),
        (summary["comparators"]["reference"], record(house, house.reference, 1, 200)),
    ):
        assert shown["mean_cost"] == pytest.approx(trace.figures().bill)
        assert shown["out_of_range"] == trace.figures().outside
    assert summary["fallback_steps"] == 0


def test_an_endless_run_goes_past_the_plants_last_step(client, name):
    simulation = Simulation(client, DataCenter(10, context=True), session=name)
    assert list(itertools.islice(simulation.run(pace=0.001, endless=True), 25))[-1] == 25
    assert simulation.summary()["session"] == name


def test_a_resumed_sites_clock_goes_on_and_its_reference_plans_from_there(client, name):
    first = Simulation(client, make_plant("battery", 70), session=name)
    list(first.run())
    second = Simulation(client, make_plant("battery", 200), session=name)
    assert second.plant.details()["time"] == first.plant.details()["time"] + 900
    list(second.run())
    reference = second.summary()["comparators"]["reference"]
    assert reference["out_of_range"] == 0
    assert reference["mean_cost"] < second.summary()["baseline_mean_cost"]


def test_an_unknown_plant_is_refused_with_the_known_ones(shared_server):
    result = shared_server.run("simulate", "boiler")
    assert result.returncode != 0
    assert "'boiler' is not one of hall, house, battery, lds" in result.stderr
