"""All of a bridge's devices as one: each point goes to its own, and a lost one delays no other."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from pronc.bridge.drivers import driver_for
from pronc.bridge.drivers.contract import Driver, Duty, NoAnswerError, PointValue
from pronc.bridge.network import Network
from pronc.bridge.points import Point
from pronc.errors import InvalidArgumentError

Samples = dict[Point, PointValue]


class DeviceLink:
    """One device, and whether it answered the last read."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.trouble = ""
        self._attempt: asyncio.Task[Samples] | None = None

    async def read(self, points: list[Point], patience: float | None) -> Samples:
        """Wait only `patience` seconds for a lost device. The attempt then goes on alone."""
        if self._attempt and patience is None:
            await self._attempt
        if self._attempt is None or self._attempt.done():
            self._attempt = asyncio.create_task(self._read(points))
            await asyncio.wait([self._attempt], timeout=patience if self.trouble else None)
            if self._attempt.done():
                return self._attempt.result()
        return self._lost(points)

    async def close(self) -> None:
        if self._attempt:
            await asyncio.wait([self._attempt])
        await self.driver.close()

    async def _read(self, points: list[Point]) -> Samples:
        try:
            samples = await self.driver.read(points)
        except NoAnswerError as error:
            self.trouble = str(error)
            return self._lost(points)
        self.trouble = ""
        return dict(zip(points, map(_screened, points, samples), strict=True))

    def _lost(self, points: list[Point]) -> Samples:
        return dict.fromkeys(points, PointValue(fault=self.trouble, lost=True))


class Devices:
    def __init__(self, network: Network, duty: Duty) -> None:
        self.name_of = cache(network.device_of)
        self._links = {}
        for name, device in network.devices.items():
            has_claim = duty.claim and self.name_of(duty.claim) == name
            try:
                driver = driver_for(device, duty if has_claim else duty._replace(claim=None))
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"bridge.devices.{name}: {error}") from None
            self._links[name] = DeviceLink(driver)

    async def read(self, points: Iterable[Point], patience: float | None = None) -> Samples:
        """Read from all devices at once. A sample with a fault has no value."""
        wanted = defaultdict(list)
        for point in dict.fromkeys(points):
            wanted[self.name_of(point)].append(point)
        reads = (self._links[name].read(its, patience) for name, its in wanted.items())
        return {p: sample for part in await asyncio.gather(*reads) for p, sample in part.items()}

    async def write(self, point: Point, value: float, low: float, high: float) -> None:
        await self._driver_of(point).write(point, value, low, high)

    async def release(self, point: Point) -> None:
        await self._driver_of(point).release(point)

    def can_relinquish(self, points: Iterable[Point]) -> bool:
        """Whether releasing these is enough to give the plant back, as their devices have shown."""
        return all(self._links[self.name_of(p)].driver.relinquishes(p) for p in points)

    async def aclose(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()))

    def _driver_of(self, point: Point) -> Driver:
        link = self._links[self.name_of(point)]
        if link.trouble:
            raise NoAnswerError(link.trouble)
        return link.driver


def _screened(point: Point, sample: PointValue) -> PointValue:
    if sample.fault:
        return sample._replace(value=math.nan)
    if point.accepts(sample.value):
        return sample
    fault = f"{point} reads {sample.value:g}, which is not valid"
    return sample._replace(value=math.nan, fault=fault)
