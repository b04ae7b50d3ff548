"""One Modbus TCP device: registers in, registers out, and failures in plain words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPDU

from pronc.bridge.registers import Register
from pronc.bridge.wiring import Wiring
from pronc.errors import Error

REFUSALS = {
    1: "it does not support that function",
    2: "it has no such address, or does not allow this there (addresses count from 0)",
    3: "it does not allow that value",
    4: "it has failed",
    6: "it is busy",
}
GATEWAY_FAILURES = (10, 11)


class DeviceError(Error):
    """The device refused a request."""


class NoAnswerError(DeviceError):
    """The device cannot be reached. The next request connects again."""


class Device:
    def __init__(self, wiring: Wiring) -> None:
        # It would log every failed attempt, where the bridge reports each outage once.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        # A retry would deliver a stale command; the next period brings a fresh one.
        self._client = ModbusTcpClient(
            wiring.host, port=wiring.port, timeout=wiring.timeout, retries=0
        )
        self._unit = wiring.unit_id
        self._name = f"the device at {wiring.host}:{wiring.port} (unit {wiring.unit_id})"

    def read(self, register: Register) -> list[int]:
        request = {
            "holding": self._client.read_holding_registers,
            "input": self._client.read_input_registers,
            "coil": self._client.read_coils,
            "discrete": self._client.read_discrete_inputs,
        }[register.table]
        with self._connection():
            reply = request(register.address, count=register.width, device_id=self._unit)
        self._check(reply, f"read {register}")
        words = [int(bit) for bit in reply.bits[:1]] if register.is_bit else reply.registers
        if len(words) != register.width:
            raise DeviceError(f"{self._name} sent {len(words)} words for {register}")
        return list(words)

    def write(self, register: Register, words: list[int]) -> None:
        """Write all of a value's words in one request, so that the device never sees half of it."""
        client, address = self._client, register.address
        with self._connection():
            if register.is_bit:
                reply = client.write_coil(address, bool(words[0]), device_id=self._unit)
            elif len(words) == 1:
                reply = client.write_register(address, words[0], device_id=self._unit)
            else:
                reply = client.write_registers(address, words, device_id=self._unit)
        self._check(reply, f"write {register}")

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except (ModbusException, OSError):
            self.close()  # or a late reply would wait in the socket for the next request
            raise NoAnswerError(f"{self._name} does not answer") from None

    def _check(self, reply: ModbusPDU, request: str) -> None:
        if not reply.isError():
            return
        code = reply.exception_code
        if code in GATEWAY_FAILURES:
            raise NoAnswerError(f"{self._name} does not answer its gateway. Check unit_id")
        raise DeviceError(
            f"{self._name} refused to {request}: {REFUSALS.get(code, f'code {code}')}"
        )
