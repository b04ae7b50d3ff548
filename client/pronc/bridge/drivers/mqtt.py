"""MQTT 5. Messages are kept as they come, and a read looks at the latest."""

import asyncio
import logging
import math
import socket
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pronc.bridge.drivers import payloads
from pronc.bridge.drivers.contract import (
    BaseDriver,
    DeviceError,
    Duty,
    Found,
    NoAnswerError,
    PointValue,
)
from pronc.bridge.network import MqttDevice
from pronc.bridge.points import Topic
from pronc.errors import InvalidArgumentError
from pronc_api.limits import is_loopback

AGE_PERIODS, AGE_SECONDS = 3, 10.0
"""By default a reading is stale once it is older than both of these."""
KEEPALIVE = 10
"""Seconds. The broker sends the last will after half as long again without a word."""
NO_SUBSCRIBER = 16


class Received(NamedTuple):
    payload: str
    at: float
    retained: bool
    """Whether the broker had it in store, so that nothing is known of its age."""


class MqttDriver(BaseDriver[Topic]):
    def __init__(self, device: MqttDevice, duty: Duty) -> None:
        logging.getLogger("mqtt").setLevel(logging.CRITICAL)  # the bridge reports each outage once
        self._device, self._duty = device, duty
        self._password = device.password.reveal() if device.password else None
        self._tls = _tls_context(device)
        self._port = device.port or (8883 if self._tls else 1883)
        self._name = f"the broker at {device.host}:{self._port}"
        self._identifier = f"pronc{uuid.uuid4().hex[:16]}"
        self._client: ObservedClient | None = None
        self._subscribed: dict[str, str] = {}
        """For each topic, why the broker refused it, or nothing."""
        self._latest: dict[str, Received] = {}
        self._earlier: dict[str, Received] = {}
        """What came before the last loss. It may since have changed unseen."""

    async def read(self, points: Sequence[Topic]) -> list[PointValue]:
        if await self._subscribe({t for p in points for t in (p.topic, p.availability) if t}):
            await self._wait_for_news({point.topic for point in points if not point.on_change})
        return [self._sample(point) for point in points]

    async def write(self, point: Topic, value: float, low: float, high: float) -> None:
        payload = payloads.encode(point, value, low, high)
        # A subscriber that is away must not be given a pile of old commands on its return.
        expiry = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        expiry.MessageExpiryInterval = math.ceil(self._duty.period) + 1
        async with self._connection() as client:
            await client.publish(point.topic, payload, qos=1, retain=False, properties=expiry)
        if client.verdict.value == NO_SUBSCRIBER:
            raise DeviceError(f"nothing on {self._name} listens to {point.topic}")
        if client.verdict.is_failure:
            raise DeviceError(f"{self._name} refused to write {point.topic}: {client.verdict}")

    async def discover(self) -> list[Found]:
        await self._subscribe({"#"})
        if refusal := self._subscribed["#"]:
            raise DeviceError(refusal)
        await asyncio.sleep(self._device.timeout)  # for what is sent often, and not retained
        found = []
        for topic, received in sorted(self._latest.items()):
            stem = topic.removesuffix("/state")
            label = self._latest.get(f"{stem}/unit_of_measurement")  # as Home Assistant has it
            unit = str(payloads.parse(label.payload)) if label else ""
            for field in payloads.fields(received.payload):
                with suppress(ValueError):  # it is not a number, or not a name to put in a file
                    point = Topic(topic=topic, field=field, on_change=received.retained)
                    sample = PointValue(payloads.decode(point, received.payload))
                    name = f"{stem.rpartition('/')[2]} {field}".strip()
                    found.append(Found(name, point, sample, unit))
        return found

    async def close(self) -> None:
        client, self._client, self._subscribed = self._client, None, {}
        self._earlier, self._latest = self._earlier | self._latest, {}
        if client and not client.is_cut_off:
            with suppress(aiomqtt.MqttError):
                await client.__aexit__(None, None, None)

    def _sample(self, point: Topic) -> PointValue:
        received = self._latest.get(point.topic)
        if received is None:
            refusal = self._subscribed[point.topic]
            return PointValue(fault=refusal or f"nothing has come on {point.topic}")
        fault = self._doubt(point, received)
        try:
            value = payloads.decode(point, received.payload)
        except ValueError as error:
            value, fault = math.nan, fault or str(error)
        return PointValue(value, received.payload, fault, arrived=received.at)

    def _doubt(self, point: Topic, received: Received) -> str:
        if point.availability:
            word = self._latest.get(point.availability)
            if word is None or not payloads.says_online(word.payload):
                return f"{point.availability} does not say online"
        if received.retained and not point.on_change:
            return (
                f"{point.topic} has only a retained value, of unknown age. "
                "If it is sent only when it changes, say on_change = true"
            )
        usual = math.inf if point.on_change else max(AGE_PERIODS * self._duty.period, AGE_SECONDS)
        if time.monotonic() - received.at > (limit := point.max_age or usual):
            return f"nothing has come on {point.topic} for over {limit:g} s (max_age)"
        return ""

    def _receive(self, message: aiomqtt.Message) -> None:
        topic, payload = message.topic.value, message.payload.decode("utf-8-sig", "replace")
        earlier = self._earlier.get(topic)
        if message.retain and earlier and earlier.payload == payload:
            self._latest[topic] = earlier  # it is no younger for being given again
        else:
            self._latest[topic] = Received(payload, time.monotonic(), bool(message.retain))

    async def _wait_for_news(self, topics: set[str]) -> None:
        """Give what is sent regularly a moment to come, so that a first read is of some use."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._device.timeout):
                while not all(t in self._latest and not self._latest[t].retained for t in topics):
                    await asyncio.sleep(0.02)

    async def _subscribe(self, topics: set[str]) -> bool:
        """Return whether any of them is new."""
        async with self._connection() as client:
            if new := sorted(topics - self._subscribed.keys()):
                verdicts = await client.subscribe([(topic, 0) for topic in new])
                # Retained messages follow the answer, so a second answer says that all have come.
                await client.unsubscribe(self._identifier)
                for topic, verdict in zip(new, verdicts, strict=True):
                    failed = isinstance(verdict, ReasonCode) and verdict.is_failure
                    refusal = f"{self._name} refused to read {topic}: {verdict}"
                    self._subscribed[topic] = refusal if failed else ""
        return bool(new)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator["ObservedClient"]:
        try:
            if self._client and self._client.is_cut_off:
                await self.close()
            self._client = self._client or await self._new_client().__aenter__()
            yield self._client
        except MqttConnectError as error:
            raise NoAnswerError(f"{self._name} refused to let us in: {error.rc}") from None
        except aiomqtt.MqttError as error:
            await self.close()
            hint = " (with TLS; tls = false goes without)" if self._tls else ""
            raise NoAnswerError(f"{self._name} does not answer{hint}: {error}") from None

    def _new_client(self) -> "ObservedClient":
        claim, will = self._duty.claim, None
        if isinstance(claim, Topic):
            will = aiomqtt.Will(claim.topic, payloads.encode(claim, 0, 0, 1), qos=1)
        return ObservedClient(
            self._receive,
            hostname=self._device.host,
            port=self._port,
            username=self._device.username,
            password=self._password,
            identifier=self._identifier,
            protocol=aiomqtt.ProtocolVersion.V5,
            will=will,
            timeout=self._device.timeout,
            keepalive=KEEPALIVE,
            tls_context=self._tls,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )


class ObservedClient(aiomqtt.Client):
    """Tells what aiomqtt keeps to itself: a message as it comes, a refusal, and a lost link."""

    def __init__(self, receive: Callable[[aiomqtt.Message], None], **settings: Any) -> None:
        super().__init__(**settings)
        self._receive = receive
        self.verdict = ReasonCode(PacketTypes.PUBACK)
        """The broker's answer to the last message published."""

    @property
    def is_cut_off(self) -> bool:
        if self._disconnected.done():
            self._disconnected.exception()  # or asyncio would log it as never retrieved
        return self._disconnected.done()

    def _on_message(self, client: Any, userdata: Any, message: Any) -> None:
        self._receive(aiomqtt.Message._from_paho_message(message))

    def _on_publish(
        self, client: Any, userdata: Any, mid: int, reason_code: ReasonCode, properties: Properties
    ) -> None:
        self.verdict = reason_code
        super()._on_publish(client, userdata, mid, reason_code, properties)


def _tls_context(device: MqttDevice) -> ssl.SSLContext | None:
    by_default = device.ca or device.certificate or not is_loopback(device.host)
    if not (by_default if device.tls is None else device.tls):
        return None
    try:
        context = ssl.create_default_context(cafile=device.ca)
        if device.certificate:
            context.load_cert_chain(device.certificate, device.key, password="")
    except OSError as error:
        raise InvalidArgumentError(f"cannot use ca, certificate or key: {error}") from None
    return context
