"""A simulated plant behind a PLC, served over Modbus TCP to rehearse a bridge on.

The PLC runs the plant's baseline itself. It obeys the command registers only while the claim is
set, the heartbeat is alive and its switch is at automatic: the logic that a real one needs too.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from pronc.bridge.registers import Register
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_simulators.plant import Plant

WATCHDOG = 3.0
"""Seconds without a heartbeat, after which the PLC takes control back."""
IDLE_STEP = 0.1
"""Seconds to a step while there is no heartbeat. With one, the plant takes a step for each beat."""

OUTPUTS, CONTEXT, POSITIONS, COST = 0, 100, 200, 300
HEARTBEAT, CLAIM, MANUAL = Register(address=100), Register(address=101), 0
READ_INPUT_REGISTERS, WRITE_COILS, WRITE_REGISTERS = 4, (5, 15), (6, 16)

_FLOAT = Register(address=0, type="float32")


class PLC:
    def __init__(self, plant: Plant) -> None:
        self.config = Config.parse(plant.config())
        self._plant, self._baseline = plant, Baseline(self.config)
        self._holding = [0] * (CLAIM.address + 1)
        self._manual, self._remote = False, False
        self._last_beat = -WATCHDOG
        self._u = [signal.operating_point for signal in self.config.inputs]
        self._cost = 0.0

    def register_map(self) -> Iterator[tuple[str, str]]:
        """Yield each register's place and meaning."""
        config = self.config
        for table, start, signals, meaning in (
            ("input", OUTPUTS, config.outputs, ""),
            ("input", CONTEXT, config.context, ""),
            ("input", POSITIONS, config.inputs, " as applied"),
            ("holding", 0, config.inputs, " command"),
        ):
            for index, signal in enumerate(signals):
                yield f"{table} {start + 2 * index}, float32", signal.name + meaning
        yield f"input {COST}, float32", "cost of the last step"
        yield f"{HEARTBEAT}, uint16", "heartbeat"
        yield f"{CLAIM}, uint16", "claim"
        yield f"coil {MANUAL}", "manual switch"

    def device(self) -> SimDevice:
        bits = SimData(0, count=16, values=False, datatype=DataType.BITS)
        holding = SimData(0, count=len(self._holding), datatype=DataType.REGISTERS)
        readings = SimData(0, count=COST + 2, datatype=DataType.REGISTERS)
        return SimDevice(0, ([bits], [bits], [holding], [readings]), action=self._on_request)

    async def run_unattended(self) -> None:
        while True:
            await asyncio.sleep(IDLE_STEP)
            if time.monotonic() - self._last_beat > WATCHDOG:
                self._step(alive=False)

    async def _on_request(
        self,
        function: int,
        start: int,
        address: int,
        count: int,
        registers: list[int],
        written: list[int] | list[bool] | None,
    ) -> None:
        if function == READ_INPUT_REGISTERS:
            self._publish(registers)
        elif written and function in WRITE_COILS and address == MANUAL:
            self._manual = bool(written[0])
        elif written and function in WRITE_REGISTERS:
            beat = self._holding[HEARTBEAT.address]
            self._holding[address : address + count] = written
            if self._holding[HEARTBEAT.address] != beat:
                self._last_beat = time.monotonic()
                self._step(alive=True)

    def _publish(self, registers: list[int]) -> None:
        for start, values in (
            (OUTPUTS, self._plant.measure().tolist()),
            (CONTEXT, self._plant.context()),
            (POSITIONS, self._u),
            (COST, [self._cost]),
        ):
            words = [word for value in values for word in _FLOAT.encode(value)]
            registers[start : start + len(words)] = words

    def _step(self, *, alive: bool) -> None:
        remote = alive and bool(self._holding[CLAIM.address]) and not self._manual
        if remote != self._remote:
            print(
                "The PLC obeys the bridge." if remote else "The PLC runs its own loop.", flush=True
            )
        self._remote = remote
        self._baseline.see(self._plant.measure().tolist(), self.config.setpoint)
        if remote:
            self._u = [self._command(index) for index in range(len(self._u))]
            self._baseline.follow(self._u)
        else:
            self._u = self._baseline.action()
            self._baseline.advance(self._u)
        self._cost = self._plant.cost(np.array(self._u))
        self._plant.advance(np.array(self._u))

    def _command(self, index: int) -> float:
        signal, value = self.config.inputs[index], _FLOAT.decode(self._holding[2 * index :][:2])
        return min(max(value, signal.low), signal.high) if _FLOAT.accepts(value) else self._u[index]


def serve(plant: Plant, port: int) -> None:
    """Print the register map, and serve on loopback until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(PLC(plant), plant.name, port))


async def _serve(plc: PLC, name: str, port: int) -> None:
    server = ModbusTcpServer(plc.device(), address=("127.0.0.1", port))
    if not await server.listen():
        raise InvalidInputError(f"modbus: cannot listen on port {port}; is it in use?")
    try:
        lines = [f"  {place:22}{meaning}" for place, meaning in plc.register_map()]
        print(f"The {name} is a Modbus device at 127.0.0.1:{port}.", *lines, sep="\n", flush=True)
        await plc.run_unattended()
    finally:
        server.close()
