"""OPC UA."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node as Variable
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaerrors._base import UaError, UaStatusCodeError

from pronc.bridge.drivers.batches import Batches
from pronc.bridge.drivers.contract import BaseDriver, DeviceError, Found, NoAnswerError, PointValue
from pronc.bridge.drivers.opcua_security import Security
from pronc.bridge.network import OpcuaDevice
from pronc.bridge.points import Node

BATCH = 100
SESSION_SECONDS = 60
"""How long the server keeps the session of a bridge that was killed. A PLC has few to give."""
MOST_NODES = 10_000
"""Where discovery stops."""
HAS_PROPERTY = ua.NodeId.from_string("i=46")
WHOLE_VALUES = {
    ua.VariantType.Boolean: (0, 1),
    ua.VariantType.SByte: (-(2**7), 2**7 - 1),
    ua.VariantType.Byte: (0, 2**8 - 1),
    **{ua.VariantType[f"Int{n}"]: (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (16, 32, 64)},
    **{ua.VariantType[f"UInt{n}"]: (0, 2**n - 1) for n in (16, 32, 64)},
}
TOO_MUCH = (
    StatusCodes.BadTooManyOperations,
    StatusCodes.BadResponseTooLarge,
    StatusCodes.BadRequestTooLarge,
)


class OpcuaDriver(BaseDriver[Node]):
    def __init__(self, device: OpcuaDevice) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # the bridge reports faults once
        self._device, self._name = device, f"the server at {device.url}"
        self._password = device.password.reveal() if device.password else None
        self._security = Security(device) if device.security != "none" else None
        self._batches = Batches(self._fetch)
        self._client: Client | None = None
        self._types: dict[Node, ua.VariantType] = {}

    async def read(self, points: Sequence[Node]) -> list[PointValue]:
        samples = []
        for start in range(0, len(points), BATCH):
            batch, was_open = tuple(points[start : start + BATCH]), self._client is not None
            try:
                samples += await self._batches.read(batch)
            except NoAnswerError:
                if not was_open:
                    raise
                samples += await self._batches.read(batch)  # the server may have restarted
        return samples

    async def write(self, point: Node, value: float, low: float, high: float) -> None:
        async with self._connection() as client:
            node = client.get_node(_node_id(point))
            if point not in self._types:
                [kind] = await client.read_attributes([node], AttributeIds.DataType)
                self._check(kind.StatusCode, point)
                self._types[point] = await node.read_data_type_as_variant_type()
            # With neither a status nor a time: many PLCs refuse a write that has them.
            data = ua.DataValue(_variant(point, self._types[point], value, low, high), None)
            [status] = await client.write_values([node], [data], raise_on_partial_error=False)
        self._check(status, point)

    async def discover(self) -> list[Found]:
        variables: dict[Node, tuple[str, str]] = {}
        async with self._connection() as client:
            waiting, seen = [(client.nodes.objects, "")], {client.nodes.server.nodeid}
            for node, parent in waiting:
                for child in await node.get_children_descriptions():
                    name = child.DisplayName.Text or child.BrowseName.Name
                    is_property = child.ReferenceTypeId == HAS_PROPERTY
                    if child.NodeId in seen or is_property:
                        continue
                    if len(seen) > MOST_NODES:
                        raise DeviceError(f"{self._name} has over {MOST_NODES} nodes to list")
                    seen.add(child.NodeId)
                    waiting.append((client.get_node(child.NodeId), name))
                    if child.NodeClass == ua.NodeClass.Variable:
                        with suppress(ValueError):  # an id that cannot be put in a file
                            point = Node(node=child.NodeId.to_string())
                            variables[point] = f"{parent} {name}", await _unit(waiting[-1][0])
        samples = await self.read(list(variables))
        return [
            Found(name.strip(), point, sample, unit)
            for (point, (name, unit)), sample in zip(variables.items(), samples, strict=True)
            if sample.raw
        ]

    async def close(self) -> None:
        client, self._client, self._types = self._client, None, {}
        if client:
            await client.disconnect()

    async def _fetch(self, batch: tuple[Node, ...]) -> list[PointValue]:
        async with self._connection() as client:
            values = await client.read_attributes([client.get_node(_node_id(p)) for p in batch])
        if len(values) != len(batch):
            raise DeviceError(f"{self._name} sent {len(values)} values for {batch[0]}")
        return list(map(_sample, batch, values))

    def _check(self, status: ua.StatusCode | None, point: Node) -> None:
        if status and not status.is_good():
            raise DeviceError(f"{self._name} refused to write {point}: {status.name}")

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Client]:
        try:
            self._client = self._client or await self._connect()
            yield self._client
        except (OSError, UaError) as error:
            if isinstance(error, UaStatusCodeError) and error.code in TOO_MUCH:
                raise DeviceError(f"{self._name} refused a request: {error}") from None
            if self._client:
                self._client.disconnect_socket()  # or saying goodbye would wait on it too
            await self.close()
            verb = "refused us" if isinstance(error, UaStatusCodeError) else "does not answer"
            raise NoAnswerError(f"{self._name} {verb}: {str(error) or 'timed out'}") from None

    async def _connect(self) -> Client:
        device = self._device
        client = Client(device.url, device.timeout, watchdog_intervall=SESSION_SECONDS / 6)
        client.name = client.description = "pronc"
        client.session_timeout = 1000 * SESSION_SECONDS
        if device.username:
            client.set_user(device.username)
            client.set_password(self._password or "")
        if self._security:
            await self._security.apply(client)
        await client.connect()
        return client


def _node_id(point: Node) -> ua.NodeId:
    return ua.NodeId.from_string(point.node)


def _sample(point: Node, data: ua.DataValue) -> PointValue:
    status, raw = data.StatusCode or ua.StatusCode(), data.Value.Value if data.Value else None
    fault = "" if status.is_good() else f"{point} has the status {status.name}"
    if not isinstance(raw, int | float):
        return PointValue(fault=fault or f"{point} reads {raw!r:.40}, which is not a number")
    override = f"{point} is overridden locally" if status.name == "GoodLocalOverride" else ""
    return PointValue(point.from_raw(raw), f"{raw:.10g}", fault, override)


def _variant(
    point: Node, kind: ua.VariantType, value: float, low: float, high: float
) -> ua.Variant:
    if kind in (ua.VariantType.Float, ua.VariantType.Double):
        return ua.Variant(float(point.to_raw(value)), kind)
    if kind not in WHOLE_VALUES:
        raise DeviceError(f"{point} is a {kind.name}, which takes no number")
    raw, (least, most) = point.to_whole(value, low, high), WHOLE_VALUES[kind]
    if not least <= raw <= most:
        raise DeviceError(f"{value:g} is {raw} raw, which does not fit the {kind.name} at {point}")
    return ua.Variant(bool(raw) if kind == ua.VariantType.Boolean else raw, kind)


async def _unit(variable: Variable) -> str:
    try:
        units = await (await variable.get_child("0:EngineeringUnits")).read_value()
    except UaStatusCodeError:
        return ""
    return (units.DisplayName.Text or "") if isinstance(units, ua.EUInformation) else ""
