"""The PLC as an OPC UA server, whose sessions are neither signed nor encrypted."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC
from functools import partial
from typing import Any

from asyncua import ua
from asyncua.common.callback import CallbackType
from asyncua.server.server import Server

from pronc_simulators.devices.plc import PLC
from pronc_simulators.devices.points import WRITABLE, PLCPoint
from pronc_simulators.devices.serving import HOST, Directory, PortInUseError

TYPES = {"heartbeat": (int, "UInt16"), "claim": (bool, "Boolean"), "manual": (bool, "Boolean")}


@asynccontextmanager
async def serve_opcua(plc: PLC, port: int) -> AsyncIterator[Directory]:
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # a port in use is reported below
    server, endpoint = Server(), f"opc.tcp://{HOST}:{port}"
    await server.init()
    server.set_endpoint(endpoint)
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    server.allow_remote_admin(False)
    space = await server.register_namespace("urn:pronc:simulator")
    folder = await server.nodes.objects.add_object(space, plc.name)
    points: dict[ua.NodeId, PLCPoint] = {}

    def variant(point: PLCPoint) -> ua.Variant:
        convert, kind = TYPES.get(point.role, (float, "Double"))
        return ua.Variant(convert(plc.values[point.name]), ua.VariantType[kind])

    def read(point: PLCPoint, *_: Any) -> ua.DataValue:
        return ua.DataValue(variant(point), SourceTimestamp=ua.DateTime.now(UTC))

    def on_write(event: Any, _: Any) -> None:
        for write, status in zip(
            event.request_params.NodesToWrite, event.response_params, strict=True
        ):
            if status.is_good() and (point := points.get(write.NodeId)):
                plc.write(point.name, float(write.Value.Value.Value))

    for point in plc.points:
        node = await folder.add_variable(
            f"ns={space};s={point.name}", f"{space}:{point.name}", variant(point)
        )
        if point.role in WRITABLE:
            await node.set_writable()
        else:
            server.set_attribute_value_callback(node.nodeid, partial(read, point))
        points[node.nodeid] = point
    server.subscribe_server_callback(CallbackType.PostWrite, on_write)
    try:
        await server.start()
    except OSError:
        raise PortInUseError("opcua", port) from None
    try:
        places = [(node.to_string(), point.meaning) for node, point in points.items()]
        yield Directory(f"an OPC UA server at {endpoint}", places)
    finally:
        await server.stop()
