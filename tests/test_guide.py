"""The guide as its reader would follow it: real processes, joined by gRPC and Modbus sockets."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pandas as pd
import pytest
from pymodbus.client import ModbusTcpClient

from benchmarks.rig import PRONC, REPOSITORY, free_port, wait_until
from pronc.bridge.registers import Register
from pronc_simulators.oven import BATCH

GUIDE = re.findall(r"```sh\n(pronc .*)\n```", (REPOSITORY / "docs/guide.md").read_text())
DEVICE, SERVER, BRIDGE = (
    "pronc simulate oven --modbus 5020",
    "pronc serve",
    "pronc bridge oven.toml",
)
LEARN = "pronc sessions mode oven learning"


class Desk:
    """A folder and some terminals. Only the ports and the store differ from the reader's."""

    def __init__(self, folder):
        self.folder, self.port, self.terminals = folder, free_port(), {}
        self._address, self._http = (f"127.0.0.1:{free_port()}" for _ in range(2))
        shutil.copy(REPOSITORY / "examples/oven_log.csv", folder)
        config = (REPOSITORY / "examples/oven.toml").read_text()
        (folder / "oven.toml").write_text(config.replace("5020", f"{self.port}\ntimeout = 20"))

    def type(self, command):
        words = shlex.split(command.replace("5020", str(self.port)))[1:]
        if command == SERVER:
            words += ["--listen", self._address, "--http", self._http, "--store", "sessions.db"]
        with self._screen(command).open("w") as screen:
            self.terminals[command] = process = subprocess.Popen(
                [*PRONC, *words],
                cwd=self.folder,
                env=os.environ | {"PRONC_SERVER": self._address},
                stdin=subprocess.DEVNULL,
                stdout=screen,
                stderr=screen,
            )
        ready = {DEVICE: "Modbus device", SERVER: "serves plants", BRIDGE: "Mode shadow"}
        if command in ready:
            self.expect(command, ready[command], after=0)
        else:
            assert process.wait() == 0, self.shown(command)

    def shown(self, command):
        return self._screen(command).read_text()

    def expect(self, command, text, after):
        """Wait for a terminal to show the text, past its first `after` characters."""
        process = self.terminals[command]
        wait_until(lambda: text in self.shown(command)[after:] or process.poll() is not None, 120)
        assert process.poll() is None, self.shown(command)

    def expect_last(self, command, line):
        """Wait for a terminal to end with the line: another process may be slow to print it."""
        wait_until(lambda: self.shown(command).endswith(f"{line}\n"))

    def kill(self, command):
        self.terminals[command].kill()
        self.terminals[command].wait()

    def let_run(self, steps):
        """Return the temperatures seen while the oven takes this many steps."""
        temperature, seen = Register(address=0, type="float32"), []
        with ModbusTcpClient("127.0.0.1", port=self.port, timeout=20) as plc:

            def beats():
                seen.append(temperature.decode(plc.read_input_registers(0, count=2).registers))
                return plc.read_holding_registers(100).registers[0]

            goal = beats() + steps
            wait_until(lambda: beats() >= goal, 200)
        return seen

    def _screen(self, command):
        return self.folder / (re.sub(r"\W+", "_", command) + ".txt")


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    for command in desk.terminals:
        desk.kill(command)


def test_the_guide_leads_from_a_log_to_control_that_costs_less_than_the_baseline(desk):
    for command in GUIDE:
        desk.type(command)
        if command in (BRIDGE, LEARN):
            desk.let_run(BATCH if command == BRIDGE else 2 * BATCH)
    # A busy machine misses some of the oven's 50 ms deadlines, and those steps are the fallback's.
    costs = pd.read_csv(desk.folder / "oven_run.csv").groupby(["mode", "source"])["cost"].mean()
    assert costs["learning", "learner"] < 0.8 * costs["shadow", "baseline"]

    desk.terminals[BRIDGE].send_signal(signal.SIGINT)
    assert desk.terminals[BRIDGE].wait() == 0
    desk.expect_last(DEVICE, "The PLC runs its own loop.")


def test_losing_the_server_the_device_or_the_bridge_each_ends_safely(desk):
    for command in (GUIDE[0], DEVICE, SERVER, BRIDGE, LEARN):
        desk.type(command)
    desk.expect(BRIDGE, "writing the learner action", after=0)

    desk.kill(SERVER)
    assert all(abs(temperature - 180) < 10 for temperature in desk.let_run(40))
    desk.expect_last(DEVICE, "The PLC obeys the bridge.")
    before = len(desk.shown(BRIDGE))
    desk.type(SERVER)
    desk.expect(BRIDGE, "writing the learner action", after=before)

    desk.kill(DEVICE)
    desk.expect(BRIDGE, "does not answer", after=before)
    before = len(desk.shown(BRIDGE))
    desk.type(DEVICE)
    desk.expect(DEVICE, "The PLC obeys the bridge", after=0)
    desk.expect(BRIDGE, "writing the learner action", after=before)
    assert all(abs(temperature - 180) < 10 for temperature in desk.let_run(40))

    desk.kill(BRIDGE)
    desk.expect_last(DEVICE, "The PLC runs its own loop.")
