import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.rig import REPOSITORY
from benchmarks.sites.catalogue import APART, SITES
from benchmarks.sites.comparators import FILE, SEEDS, comparators, measure
from benchmarks.sites.drive import drive
from benchmarks.sites.trace import record
from pronc_control.config import Config

needs_energyplus = pytest.mark.skipif(
    not (find_spec("pyenergyplus") and find_spec("sinergym")), reason="run `make sites` first"
)


def test_the_file_has_every_site_and_nothing_else():
    assert json.loads(FILE.read_text()).keys() == {f"{n} {seed}" for n in SITES for seed in SEEDS}


@pytest.mark.parametrize("name", SITES)
def test_a_site_has_a_valid_config_a_safe_baseline_and_a_saving_to_share(name):
    Config.parse(SITES[name]().config())
    for seed in SEEDS:
        usual, best = comparators(name, seed)
        assert usual.alarms == best.alarms == 0
        most = 1.0 if name in APART else 0.95
        assert best.score < most * usual.score
        assert best.second_half < most * usual.second_half


@pytest.mark.parametrize(
    "name",
    [
        *("house", "racks", "cold_room", "thermostat_1", "economiser_1", "solar_1", "tank_1"),
        pytest.param("office", marks=needs_energyplus),
    ],
)
def test_the_figures_on_file_are_what_is_measured(name):
    # Of several equally cheap plans, a solver may pick any, so only the scores must agree.
    for kept, measured in zip(comparators(name, 0), measure(name, 0), strict=True):
        assert measured.score == pytest.approx(kept.score, rel=2e-3)


def test_the_figures_count_travel_starts_and_alarms():
    tank = SITES["tank_1"]()
    hourly = record(tank, lambda: lambda t, y: np.array([t % 4 == 1.0]), seed=0, steps=96).figures()
    assert (hourly.starts, hourly.travel) == (24, 48)
    idle = record(tank, lambda: lambda t, y: np.zeros(1), seed=0, steps=96)
    assert idle.figures().alarms == (idle.y < 40).sum() > 0
    assert idle.figures().outside == (idle.y < 52).mean()


def test_a_controller_that_runs_its_baseline_is_the_conventional_controller():
    house = SITES["house"]()
    alone = record(house, house.conventional, seed=0, steps=1000)
    driven = drive(house, seed=0, settings={"mode": "shadow"}, steps=1000)
    assert {decision.source for decision in driven.decisions} == {"baseline"}
    assert driven.trace.score.mean() == pytest.approx(alone.score.mean(), rel=0.01)


def test_the_command_prints_a_share_that_follows_from_the_scores():
    command = [sys.executable, "-m", "benchmarks.sites", "battery", "--seeds", "0"]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    name, _, shares, ratio, *_ = output.splitlines()[2].strip("| ").split(" | ")
    usual, best = comparators(name, 0)
    expected = (1 - float(ratio)) / (1 - best.score / usual.score)
    assert float(shares.split(" / ")[0]) == pytest.approx(expected, abs=0.02)
