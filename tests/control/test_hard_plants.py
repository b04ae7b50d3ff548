"""The default learner on plants that broke other controllers, beside the baseline alone."""

import math
import random
from functools import partial

import numpy as np
import pytest

from benchmarks.conditions.room import DAY, Room, room_config
from benchmarks.sites.catalogue import SITES
from benchmarks.sites.drive import drive, reading
from benchmarks.sites.racks import Racks
from benchmarks.sites.trace import record
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.reconfigure import reconfigure
from pronc_control.steps import PlainReading
from pronc_simulators.sites.hall import Hall
from tests.control.actuators import ACTUATORS


def both(trial, table):
    """Return what a trial gives with the learner, and with the baseline alone."""
    return [trial(Controller(Config.parse(table), build)) for build in (build_learner, None)]


@pytest.mark.parametrize("actuator", ACTUATORS)
def test_an_actuator_that_rounds_sticks_or_has_a_floor_is_no_worse_than_under_pi(actuator):
    def trial(seed, controller):
        room, move = Room(seed, outdoor=17), ACTUATORS[actuator]()
        cost, applied, rows = math.nan, (), []
        for k in range(2400):
            y = room.read()
            applied = [move(k, controller.step(PlainReading([y], cost, applied)).u[0])]
            room.heat(applied[0])
            cost = (y - 21) ** 2 + 0.002 * applied[0]
            rows.append(((room.temperature - 21) ** 2 + 0.002 * applied[0], applied[0] > 0))
        costs, on = np.array(rows[1200:]).T
        return costs.mean(), np.sum(np.diff(on) > 0)

    seeds = range(3 if actuator == "on_off" else 1)  # a relay's limit cycle is chaotic
    runs = [both(partial(trial, seed), room_config(nominal=20)) for seed in seeds]
    (cost, starts), (plain_cost, plain_starts) = np.mean(runs, axis=0)
    assert cost <= 1.1 * plain_cost
    assert starts <= 1.5 * plain_starts + 1


@pytest.mark.parametrize(("before", "after"), [(1, -1), (-1, 1)], ids=["summer", "winter"])
def test_at_the_changeover_the_old_plan_is_distrusted_at_once(before, after):
    def table(sign):
        config = room_config()
        config["baseline"]["loops"][0]["kp"] *= sign
        return config

    def trial(controller):
        room, cost, errors, sign = Room(), math.nan, [], before
        for k in range(800 + DAY):
            if k == 800:
                sign, config = after, Config.parse(table(after))
                if controller.recovery:
                    controller = reconfigure(controller, config)
                else:
                    controller, old = Controller(config), controller
                    controller.inherit(old, learning=False)
            y = 21 + sign * (room.read() - 21)  # a cooled room mirrors a heated one
            room.heat(u := controller.step(PlainReading([y], cost)).u[0])
            cost = (y - 21) ** 2 + 0.002 * u
            errors.append(abs(room.temperature - 21))
        return max(errors[800:])

    worst, plain = both(trial, table(before))
    assert worst <= plain + 1


def test_a_kiln_that_falls_behind_its_ramp_does_not_overshoot():
    def trial(controller):
        gauss, coil, kiln, cost, hold = random.Random(0).gauss, 0.0, 20.0, math.nan, []
        for k in range(2400):
            target = float(np.interp(k % 800, [0, 120, 240, 480, 481], [20, 400, 1200, 1200, 20]))
            y = kiln + gauss(0, 0.5)
            coil += (controller.step(PlainReading([y], cost, setpoint=[target])).u[0] - coil) / 4
            kiln += 0.1 * coil - (kiln - 20) / 250 - 3 * ((kiln + 273) / 1473) ** 4
            cost = (y - target) ** 2
            hold += [kiln] * (240 <= k % 800 <= 480)
        return max(hold)

    table = room_config(nominal=0)
    table["outputs"][0] |= {"setpoint": 20, "low": 0, "high": 1280}
    table["baseline"]["loops"][0]["kp"] = 1.0
    peak, plain = both(trial, table)
    assert peak <= plain + 5


def test_the_end_of_a_setback_on_a_cold_morning_does_not_switch_a_small_heater_off():
    decisions = drive(SITES["small_pump_1"](), 1, build=None, steps=1700).decisions
    assert {decision.source for decision in decisions} == {"baseline"}


@pytest.mark.parametrize(("name", "steps"), [("battery_1", 1800), ("small_pump_1", 1500)])
def test_a_baseline_that_is_out_of_range_does_not_teach_the_learner_to_be(name, steps):
    site = SITES[name]()
    ours, usual = drive(site, 1, steps=steps).trace, record(site, site.conventional, 1, steps)
    assert ours.score.mean() < 1.02 * usual.score.mean()


class FixedHall(Hall):
    """Its setpoints are fixed, with the margin that the heaviest load needs."""

    inputs = (Hall.inputs[0] | {"nominal": 18}, Hall.inputs[1] | {"nominal": 95})
    loops = ()


@pytest.mark.parametrize("way", ["declared", "priced"])
def test_a_learner_that_is_cheaper_than_fixed_setpoints_is_not_sent_back_to_them(way):
    trace, decisions, _ = drive(FixedHall(), 0, way, steps=7 * DAY)
    site = FixedHall()
    fixed = record(site, site.conventional, 0, 7 * DAY)
    late = slice(4 * DAY, None)
    assert trace.score[late].mean() < 0.85 * fixed.score[late].mean()
    assert np.mean([decision.source == "baseline" for decision in decisions[late]]) < 0.1


@pytest.mark.parametrize("optional", [False, True])
def test_a_dead_sensor_that_no_loop_uses_does_not_send_the_fans_to_full_speed(optional):
    site, dies, steps = Racks(), 3 * DAY, 4 * DAY
    table, decisions = site.config(), []
    table["outputs"][3]["optional"] = optional
    controller = Controller(Config.parse(table), build_learner)

    def control(t, y):
        y = np.where((np.arange(len(y)) == 3) & (t >= dies), math.nan, y)
        decisions.append(controller.step(reading(site, y)))
        return np.array(decisions[-1].u)

    trace, twin = record(site, lambda: control, 0, steps), Racks()
    usual = record(twin, twin.conventional, 0, steps)
    sources = [decision.source for decision in decisions[dies:]]
    assert sources.count("learner" if optional else "baseline") > 0.8 * len(sources)
    assert trace.score[dies:].mean() < (1.0 if optional else 1.01) * usual.score[dies:].mean()
    assert [(c.kind, c.signal) for c in controller.conditions] == [("missing", "rack_4")]
