"""The whole product, untuned, on plants that it was not written for."""

import os
import re
import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest

import pronc
from benchmarks import plants
from benchmarks.rig import REPOSITORY, wait_until
from benchmarks.scorecard.loops import SEEDS
from benchmarks.scorecard.plant import config_table
from benchmarks.scorecard.trial import run_learner, run_loop

MOST = {"tclab_heaters": 1.02, "tclab_dead_time": 1.03, "gym_pendulum": 0.75, "gem_dc_motor": 1.5}
"""What the second half may cost from the detuned loop, over the tuned loop's."""


class Run:
    def __init__(self, client, prefix, name, seed, **settings):
        self.plant, _, detuned = plants.load(name)
        config = config_table(self.plant, detuned, seed) | settings
        self.session = client.open(f"{prefix}-{name}-{seed}", config)
        self.ys, self.costs, self.sources = [self.plant.reset(seed)], [], []

    def reading(self):
        cost = self.costs[-1] if self.costs else None
        return pronc.Reading(self.ys[-1], cost, self.plant.setpoint(len(self.costs)))

    def is_answered(self):
        return self.sources[-1] != "fallback"

    def apply(self, action):
        self.costs.append(self.plant.cost(len(self.costs), self.ys[-1], action.u))
        self.ys.append(self.plant.step(action.u))
        self.sources.append(action.source)


def advance(client, runs, steps):
    for _ in range(steps):
        actions = client.step_many({run.session: run.reading() for run in runs})
        for run in runs:
            run.apply(actions[run.session])


@pytest.mark.parametrize("key", plants.NAMES)
def test_it_beats_the_detuned_loop_and_ends_near_the_tuned_one(key):
    plant, tuned, detuned = plants.load(key)
    learned = [run_learner(plant, detuned, seed) for seed in SEEDS]
    start = fmean(run_loop(plant, detuned, seed).whole for seed in SEEDS)
    best = fmean(run_loop(plant, tuned, seed).second_half for seed in SEEDS)
    assert fmean(run.whole for run in learned) < start
    assert fmean(run.second_half for run in learned) / best <= MOST[key]


def test_each_plant_stays_inside_its_alarm_limits_while_the_server_is_dead(server, name):
    with pronc.connect(server.address) as client:
        runs = [Run(client, name, plant, 0, period=1000, deadline=2) for plant in plants.NAMES]
        advance(client, runs, 750)  # the setpoints change at step 800
        server.kill()
        advance(client, runs, 100)
        server.start()
        wait_until(lambda: advance(client, runs, 1) or all(map(Run.is_answered, runs)))
        advance(client, runs, 200)
    for run in runs:
        assert set(run.sources[750:850]) == {"fallback"}
        assert run.is_answered()
        ys = np.array(run.ys[750:])
        assert ((run.plant.y_low <= ys) & (ys <= run.plant.y_high)).all(), run.plant.name


def test_the_tclab_example_holds_its_setpoint(server):
    command = [sys.executable, REPOSITORY / "examples/tclab_heater.py"]
    environment = os.environ | {"PRONC_SERVER": server.address}
    output = subprocess.check_output(command, env=environment, text=True)
    temperatures = [float(found) for found in re.findall(r"([\d.]+) degC", output)]
    assert temperatures[0] < 25
    assert np.median(np.abs(np.array(temperatures[-3:]) - 45)) < 1
