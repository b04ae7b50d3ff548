"""The PLC as a client of an MQTT broker. One message holds every reading of a step."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import aiomqtt

from pronc_control.settings import InvalidInputError
from pronc_simulators.devices.forecasts import issue_forecasts
from pronc_simulators.devices.plc import PLC
from pronc_simulators.devices.points import WRITABLE
from pronc_simulators.devices.serving import Directory

REPEAT = 0.5
"""Seconds, after which the readings are sent again, to show that they still stand."""


class Topics:
    def __init__(self, plc: PLC) -> None:
        prefix = f"pronc/{plc.name}"
        self.state, self.forecast = f"{prefix}/state", f"{prefix}/forecast"
        self.written = {
            f"{prefix}/{point.name.removesuffix('_command')}/set": point
            for point in plc.points
            if point.role in WRITABLE
        }


@asynccontextmanager
async def serve_mqtt(plc: PLC, broker: str) -> AsyncIterator[Directory]:
    """`broker` is HOST or HOST:PORT, and must let clients in without TLS or a password."""
    host, port = _address(broker)
    topics, outbox = Topics(plc), asyncio.Queue[tuple[str, str]]()
    places = [
        (f"{topics.state}, {p.name}", p.meaning) for p in plc.points if p.name in plc.readings
    ]
    places += [(topic, point.meaning) for topic, point in topics.written.items()]
    if plc.forecast is not None:
        places.append((topics.forecast, "forecast of the context, as CSV"))

    def report() -> None:
        outbox.put_nowait((topics.state, json.dumps(plc.readings)))

    async def send() -> None:
        while True:
            try:
                async with asyncio.timeout(REPEAT):
                    topic, payload = await outbox.get()
            except TimeoutError:
                report()
            else:
                await client.publish(topic, payload, retain=True)

    async def listen() -> None:
        async for message in client.messages:
            if not message.retain:  # a command that the broker had in store is an old one
                with suppress(ValueError):
                    plc.write(topics.written[message.topic.value].name, float(message.payload))

    issue_forecasts(plc, lambda text: outbox.put_nowait((topics.forecast, text)))
    plc.watchers.append(report)
    report()
    no_delay = (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each step would wait 40 ms
    try:
        async with (
            aiomqtt.Client(host, port, socket_options=[no_delay]) as client,
            asyncio.TaskGroup() as group,
        ):
            await client.subscribe([(topic, 0) for topic in topics.written])
            tasks = [group.create_task(send()), group.create_task(listen())]
            yield Directory(f"an MQTT device on the broker at {host}:{port}", places)
            for task in tasks:
                task.cancel()
    except* aiomqtt.MqttError as errors:
        cause = errors.exceptions[0]
        raise InvalidInputError(f"mqtt: no link to a broker at {host}:{port}: {cause}") from None


def _address(broker: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{broker}")
        if parts.hostname and not (parts.path or parts.username or parts.hostname.isdecimal()):
            return parts.hostname, parts.port or 1883
    raise InvalidInputError("mqtt: must be a broker's HOST or HOST:PORT, such as 127.0.0.1:1883")
