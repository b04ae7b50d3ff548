"""Every site by name, and the groups that are reported together."""

from collections.abc import Callable
from functools import partial

from benchmarks.sites.cold_room import ColdRoom
from benchmarks.sites.eastman import Eastman
from benchmarks.sites.energyplus.datacenter import Cooling, Facility, Thermostat
from benchmarks.sites.energyplus.heated import Shop, Warehouse
from benchmarks.sites.energyplus.office import Office
from benchmarks.sites.racks import Racks
from benchmarks.sites.variants.climates import (
    GranadaOffice,
    NewYorkThermostat,
    SydneyCooling,
    TokyoOffice,
)
from benchmarks.sites.variants.draws import KINDS, variant
from pronc_simulators.sites.battery import Battery
from pronc_simulators.sites.hall import Hall
from pronc_simulators.sites.house import House
from pronc_simulators.sites.site import Site

MAIN: dict[str, Callable[[], Site]] = {
    "datacenter_facility": Facility,
    "datacenter_cooling": Cooling,
    "datacenter_thermostat": Thermostat,
    "office": Office,
    "house": House,
    "hall": Hall,
    "racks": Racks,
    "battery": Battery,
}
APART: dict[str, Callable[[], Site]] = {"cold_room": ColdRoom, "eastman": Eastman}
"""These stay out of the mean: one has next to nothing to save, and the other needs a slow start."""

DEVELOPMENT: dict[str, Callable[[], Site]] = {
    **{f"{kind}_1": partial(variant, kind, 1) for kind in KINDS},
    "office_tokyo": TokyoOffice,
    "datacenter_sydney": SydneyCooling,
    "warehouse": Warehouse,
}
HELD_OUT: dict[str, Callable[[], Site]] = {
    **{f"{kind}_2": partial(variant, kind, 2) for kind in KINDS},
    "office_granada": GranadaOffice,
    "datacenter_new_york": NewYorkThermostat,
    "shop": Shop,
}
"""For checking a design, not for making it. docs/scorecard.md says which have been studied."""

GROUPS = {"main": MAIN, "apart": APART, "development": DEVELOPMENT, "held-out": HELD_OUT}
SITES = {name: make for group in GROUPS.values() for name, make in group.items()}
