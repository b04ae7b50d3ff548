"""The PLC as a Modbus TCP device."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from pronc.bridge.registers import Register
from pronc_simulators.devices.plc import PLC
from pronc_simulators.devices.points import FIRST_NUMBER, PLCPoint
from pronc_simulators.devices.serving import HOST, Directory, PortInUseError

READ_INPUT_REGISTERS, WRITE_COILS, WRITE_REGISTERS = 4, (5, 15), (6, 16)
SIZE = 512
"""Registers in each table."""


def register_of(point: PLCPoint) -> Register:
    match point.role:
        case "manual":
            return Register(table="coil", address=0)
        case "heartbeat":
            return Register(address=100)
        case "claim":
            return Register(address=101)
        case "command":
            return Register(address=2 * point.position, type="float32")
        case "clock":
            return Register(table="input", address=FIRST_NUMBER["clock"], type="uint32")
    address = FIRST_NUMBER[point.role] + 2 * point.position
    return Register(table="input", address=address, type="float32")


@asynccontextmanager
async def serve_modbus(plc: PLC, port: int) -> AsyncIterator[Directory]:
    registers = {point.name: register_of(point) for point in plc.points}
    holding = [0] * SIZE

    async def on_request(
        function: int,
        start: int,
        address: int,
        count: int,
        table: list[int],
        written: list[int] | list[bool] | None,
    ) -> None:
        if written and function in WRITE_COILS and address == registers["manual"].address:
            plc.write("manual", written[0])
        elif written and function in WRITE_REGISTERS:
            holding[address : address + count] = written
            for name, register in registers.items():
                at = register.address
                if register.table == "holding" and address - register.width < at < address + count:
                    plc.write(name, register.decode(holding[at : at + register.width]))
        elif function == READ_INPUT_REGISTERS:
            for name, register in registers.items():
                if register.table == "input":
                    at = register.address
                    table[at : at + register.width] = register.encode(plc.values[name])

    bits = SimData(0, count=16, values=False, datatype=DataType.BITS)
    holdings, inputs = (SimData(0, count=SIZE, datatype=DataType.REGISTERS) for _ in range(2))
    device = SimDevice(0, ([bits], [bits], [holdings], [inputs]), action=on_request)
    server = ModbusTcpServer(device, address=(HOST, port))
    if not await server.listen():
        raise PortInUseError("modbus", port)
    try:
        places = [(_place(registers[point.name]), point.meaning) for point in plc.points]
        yield Directory(f"a Modbus device at {HOST}:{port}", places)
    finally:
        server.close()


def _place(register: Register) -> str:
    return str(register) if register.is_bit else f"{register}, {register.type}"
