"""The EnergyPlus office and data center in other climates and seasons, with the same references."""

from datetime import date

from benchmarks.sites.energyplus.datacenter import Cooling, Thermostat
from benchmarks.sites.energyplus.office import Office


class TokyoOffice(Office):
    """Humid, and lightly furnished."""

    climate, first_day = "JPN_Tokyo.Hyakuri.477150_IWEC", date(2023, 7, 20)
    hottest, furniture = (33.0, 26.0), 4.0


class GranadaOffice(Office):
    """From high summer into autumn, and heavily furnished."""

    climate, first_day = "ESP_Granada.084190_SWEC", date(2023, 8, 10)
    hottest, furniture = (37.0, 20.0), 14.0


class SydneyCooling(Cooling):
    """From summer into autumn, so that the compressors give way to the economisers."""

    climate, first_day = "AUS_NSW.Sydney.947670_IWEC", date(2023, 4, 1)


class NewYorkThermostat(Thermostat):
    """From the last heat of summer to the first cold."""

    climate, first_day = "USA_NY_New.York-J.F.Kennedy.Intl.AP.744860_TMY3", date(2023, 9, 10)
