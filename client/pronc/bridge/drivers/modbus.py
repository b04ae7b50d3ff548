"""Modbus TCP."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPDU

from pronc.bridge.drivers.batches import Batches, HungUpError
from pronc.bridge.drivers.contract import (
    BaseDriver,
    DeviceError,
    Found,
    NoAnswerError,
    PointValue,
    UnknownServiceError,
)
from pronc.bridge.network import ModbusDevice
from pronc.bridge.registers import Register

REFUSALS = {
    1: "it does not support that function",
    2: "it has no such address, or does not allow this there (addresses count from 0)",
    3: "it does not allow that value",
    4: "it has failed",
    6: "it is busy",
}
GATEWAY_FAILURES = (10, 11)


class ModbusDriver(BaseDriver[Register]):
    def __init__(self, device: ModbusDevice) -> None:
        # It would log every failed attempt, where the bridge reports each outage once.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        # The blocking client notices a closed connection at once. The other waits out its timeout.
        self._client = ModbusTcpClient(
            device.host, port=device.port, timeout=device.timeout, retries=0
        )
        self._device = device
        self._name = f"the device at {device.host}:{device.port} (unit {device.unit_id})"
        self._batches = Batches(self._fetch, _widest_gap)
        self._takes_many: dict[Register, bool] = {}
        """Whether a register is known to take function 15 or 16, or to take 5 or 6."""
        self._written: dict[Register, list[int]] = {}

    async def read(self, points: Sequence[Register]) -> list[PointValue]:
        samples: dict[Register, PointValue] = {}
        for block in _blocks(points, self._device.batch):
            samples |= zip(block, await self._batches.read(block), strict=True)
        return [samples[point] for point in points]

    async def write(self, point: Register, value: float, low: float, high: float) -> None:
        words = point.encode(value, low, high)
        if point.on_change and words == await self._standing(point):
            return
        if point.width > 1 or point in self._takes_many:
            await self._send(point, words, many=self._takes_many.get(point, True))
            return
        try:
            await self._send(point, words, many=False)
        except DeviceError as refusal:
            try:
                await self._send(point, words, many=True)
            except UnknownServiceError:
                raise refusal from None

    async def discover(self) -> list[Found]:
        raise DeviceError(
            "a Modbus device does not list its registers: take them from its manual, "
            "and try them with --check"
        )

    async def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    async def _fetch(self, block: tuple[Register, ...]) -> list[PointValue]:
        words, start = await self._words(block), block[0].address
        parts = [words[point.address - start : point.end - start] for point in block]
        return [
            PointValue(point.decode(part), " ".join(f"{word:04X}" for word in part))
            for point, part in zip(block, parts, strict=True)
        ]

    async def _words(self, block: tuple[Register, ...]) -> list[int]:
        first, count = block[0], max(point.end for point in block) - block[0].address
        function = {
            "holding": self._client.read_holding_registers,
            "input": self._client.read_input_registers,
            "coil": self._client.read_coils,
            "discrete": self._client.read_discrete_inputs,
        }[first.table]
        reply = await self._ask(partial(function, first.address, count=count), "read", first)
        words = [int(bit) for bit in reply.bits[:count]] if first.is_bit else reply.registers
        if len(words) != count:
            raise DeviceError(f"{self._name} sent {len(words)} words for {first}")
        return list(words)

    async def _standing(self, point: Register) -> list[int] | None:
        """Return what a register holds, or if it cannot be read, what it was last given."""
        try:
            return await self._words((point,))
        except NoAnswerError:
            raise
        except DeviceError:
            return self._written.get(point)

    async def _send(self, point: Register, words: list[int], *, many: bool) -> None:
        """Write all of a value's words in one request, so that the device never sees half of it."""
        client, address = self._client, point.address
        if point.is_bit and many:
            request = partial(client.write_coils, address, [bool(words[0])])
        elif point.is_bit:
            request = partial(client.write_coil, address, bool(words[0]))
        elif many:
            request = partial(client.write_registers, address, words)
        else:
            request = partial(client.write_register, address, words[0])
        await self._ask(request, "write", point)
        self._takes_many[point], self._written[point] = many, words

    async def _ask(self, request: Callable[..., ModbusPDU], verb: str, at: Register) -> ModbusPDU:
        reply = await asyncio.to_thread(self._exchange, request, verb == "write")
        if not reply.isError():
            return reply
        code = reply.exception_code
        if code in GATEWAY_FAILURES:
            raise NoAnswerError(f"{self._name} does not answer its gateway. Check unit_id")
        cause = REFUSALS.get(code, f"code {code}")
        kind = UnknownServiceError if code == 1 else DeviceError
        raise kind(f"{self._name} refused to {verb} {at}: {cause}")

    def _exchange(self, request: Callable[..., ModbusPDU], writes: bool) -> ModbusPDU:
        was_open, began = self._client.connected, time.monotonic()
        if not self._client.connect():  # type: ignore[no-untyped-call]
            raise NoAnswerError(f"{self._name} does not answer")
        try:
            return request(device_id=self._device.unit_id)
        except (ModbusException, OSError):
            # Left open, a late reply would wait in the socket for the next request.
            self._client.close()  # type: ignore[no-untyped-call]
            # Many devices and firewalls drop an idle connection. But no command is sent late.
            if was_open and not (writes and time.monotonic() - began > self._device.timeout):
                return self._exchange(request, writes)
            raise HungUpError(f"{self._name} does not answer") from None


def _blocks(points: Sequence[Register], span: int) -> Iterator[tuple[Register, ...]]:
    """Group registers into runs, in order, that one request each can cover."""
    block: list[Register] = []
    for point in sorted(points, key=lambda point: (point.table, point.address)):
        if block and (point.table != block[0].table or point.end - block[0].address > span):
            yield tuple(block)
            block = []
        block.append(point)
    if block:
        yield tuple(block)


def _widest_gap(block: tuple[Register, ...]) -> int:
    """Cut where an address that the device lacks is likeliest, and else near the middle."""
    return max(
        range(1, len(block)),
        key=lambda i: (block[i].address - block[i - 1].end, -abs(2 * i - len(block))),
    )
