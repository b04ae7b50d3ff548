import subprocess

from pymodbus.client import ModbusTcpClient

from benchmarks.rig import PRONC, free_port
from pronc.bridge.registers import Register

FLOAT = Register(address=0, type="float32")


def test_the_plc_obeys_a_command_only_when_it_is_claimed_and_not_in_manual():
    port = free_port()
    command = [*PRONC, "simulate", "datacenter", "--context", "--modbus", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as device:
        try:
            assert "Modbus device" in device.stdout.readline()
            plc, beats = ModbusTcpClient("127.0.0.1", port=port, timeout=20), iter(range(1, 9))

            def applied_after(value):
                plc.write_registers(0, FLOAT.encode(value))
                plc.write_register(100, next(beats))
                return FLOAT.decode(plc.read_input_registers(200, count=2).registers)

            assert applied_after(-1.5) == 0
            plc.write_register(101, 1)
            assert applied_after(-1.5) == -1.5
            assert applied_after(99) == 3
            plc.write_coil(0, True)
            assert applied_after(-1.5) == 0
            plc.close()

            second = subprocess.run(command, capture_output=True, text=True, check=False)
            assert f"cannot listen on port {port}" in second.stderr
        finally:
            device.kill()
