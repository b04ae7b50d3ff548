import asyncio
import threading

import pytest
from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from benchmarks.rig import free_port, wait_until


class Bench:
    """A real Modbus server with no plant behind it: holding registers, and a list of the writes."""

    TEMPERATURE, HEATER, POSITION, HEARTBEAT, CLAIM, MANUAL, SETPOINT = range(7)

    def __init__(self):
        self.port = free_port()
        self.words = [440, 300, 300, 0, 0, 0, 450]
        self.writes = []
        self.refusing = set()
        self.scans = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def start(self):
        async def listen():
            block = SimData(0, count=len(self.words), datatype=DataType.REGISTERS)
            device = SimDevice(1, block, action=self._on_request)
            self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port))
            assert await self._server.listen()

        asyncio.run_coroutine_threadsafe(listen(), self._loop).result()

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def written(self, address):
        return [word for where, word in self.writes if where == address]

    def let_run(self, scans=5):
        goal = self.scans + scans
        wait_until(lambda: self.scans >= goal)

    async def _on_request(self, function, start, address, count, registers, values):
        if address in self.refusing:
            return ExcCodes.DEVICE_FAILURE
        if values:
            self.words[address] = values[0]
            self.writes.append((address, values[0]))
            if address == self.HEATER:
                self.words[self.POSITION] = values[0]
        else:
            self.scans += address == self.TEMPERATURE
            registers[: len(self.words)] = self.words
        return None


@pytest.fixture
def bench():
    bench = Bench()
    bench.start()
    yield bench
    bench.close()
