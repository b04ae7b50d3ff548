"""Healthy closed loops, each of which yields its controller after every step."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from typing import NamedTuple

import numpy as np

from benchmarks import plants
from benchmarks.conditions.room import Room, room_config
from benchmarks.conditions.scripted import Script, scripted, trusting
from benchmarks.conditions.sensors import Silence, sensor
from benchmarks.scorecard.plant import config_table
from benchmarks.sites.catalogue import SITES
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.steps import PlainReading

ROOM_STEPS = 4000
ROOMS = {
    "room": (8.0, 1.0),
    "steady_room": (8.0, 0.0),
    "saturated_room": (-8.0, 0.0),
    "summer_room": (21.0, 1.0),
}
"""The mean outdoor temperature, and the size of the weather. The third's radiator is too small."""


class Setup(NamedTuple):
    name: str
    sensor: str
    active: bool
    """Whether a controller that moves more than the conventional one is in charge."""
    readback: bool
    seed: int


def run(setup: Setup) -> Iterator[Controller]:
    if setup.name in ROOMS:
        return _room(setup)
    return _site(setup) if setup.name in SITES else _plant(setup)


def _site(setup: Setup) -> Iterator[Controller]:
    """The active controller is the site's reference."""
    with closing(SITES[setup.name]()) as site:
        y, config = site.reset(setup.seed), Config.parse(site.config())
        if setup.sensor == "noiseless":
            site._noise = Silence()
        read = sensor(setup.sensor, config, y)
        reference = site.reference() if setup.active else None
        script = reference and (lambda sample: reference(site.t, sample.y))
        controller = trusting(scripted(config, script))
        for _ in range(site.steps):
            details = site.details("priced") | ({} if setup.readback else {"applied": ()})
            cost = math.nan if site.bill is None else site.bill
            decision = controller.step(PlainReading(read(y).tolist(), cost, **details))
            y = site.step(np.array(decision.u))
            yield controller


def _plant(setup: Setup) -> Iterator[Controller]:
    """The conventional loop is the detuned one. The active one is the tuned one, with probing."""
    plant, tuned, detuned = plants.load(setup.name)
    y, cost, u = plant.reset(setup.seed), math.nan, plant.u_nominal
    config = Config.parse(config_table(plant, tuned if setup.active else detuned))
    if setup.sensor == "noiseless" and not setup.name.startswith("tclab"):  # its noise is built in
        plant._noise = Silence()
    read, controller = sensor(setup.sensor, config, y), _controller(config, setup)
    for t in range(plant.steps):
        y, applied = read(y), u.tolist() if setup.readback else ()
        u = np.array(controller.step(PlainReading(y.tolist(), cost, applied, plant.setpoint(t))).u)
        cost, y = plant.cost(t, y, u), plant.step(u)
        yield controller


def _room(setup: Setup) -> Iterator[Controller]:
    room = Room(setup.seed, *ROOMS[setup.name], noise=0.03 * (setup.sensor != "noiseless"))
    config, cost, u = Config.parse(room_config()), math.nan, [50.0]
    read, controller = sensor(setup.sensor, config, np.array([21.0])), _controller(config, setup)
    for _ in range(ROOM_STEPS):
        y = read(np.array([room.read()])).tolist()
        u = controller.step(PlainReading(y, cost, u if setup.readback else ())).u
        cost = (y[0] - 21) ** 2 + 0.002 * u[0]
        room.heat(u[0])
        yield controller


def _controller(config: Config, setup: Setup) -> Controller:
    return trusting(scripted(config, probing(config, setup.seed) if setup.active else None))


def probing(config: Config, seed: int) -> Script:
    """Add to the baseline's action a dither of 5% of each range, which comes and goes."""
    rng, size = np.random.default_rng(seed), 0.05 * np.array([s.span for s in config.inputs])
    signs = (
        sign * on
        for on in cycle([1, 0])
        for _ in range(50)
        for sign in [rng.choice([-1, 1], len(size))] * 4
    )
    return lambda sample: sample.baseline + size * next(signs)
