"""A site as a `Plant`, to be driven through a server or served over a protocol."""

import copy
from typing import Any, ClassVar, Self

from pronc_control.arrays import Array
from pronc_simulators.plant import Comparator, Plant, Policy
from pronc_simulators.sites.battery import Battery
from pronc_simulators.sites.hall import Hall
from pronc_simulators.sites.house import House
from pronc_simulators.sites.site import START, Site


class SitePlant(Plant):
    """The cost is the bare bill. A run longer than the site's own repeats its scenario."""

    SITE: ClassVar[type[Site]]

    def __init__(self, steps: int | None = None, seed: int = 0) -> None:
        super().__init__(steps, seed)
        self.site = self.SITE()
        self._y = self.site.reset(seed)

    def config(self) -> dict[str, Any]:
        return self.site.config()

    def measure(self) -> Array:
        return self._y

    def context(self) -> tuple[float, ...]:
        return tuple(self.site.context[self.site.t].tolist())

    def details(self) -> dict[str, Any]:
        return self.site.details()

    def out_of_range(self) -> bool:
        return self.site.outside(self._y) > 0

    def cost(self, u: Array) -> float:
        return copy.copy(self.site).act(u)

    def _move(self, u: Array) -> None:
        self._y = self.site.step(u)
        self.site.t %= self.site.steps

    def resume(self, step: int) -> None:
        self.t, self.site.t = step, step % self.site.steps
        self.site.time = START + step * self.site.period

    def clone(self) -> Self:
        return copy.deepcopy(self)

    def baseline(self) -> Comparator:
        return Comparator(self.site.conventional())

    def comparators(self) -> dict[str, Comparator]:
        return super().comparators() | {"reference": Comparator(self._reference())}

    def _reference(self) -> Policy:
        """A plan suits the state that it starts from, so each repeat of the run gets a new one."""
        site = copy.deepcopy(self.site)
        plan = site.reference()

        def control(t: int, y: Array) -> Array:
            nonlocal plan
            if site.t == site.steps:
                site.t = 0
                plan = site.reference()
            u = plan(site.t, y)
            site.act(u)
            return u

        return control


class HallPlant(SitePlant):
    name, SITE, DEFAULT_STEPS = "hall", Hall, Hall.steps


class HousePlant(SitePlant):
    name, SITE, DEFAULT_STEPS = "house", House, House.steps


class BatteryPlant(SitePlant):
    name, SITE, DEFAULT_STEPS = "battery", Battery, Battery.steps
