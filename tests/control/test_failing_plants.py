"""Sensors and actuators that fail in closed loop, beside a plain PI loop on the same noise."""

import math
import random

import numpy as np
import pytest

from benchmarks.conditions.room import DAY, Room, room_config
from benchmarks.conditions.runs import Setup, probing, run
from benchmarks.conditions.scripted import scripted, trusting
from benchmarks.conditions.sensors import KINDS
from pronc_control.config import Config
from pronc_control.steps import PlainReading
from tests.control.actuators import ACTUATORS

ONSET = 600
drivers = pytest.mark.parametrize("driver", ["baseline", "probing"])


class Session:
    """One input and one output under a controller, with a note of every condition."""

    def __init__(self, table, driver="baseline"):
        config = Config.parse(table)
        scripts = {"baseline": None, "probing": probing(config, 0), "greedy": greedy}
        self.controller, self.named = trusting(scripted(config, scripts[driver])), set()

    def __call__(self, y, applied=()):
        self.decision = self.controller.step(PlainReading([y], 1.0, applied))
        self.named |= self.kinds
        return self.decision.u[0]

    @property
    def kinds(self):
        return {condition.kind for condition in self.controller.conditions}


def greedy(sample):
    """Presses on an error far harder than the baseline does, as a confident learner would."""
    return sample.applied + 0.5 * (sample.baseline - sample.applied) + 3 * (21 - sample.y)


class PlainPI:
    def __init__(self, table):
        self.loop, self.sum = table["baseline"]["loops"][0], table["inputs"][0]["nominal"]

    def __call__(self, y, applied=()):
        push = self.loop["kp"] * (21 - y)
        u = min(max(self.sum + push, 0), 100)
        if (self.sum + push - u) * push <= 0:
            self.sum += push / self.loop["ti_steps"]
        return u


def live(control, room, steps, sensor=lambda k, y: y, actuator=lambda k, u: u, readback=False):
    """Return the room's true temperatures, and the powers that it got."""
    rows, applied = [], ()
    for k in range(steps):
        power = actuator(k, control(sensor(k, room.read()), applied))
        applied = [power] if readback else ()
        room.heat(power)
        rows.append((room.temperature, power))
    return np.array(rows).T


def cost(temperatures):
    return np.mean((temperatures - 21) ** 2)


def hot_end_config(limits):
    table = room_config(nominal=45)
    table["outputs"] = [{"name": "air", "setpoint": 200} | limits]
    table["baseline"]["loops"][0] |= {"kp": 1.5, "ti_steps": 30}
    return table


def hot_end(control, steps, probe_lag, block=200.0, draught=lambda k: 0.0):
    """`probe_lag(k)` is None while the probe is in the block, and else how slowly it cools."""
    gauss, probe, rows = random.Random(0).gauss, block, []
    for k in range(steps):
        u, lag = control(probe + gauss(0, 0.2)), probe_lag(k)
        block += (20 + 4 * u - block) / 50 - draught(k) * (block - 20)
        probe += (block - probe) / 3 if lag is None else (30 - probe) / lag
        rows.append((block, u))
    return np.array(rows).T


@drivers
@pytest.mark.parametrize(
    ("limits", "lag"),
    [
        ({"low": 150, "high": 260}, 15),
        ({"low": 150, "high": 260}, 1),
        ({"low": 150, "high": 260}, 40),
        ({"high": 260}, 15),
        ({}, 15),
    ],
)
def test_a_probe_that_falls_out_shuts_the_heater_off(driver, limits, lag):
    session = Session(hot_end_config(limits), driver)
    block, u = hot_end(session, 1500, lambda k: lag if k >= ONSET else None)
    assert not u[ONSET + 120 : ONSET + 200 if lag > 30 else None].any()
    assert "unresponsive" in session.kinds
    assert block[ONSET + 200 :].max() < 230


@pytest.mark.parametrize("mode", ["frozen", "shadow"])
def test_a_probe_that_falls_out_is_found_in_every_automatic_mode(mode):
    session = Session(hot_end_config({"low": 150, "high": 260}) | {"mode": mode}, "probing")
    _, u = hot_end(session, ONSET + 120, lambda k: 15 if k >= ONSET else None)
    assert (u[-1], "unresponsive" in session.kinds) == (0, True)


def test_a_moving_setpoint_does_not_let_a_frozen_loop_wind_up():
    controller, gauss = Session(room_config()).controller, random.Random(0).gauss
    for k in range(1500):
        y = gauss(21, 0.03) if k < 100 else 20.95
        [u] = controller.step(PlainReading([y], 1.0, setpoint=[21.2 + 0.1 * math.sin(k / 9)])).u
    assert 50 < u < 65


def test_a_boiler_that_locks_out_in_a_frost_heats_again_when_it_is_back():
    session, back = Session(room_config()), ONSET + 2 * DAY

    def boiler(k, u):
        return 0.0 if ONSET <= k < back else u

    got, _ = live(session, Room(outdoor=2, weather=0.2), back + DAY, actuator=boiler)
    assert "unresponsive" in session.named
    assert got[back + 100 :] == pytest.approx(21, abs=2)
    assert not session.kinds


def test_a_probe_that_was_never_in_is_found_and_an_operator_can_try_again():
    session = Session(hot_end_config({"low": 150, "high": 260}))
    _, u = hot_end(session, 300, lambda k: 5, block=30.0)
    assert (u[50], u[-1], session.decision.source) == (100, 0, "safe")
    session.controller.set_mode("off")
    session(30.1)
    assert "unresponsive" in session.kinds
    session.controller.set_mode("learning")
    block, _ = hot_end(session, 400, lambda k: None, block=30.0)
    assert block[-1] == pytest.approx(200, abs=5)


