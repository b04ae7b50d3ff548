"""The PLC as a BACnet/IP device, which answers by unicast and announces nothing.

It has no claim: an input is the bridge's while its command has a value at any priority.
"""

import math
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from bacpypes3.errors import PropertyError
from bacpypes3.ipv4.app import NormalApplication
from bacpypes3.local.analog import AnalogInputObject, AnalogOutputObject, AnalogValueObject
from bacpypes3.local.binary import BinaryValueObject
from bacpypes3.local.device import DeviceObject
from bacpypes3.local.object import Object
from bacpypes3.object import LargeAnalogValueObject
from bacpypes3.pdu import IPv4Address

from pronc_simulators.devices.plc import PLC
from pronc_simulators.devices.points import FIRST_NUMBER, WRITABLE, PLCPoint
from pronc_simulators.devices.serving import HOST, Directory, PortInUseError

UNITS = {"degC": "degrees-celsius", "%": "percent", "kW": "kilowatts", "s": "seconds"}


class ClockObject(Object, LargeAnalogValueObject):  # type: ignore[misc]
    """An analog object's 32 bits would hold Unix time only to the nearest two minutes."""


class Application(NormalApplication):  # type: ignore[misc]
    def __init__(self, plc: PLC, port: int) -> None:
        identity = DeviceObject(objectIdentifier=("device", 1), objectName=f"pronc {plc.name}")
        super().__init__(identity, IPv4Address(f"{HOST}/32:{port}"))
        self._plc = plc
        self.objects = {p: _object(p) for p in plc.points if p.role != "claim"}
        for each in self.objects.values():
            self.add_object(each)
        self.show()

    def show(self) -> None:
        for point, each in self.objects.items():
            if point.role not in WRITABLE:
                each.presentValue = self._plc.values[point.name]

    async def do_WritePropertyRequest(self, apdu: Any) -> None:
        for point, each in self.objects.items():
            if each.objectIdentifier == apdu.objectIdentifier and point.role not in WRITABLE:
                raise PropertyError("writeAccessDenied")
        await super().do_WritePropertyRequest(apdu)
        for point, each in self.objects.items():
            if point.role in WRITABLE:
                released = point.role == "command" and each.currentCommandPriority.null is not None
                self._plc.write(point.name, math.nan if released else float(each.presentValue))


@asynccontextmanager
async def serve_bacnet(plc: PLC, port: int) -> AsyncIterator[Directory]:
    # bacpypes3 would share a port that is in use, and each device would get some of the requests.
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((HOST, port))
        except OSError:
            raise PortInUseError("bacnet", port) from None
    application = Application(plc, port)
    plc.write("claim", 1)
    plc.watchers.append(application.show)
    try:
        await application.normal.server._local_transport_ready.wait()
        places = [(str(o.objectIdentifier), p.meaning) for p, o in application.objects.items()]
        yield Directory(f"a BACnet/IP device at {HOST}:{port}", places)
    finally:
        application.close()


def _object(point: PLCPoint) -> Any:
    labels = {"objectName": point.name, "description": point.meaning, "outOfService": False}
    labels |= {"eventState": "normal", "presentValue": 0}
    if point.role == "manual":
        return BinaryValueObject(objectIdentifier=("binary-value", 0), **labels)
    labels["units"] = UNITS.get(point.unit, "no-units")
    match point.role:
        case "clock":
            return ClockObject(objectIdentifier=("large-analog-value", 0), **labels)
        case "heartbeat":
            return AnalogValueObject(objectIdentifier=("analog-value", 0), **labels)
        case "command":
            return AnalogOutputObject(objectIdentifier=("analog-output", point.position), **labels)
    number = FIRST_NUMBER[point.role] + point.position
    return AnalogInputObject(objectIdentifier=("analog-input", number), **labels)
