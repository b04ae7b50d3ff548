"""The plants that load the service. Each gives a reading, and takes an action."""

import copy
import math
import random
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from benchmarks.tanks import Tanks, tanks_config
from pronc.values import Details, Reading, to_step
from pronc_api.v1.control_pb2 import Step
from pronc_control.config import MAX_CONTEXT, MAX_INPUTS, Config
from pronc_control.forecast import MAX_FORECAST
from pronc_simulators.sites.site import FORECAST_EVERY, Site


class LoadPlant(ABC):
    def __init__(self, name: str, config: dict[str, Any]) -> None:
        self.name, self.config, self.number = name, Config.parse(config), 0

    @abstractmethod
    def now(self) -> tuple[list[float], float | None, Details]:
        """Return the arguments of this step's `session.step`."""

    @abstractmethod
    def _move(self, u: list[float]) -> None: ...

    def reading(self) -> Reading:
        y, cost, details = self.now()
        return Reading(y, cost, **details)

    def message(self) -> Step:
        step = to_step(self.reading(), self.config)
        step.session, step.number = self.name, self.number
        return step

    def apply(self, u: list[float]) -> None:
        self._move(u)
        self.number += 1

    def clone(self, name: str) -> Self:
        clone = copy.copy(self)
        clone.name = name
        return clone


class Tracking(LoadPlant):
    """Tanks held at their setpoints."""

    def __init__(self, name: str, seed: int = 0, size: int = 2, **settings: object) -> None:
        super().__init__(name, tanks_config(size, seed=seed, **settings))
        self._tanks = Tanks(seed, size)

    def now(self) -> tuple[list[float], float | None, Details]:
        return self._tanks.y, self._tanks.cost, {}

    def message(self) -> Step:
        """Spare the generator the client's checks, as it shares the server's cores."""
        return Step(session=self.name, number=self.number, y=self._tanks.y, cost=self._tanks.cost)

    def clone(self, name: str) -> Self:
        """From here on, a clone has disturbances of its own."""
        clone = super().clone(name)
        clone._tanks = self._tanks.branch(name)
        return clone

    def _move(self, u: list[float]) -> None:
        self._tanks.apply(u)


class Dials(Tracking):
    """Tanks whose inputs are the setpoints of stiff level loops, which come into service late."""

    IDLE_STEPS = 600

    def __init__(self, name: str, seed: int, size: int) -> None:
        config = tanks_config(size)
        signals = {k: [s | {"unit": "%"} for s in config[k]] for k in ("inputs", "outputs")}
        super().__init__(name, seed, size, **signals)

    def _move(self, u: list[float]) -> None:
        gaps = np.subtract(u, self._tanks.y) * (self.number >= self.IDLE_STEPS)
        self._tanks.apply((50 + 10 * gaps.clip(-0.5, 0.5)).tolist())


class OfSite(LoadPlant):
    """A site with its bare bill, its ranges and its forecasts."""

    def __init__(self, name: str, site: Site, seed: int = 0) -> None:
        self.site, self._y = site, site.reset(seed)
        super().__init__(name, site.config() | {"seed": seed})

    def now(self) -> tuple[list[float], float | None, Details]:
        return self._y.tolist(), self.site.cost(self._y), Details(**self.site.details())

    def clone(self, name: str) -> Self:
        """Clones share their scenario, which is large and never changes."""
        clone = super().clone(name)
        clone.site = copy.copy(self.site)
        return clone

    def _move(self, u: list[float]) -> None:
        self._y = self.site.step(np.array(u))


class Largest(LoadPlant):
    """The size limit: tanks to be kept in a moving range, with a price and seven forecast leaks."""

    def __init__(self, name: str, seed: int = 0) -> None:
        context = [{"name": f"signal_{k}"} for k in range(MAX_CONTEXT)]
        super().__init__(name, tanks_config(MAX_INPUTS, seed=seed, context=context))
        self._tanks, self._cost = Tanks(seed, MAX_INPUTS), None
        self._phases = [random.Random(seed + k).uniform(0, math.tau) for k in range(MAX_CONTEXT)]

    def now(self) -> tuple[list[float], float | None, Details]:
        steps = self.number + np.arange(1 + MAX_FORECAST)
        low = np.outer(np.where(steps % 96 < 48, 49.0, 46.0), np.ones(MAX_INPUTS))
        tables = {"context": self._context(steps), "keep_low": low, "keep_high": low + 6}
        tables["setpoint"] = low + 2
        details = Details(**{key: table[0].tolist() for key, table in tables.items()})
        if self.number % FORECAST_EVERY == 0:
            details["forecast"] = {key: table[1:] for key, table in tables.items()}
        return self._tanks.y, self._cost, details

    def _context(self, steps: np.ndarray) -> np.ndarray:
        return np.sin(np.outer(steps, math.tau / (96 + 17 * np.arange(MAX_CONTEXT))) + self._phases)

    def _move(self, u: list[float]) -> None:
        price, *leaks = self._context(np.array([self.number]))[0].tolist()
        self._cost = (2 + price) * sum(u) / 100
        self._tanks.apply([pump - 3 * leaks[i % len(leaks)] for i, pump in enumerate(u)])
