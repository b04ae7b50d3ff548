"""Every site by name, and the groups that are reported together."""

from collections.abc import Callable

from benchmarks.sites.cold_room import ColdRoom
from benchmarks.sites.eastman import Eastman
from benchmarks.sites.energyplus.datacenter import Cooling, Facility, Thermostat
from benchmarks.sites.energyplus.office import Office
from benchmarks.sites.racks import Racks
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

SITES = MAIN | APART
GROUPS = {"main": list(MAIN), "apart": list(APART)}
