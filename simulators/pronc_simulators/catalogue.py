"""The plants, by name."""

import inspect
from collections.abc import Callable
from typing import Any

from pronc_control.settings import InvalidInputError
from pronc_simulators.cartpole import CartPole
from pronc_simulators.datacenter import DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.oven import Oven
from pronc_simulators.pendulum import Pendulum
from pronc_simulators.plant import Plant
from pronc_simulators.sites.plant import BatteryPlant, HallPlant, HousePlant

PLANTS: dict[str, Callable[..., Plant]] = {
    plant.name: plant
    for plant in (HallPlant, HousePlant, BatteryPlant, LDS, DataCenter, Pendulum, CartPole, Oven)
}


def make_plant(name: str, steps: int | None = None, seed: int = 0, **variations: Any) -> Plant:
    """Build a plant. `variations` are its own keyword arguments; None leaves one at its default."""
    if name not in PLANTS:
        raise InvalidInputError(f"plant: {name!r} is not one of {', '.join(PLANTS)}")
    given = {key: value for key, value in variations.items() if value is not None}
    if unknown := sorted(given.keys() - inspect.signature(PLANTS[name]).parameters.keys()):
        raise InvalidInputError(f"{unknown[0]}: the plant {name} has no such setting")
    return PLANTS[name](steps, seed, **given)
