"""Each kind of variant, drawn from a seed. `variant("floor", 7)` is the same site for everyone."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks.sites.variants.economiser import Economiser
from benchmarks.sites.variants.floor import Floor
from benchmarks.sites.variants.solar import SolarBattery
from benchmarks.sites.variants.tank import Tank
from benchmarks.sites.variants.tariffs import draw_tariff
from benchmarks.sites.variants.zones import Thermostats, Zones
from pronc_simulators.sites.battery import Battery
from pronc_simulators.sites.hall import Hall
from pronc_simulators.sites.house import House
from pronc_simulators.sites.site import Site


def house(rng: Generator, kind: type[House] = House, sizing: float = 2.6) -> Site:
    """`sizing` is the pump's power over the mean loss of heat."""
    size, outdoor = rng.uniform(0.5, 1.6), rng.uniform(-6, 8)
    outward = size * rng.uniform(0.15, 0.3)
    loss = outward * (21 - outdoor)
    return kind(
        air=size * rng.uniform(1, 3),
        fabric=size * rng.uniform(8, 35),
        inward=size * rng.uniform(0.8, 1.6),
        outward=outward,
        most_heat=sizing * loss,
        usual_heat=0.7 * loss,
        sun=size * rng.uniform(1, 3),
        outdoor=outdoor,
        warming=rng.uniform(-6, 6),
        preheat=min(5 / sizing**1.2, 4.0),
        tariff=draw_tariff(rng),
    )


def zones(rng: Generator, kind: type[Zones], count: int, workdays: int, cooling: bool) -> Site:
    """A cooling plant is small enough to fall behind on the hottest days."""
    outdoor, outward = (
        rng.uniform(26, 30) if cooling else rng.uniform(-4, 7),
        rng.uniform(0.07, 0.12),
    )
    return kind(
        count=count,
        cooling=cooling,
        workdays=workdays,
        air=rng.uniform(0.5, 1.1),
        fabric=rng.uniform(3, 12),
        inward=rng.uniform(0.3, 0.6),
        outward=outward,
        most=1.5 + outward * (outdoor - 16) if cooling else 3 * outward * (21 - outdoor),
        outdoor=outdoor,
        early=4.0 if cooling else 1.5,
        tariff=draw_tariff(rng),
    )


def hall(rng: Generator, kind: type[Hall] = Hall, wet_bulb: tuple[float, float] = (12, 24)) -> Site:
    return kind(
        load=rng.uniform(330, 480),
        fan_power=rng.uniform(35, 90),
        wet_bulb=rng.uniform(*wet_bulb),
        response=rng.uniform(0.25, 0.6),
    )


def battery(rng: Generator, kind: type[Battery] = Battery) -> Site:
    capacity = rng.uniform(200, 500)
    return kind(
        capacity=capacity,
        power=capacity / rng.uniform(2, 6),
        efficiency=rng.uniform(0.92, 0.97),
        wear=rng.uniform(0.005, 0.02),
        tariff=draw_tariff(rng),
    )


def tank(rng: Generator) -> Site:
    draw = rng.uniform(1, 2)
    capacity, power = draw * rng.uniform(0.6, 1.2), draw * rng.uniform(3, 5)
    return Tank(capacity, power, draw, draw_tariff(rng))


KINDS: dict[str, Callable[[Generator], Site]] = {
    "house": house,
    "small_pump": partial(house, sizing=1.15),
    "floor": partial(house, kind=Floor, sizing=2.0),
    "zones": partial(zones, kind=Zones, count=8, workdays=7, cooling=False),
    "thermostat": partial(zones, kind=Thermostats, count=1, workdays=7, cooling=False),
    "summer": partial(zones, kind=Thermostats, count=4, workdays=5, cooling=True),
    "hall": hall,
    "economiser": partial(hall, kind=Economiser, wet_bulb=(7, 11)),
    "battery": battery,
    "solar": partial(battery, kind=SolarBattery),
    "tank": tank,
}


def variant(kind: str, draw: int) -> Site:
    return KINDS[kind](np.random.default_rng([zlib.crc32(kind.encode()), draw]))
