"""BACnet/IP, by unicast alone: the file says where the device is, so nothing is broadcast."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bacpypes3.apdu import AbortPDU, AbortReason, ErrorRejectAbortNack, RejectPDU, RejectReason
from bacpypes3.basetypes import ErrorType, PropertyIdentifier
from bacpypes3.errors import RejectException
from bacpypes3.ipv4.app import NormalApplication
from bacpypes3.local.device import DeviceObject
from bacpypes3.pdu import IPv4Address, RemoteStation
from bacpypes3.primitivedata import Null, ObjectIdentifier

from pronc.bridge.drivers.batches import Batches
from pronc.bridge.drivers.contract import (
    BaseDriver,
    DeviceError,
    Duty,
    Found,
    NoAnswerError,
    PointValue,
    UnknownServiceError,
)
from pronc.bridge.network import BacnetDevice
from pronc.bridge.points import LAST_INSTANCE, OBJECT_TYPES, BacnetObject

BATCH = 32
"""Objects in a request: about what the largest unsegmented answer holds."""
ANY_DEVICE = ObjectIdentifier(("device", LAST_INSTANCE + 1))
"""By the standard, a device answers to this as to its own identifier."""
MINIMUM_ON_OFF = 6
"""The priority at which a device holds a value that it was just given. That is no override."""
FAULT, OVERRIDDEN, OUT_OF_SERVICE = 1, 2, 3
"""Places in the status flags. The first, "in alarm", says nothing against a reading."""

Wanted = Mapping[BacnetObject, Sequence[str]]
Properties = dict[str, Any]
"""By name. One that could not be read is a `DeviceError`."""


class UnknownPropertyError(DeviceError):
    """An object does not have the property that was asked for."""


class BacnetDriver(BaseDriver[BacnetObject]):
    def __init__(self, device: BacnetDevice, duty: Duty) -> None:
        self._device, self._commands = device, duty.commands
        self._name = f"the device at {device.host}:{device.port}"
        if device.network:
            self._name += f" (network {device.network}, mac {device.mac})"
        self._batches = Batches(self._fetch)
        self._app: Any = None
        self._address: Any = None
        self._reads_many = True
        self._plain: set[BacnetObject] = set()
        """The commands that have no priorities, and so cannot be relinquished."""
        self._vacant: set[BacnetObject] = set()
        """Those that are known to have nothing at our priority."""

    async def read(self, points: Sequence[BacnetObject]) -> list[PointValue]:
        samples = []
        for start in range(0, len(points), BATCH):
            samples += await self._batches.read(tuple(points[start : start + BATCH]))
        return samples

    async def write(self, point: BacnetObject, value: float, low: float, high: float) -> None:
        raw = point.to_whole(value, low, high) if point.whole_values else point.to_raw(value)
        self._vacant.discard(point)
        await self._command(point, raw, "write")

    async def release(self, point: BacnetObject) -> None:
        if point not in self._plain | self._vacant:
            await self._command(point, Null(()), "relinquish")

    def relinquishes(self, point: BacnetObject) -> bool:
        return point not in self._plain

    async def discover(self) -> list[Found]:
        points = [
            BacnetObject(object=f"{kind},{instance}")
            for kind, instance in await self._object_list()
            if str(kind) in OBJECT_TYPES
        ]
        found = []
        for point, sample in zip(points, await self.read(points), strict=True):
            [labels] = await self._properties({point: ("object-name", "units")})
            name, unit = ("" if isinstance(v, DeviceError) else str(v) for v in labels.values())
            found.append(Found(name or str(point), point, sample, unit.removeprefix("no-units")))
        return found

    async def close(self) -> None:
        if self._app:
            self._app.close()
        self._app = None

    async def _fetch(self, batch: tuple[BacnetObject, ...]) -> list[PointValue]:
        reading = ("present-value", "status-flags")
        wanted = {
            p: (*reading, "priority-array") if p in self._commands else reading for p in batch
        }
        return list(map(self._sample, batch, await self._properties(wanted)))

    def _sample(self, point: BacnetObject, properties: Properties) -> PointValue:
        raw, flags = properties["present-value"], properties["status-flags"]
        if isinstance(raw, DeviceError):
            return PointValue(fault=str(raw))
        if not isinstance(raw, int | float):
            return PointValue(fault=f"{point} has no value")
        flags = [0] * 4 if isinstance(flags, DeviceError) else [*flags, 0, 0, 0, 0]
        fault = override = ""
        if flags[FAULT]:
            fault = f"{point} is flagged as faulty"
        if flags[OUT_OF_SERVICE]:
            fault = override = f"{point} is out of service"
        if flags[OVERRIDDEN]:
            override = f"{point} is overridden at the device"
        override = self._outranked(point, properties.get("priority-array")) or override
        return PointValue(point.from_raw(raw), f"{float(raw):.10g}", fault, override)

    def _outranked(self, point: BacnetObject, slots: Any) -> str:
        """Note what a priority array says of our own command, and return what outranks that."""
        if isinstance(slots, UnknownPropertyError):
            self._plain.add(point)
        if slots is None or isinstance(slots, DeviceError):
            return ""
        in_use = {priority for priority, slot in enumerate(slots, 1) if slot.null is None}
        if self._device.priority in in_use:
            self._vacant.discard(point)
        else:
            self._vacant.add(point)
        first = min(in_use - {MINIMUM_ON_OFF} | {self._device.priority})
        return f"{point} is commanded at priority {first}" if first < self._device.priority else ""

    async def _properties(self, wanted: Wanted) -> list[Properties]:
        await self._connect()
        if self._reads_many:
            try:
                return await self._read_many(wanted)
            except UnknownServiceError:
                self._reads_many = False
        return [
            {name: await self._read_one(point, name) for name in names}
            for point, names in wanted.items()
        ]

    async def _read_many(self, wanted: Wanted) -> list[Properties]:
        request = []
        for point, names in wanted.items():
            request += [ObjectIdentifier(point.object), list(map(PropertyIdentifier, names))]
        what = f"read {next(iter(wanted))}"
        answers = await self._ask(
            partial(self._app.read_property_multiple, self._address, request), what
        )
        if answers is None or len(answers) != sum(map(len, wanted.values())):
            raise DeviceError(f"{self._name} gave part of an answer, asked to {what}")
        values = (
            self._refusal(f"read {kind},{instance}", value.errorCode)
            if isinstance(value, ErrorType)
            else value
            for (kind, instance), _, _, value in answers
        )
        return [{name: next(values) for name in names} for names in wanted.values()]

    async def _read_one(self, point: BacnetObject, name: str) -> Any:
        request = partial(self._app.read_property, self._address, point.object, name)
        try:
            return await self._ask(request, f"read {point}")
        except NoAnswerError:
            raise
        except DeviceError as refusal:
            return refusal

    async def _object_list(self) -> list[Any]:
        """Read it entry by entry, which even a device that cannot segment an answer allows."""
        identifier = await self._identifier()
        entry = partial(self._app.read_property, self._address, identifier, "object-list")
        count = await self._ask(partial(entry, 0), "list its objects")
        return [await self._ask(partial(entry, 1 + i), "list its objects") for i in range(count)]

    async def _identifier(self) -> Any:
        """Who-Is comes second, as a device may answer it by a broadcast that is not heard here."""
        await self._connect()
        request = partial(self._app.read_property, self._address, ANY_DEVICE, "object-identifier")
        try:
            return await self._ask(request, "name itself")
        except NoAnswerError:
            raise
        except DeviceError:
            for answer in await self._app.who_is(
                address=self._address, timeout=self._device.timeout
            ):
                return answer.iAmDeviceIdentifier
            raise

    async def _command(self, point: BacnetObject, raw: object, verb: str) -> None:
        await self._connect()
        request = partial(self._app.write_property, self._address, point.object, "present-value")
        await self._ask(partial(request, raw, priority=self._device.priority), f"{verb} {point}")

    async def _ask(self, request: Callable[[], Awaitable[Any]], what: str) -> Any:
        try:
            async with asyncio.timeout(2 * self._device.timeout):  # its own timer ends it sooner
                return await request()
        except TimeoutError:
            pass
        except (RejectException, ValueError, TypeError) as error:
            raise DeviceError(f"{self._name}, asked to {what}, made no sense: {error}") from None
        except ErrorRejectAbortNack as error:
            if isinstance(error, RejectPDU) and error.reason == RejectReason.unrecognizedService:
                raise UnknownServiceError(f"{self._name} cannot {what}") from None
            if not (isinstance(error, AbortPDU) and error.reason == AbortReason.noResponse):
                raise self._refusal(what, error.reason) from None
        await self.close()  # this computer's address, or the device's, may have changed
        raise NoAnswerError(f"{self._name} does not answer")

    def _refusal(self, what: str, reason: object) -> DeviceError:
        kind = UnknownPropertyError if str(reason) == "unknown-property" else DeviceError
        return kind(f"{self._name} refused to {what}: {reason}")

    async def _connect(self) -> None:
        if self._app:
            return
        device = self._device
        try:
            local, remote = await asyncio.to_thread(_route, device.host, device.port)
        except OSError as error:
            raise NoAnswerError(f"{self._name} does not answer: {error.strerror}") from None
        identity = DeviceObject(
            objectIdentifier=("device", LAST_INSTANCE),
            objectName="pronc",
            maxApduLengthAccepted=1476,
            apduTimeout=max(round(500 * device.timeout), 1),
            numberOfApduRetries=1,  # one lost datagram is no lost device
        )
        self._app = NormalApplication(identity, IPv4Address((local, 0)))
        self._address = IPv4Address((remote, device.port))
        if device.network:
            await self._app.nsap.update_router_references(None, self._address, [device.network])
            self._address = RemoteStation(device.network, device.mac)


def _route(host: str, port: int) -> tuple[str, str]:
    """Return this computer's address on the way to a host, and the host's. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, port))
        return probe.getsockname()[0], probe.getpeername()[0]