def test_a_plant_that_really_fell_answers_the_cut_and_gets_its_power_back():
    session = Session(hot_end_config({"low": 150, "high": 260}))
    _, u = hot_end(session, 1500, lambda k: None, draught=lambda k: 0.08 * (k >= ONSET))
    assert np.sum(u[ONSET + 20 :] < 100) < 40
    assert (u[ONSET + 150 :] == 100).all()
    assert session.kinds <= {"alarm", "stuck"}


@drivers
@pytest.mark.parametrize("steps_per_degree", [12, 30])
def test_a_heater_that_is_too_small_for_a_cold_snap_stays_at_full_power(driver, steps_per_degree):
    session, room = Session(room_config(), driver), Room()

    def weather(k, y):
        room.outdoor = 8 - min(max(k - ONSET, 0) / steps_per_degree, 28)
        return y

    temperatures, u = live(session, room, ONSET + 5 * DAY, weather, readback=True)
    assert (u[np.argmax(temperatures < 10) :] > 99.9).all()
    assert session.named == {"alarm"}


@pytest.mark.parametrize("driver", ["baseline", "probing", "greedy"])
@pytest.mark.parametrize("stuck_at", [20.8, 19.5, 21.2, None])
def test_a_frozen_reading_is_named_and_does_no_more_harm_than_under_the_baseline(driver, stuck_at):
    def freezing():
        last = []

        def sensor(k, y):
            if not ONSET <= k < ONSET + 72:
                last[:] = [y]
                return y
            return stuck_at or last[0]

        return sensor

    session = Session(room_config(), driver)
    got, _ = live(session, Room(), ONSET + DAY, freezing())
    plain, _ = live(PlainPI(room_config()), Room(), ONSET + DAY, freezing())
    assert abs(got[ONSET:] - 21).max() <= abs(plain[ONSET:] - 21).max() + 1
    assert "frozen" in session.named
    assert not session.kinds


def test_a_smooth_noiseless_reading_that_stops_short_is_frozen():
    session = Session(room_config())
    for k in range(500):
        session(21 + 0.3 * math.sin(min(k, 475) / 25))
    assert session.named == {"frozen"}


@pytest.mark.parametrize("pole", [0.3, -0.3, 0.9])
def test_a_noiseless_reading_that_comes_to_rest_is_not(pole):
    session = Session(room_config())
    for k in range(900):
        session(21 + 0.3 * (math.sin(k / 25) if k < 400 else math.sin(16) * pole ** (k - 400)))
    assert not session.named


@pytest.mark.parametrize("driver", ["baseline", "greedy"])
def test_a_quantised_reading_that_ignores_its_actuator_is_frozen(driver):
    def sensor(k, y):
        return 20.7 if k >= ONSET else round(y, 1)

    session = Session(room_config(), driver)
    got, _ = live(session, Room(), ONSET + 2 * DAY, sensor)
    plain, _ = live(PlainPI(room_config()), Room(), ONSET + 2 * DAY, sensor)
    assert session.kinds == {"frozen"}
    assert got.max() < plain.max() - 3
    assert got[-DAY:].mean() == pytest.approx(21, abs=3)


@pytest.mark.parametrize(
    "spike",
    [lambda rng: 85.0, lambda rng: -127.0, lambda rng: 0.0, lambda rng: rng.uniform(25, 500)],
)
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_spikes_do_not_reach_the_heater(spike, share):
    rng, session = random.Random(1), Session(room_config())

    def sensor(k, y):
        return spike(rng) if k > 100 and rng.random() < share else y

    got, u = live(session, Room(), 1500, sensor)
    clean, _ = live(PlainPI(room_config()), Room(), 1500)
    assert cost(got) < 1.5 * cost(clean)
    assert np.sum(abs(np.diff(u)) > 10) <= 2
    assert session.kinds >= {"flapping"}


@pytest.mark.parametrize("actuator", ACTUATORS.values(), ids=ACTUATORS)
def test_an_honest_readback_costs_the_baseline_nothing(actuator):
    table = room_config(nominal=20)
    got, u = live(Session(table), Room(outdoor=17), 1500, actuator=actuator(), readback=True)
    plain, plain_u = live(PlainPI(table), Room(outdoor=17), 1500, actuator=actuator())
    assert cost(got[ONSET:]) < 1.1 * cost(plain[ONSET:])
    assert np.sum(np.diff(u) > 5) < 1.5 * np.sum(np.diff(plain_u) > 5)


@drivers
@pytest.mark.parametrize("readback", [False, True])
@pytest.mark.parametrize("position", [0.0, 35.0])
def test_a_stuck_actuator_is_named_and_its_release_is_no_worse(driver, readback, position):
    def actuator(k, u):
        return position if ONSET <= k < ONSET + DAY else u

    session, steps = Session(room_config(), driver), ONSET + 3 * DAY
    got, _ = live(session, Room(), steps, actuator=actuator, readback=readback)
    plain, _ = live(PlainPI(room_config()), Room(), steps, actuator=actuator)
    assert session.named & {"stuck", "unresponsive"}
    assert cost(got[ONSET + DAY :]) < 1.1 * cost(plain[ONSET + DAY :])
    assert got.max() < plain.max() + 0.5
    assert not session.kinds


@pytest.mark.parametrize("sensor", KINDS)
@pytest.mark.parametrize("name", ["steady_room", "saturated_room"])
def test_a_reading_that_is_steady_because_the_plant_is_raises_nothing(name, sensor):
    setup = Setup(name, sensor, active=False, readback=False, seed=2)
    assert not any(controller.conditions for controller in run(setup))
