"""The guide as its reader would follow it: real processes, joined by real sockets."""

import json
import os
import re
import shlex
import signal
import subprocess
import time

import pytest
from paho.mqtt import subscribe

from benchmarks.broker import mosquitto
from benchmarks.rig import PRONC, REPOSITORY, free_port, wait_until

TEXT = (REPOSITORY / "docs/guide.md").read_text()
GUIDE = re.findall(r"^(?:\| `)?(pronc (?:identify|s[a-z]+|bridge|trial)\b[^`\n]*)", TEXT, re.M)
HOUSE = "pronc simulate house --mqtt 127.0.0.1:1883 --pace 0.05"
SERVER, BRIDGE = "pronc serve", "pronc bridge house.toml"
SAVINGS = "pronc savings house --out saving.html"
DAYS_AFTER = {BRIDGE: 1, "pronc sessions mode house learning": 7, "pronc trial start house": 20.1}


class Desk:
    """A folder and some terminals. Only the ports and the store differ from the reader's."""

    def __init__(self, folder):
        self.folder, self.terminals = folder, {}
        self._address, self._http = (f"127.0.0.1:{free_port()}" for _ in range(2))

    def copy(self, example, *edits):
        text = (REPOSITORY / "examples" / example).read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (self.folder / example).write_text(text)

    def start(self, command, ready):
        words = shlex.split(command)[1:]
        if command == SERVER:
            words += ["--listen", self._address, "--http", self._http, "--store", "sessions.db"]
        with self._screen(command).open("w") as screen:
            self.terminals[command] = subprocess.Popen(
                [*PRONC, *words],
                cwd=self.folder,
                env=os.environ | {"PRONC_SERVER": self._address},
                stdin=subprocess.DEVNULL,
                stdout=screen,
                stderr=screen,
            )
        if ready:
            self.expect(command, ready)

    def run(self, command):
        self.start(command, ready=None)
        assert self.terminals[command].wait() == 0, self.shown(command)
        return self.shown(command)

    def shown(self, command):
        return self._screen(command).read_text()

    def expect(self, command, text, after=0):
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

    def _screen(self, command):
        return self.folder / (re.sub(r"\W+", "_", command) + ".txt")


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    for command in desk.terminals:
        desk.kill(command)


def let_days_pass(days, broker):
    def clock():
        time.sleep(0.2)  # each look is a new connection
        state = subscribe.simple("pronc/house/state", hostname="127.0.0.1", port=broker)
        return json.loads(state.payload)["clock"]

    goal = clock() + 86_400 * days
    wait_until(lambda: clock() >= goal, 600)


@pytest.mark.timeout(900)
def test_the_guide_leads_from_a_log_to_a_saving_measured_by_trial(desk, program):
    with mosquitto(program("mosquitto"), desk.folder) as broker:
        desk.copy("house_log.csv")
        desk.copy("house.toml", ("1883", str(broker)), ("# warm_start", "warm_start"))
        # The house waits for a bridge on a busy machine, and does not dawdle for a reader.
        house = f"pronc simulate house --mqtt 127.0.0.1:{broker} --watchdog inf"
        terminals = {HOUSE: "MQTT device", SERVER: "serves plants", BRIDGE: "Mode shadow"}
        assert {*terminals, *DAYS_AFTER, SAVINGS} <= set(GUIDE)
        for command in GUIDE:
            if command in terminals:
                desk.start(house if command == HOUSE else command, terminals[command])
            else:
                desk.run(command)
            if command in DAYS_AFTER:
                let_days_pass(DAYS_AFTER[command], broker)

        measured = json.loads(desk.run("pronc savings house --json"))
        assert measured["basis"] == "measured"
        assert measured["high"] > 0.05  # five rounds leave the figure itself to chance
        assert measured["learner"]["out_of_range"] < 0.05
        assert (desk.folder / "saving.html").exists()
        desk.terminals[BRIDGE].send_signal(signal.SIGINT)
        assert desk.terminals[BRIDGE].wait() == 0
        desk.expect_last(house, "The PLC runs its own loop.")
        desk.terminals[house].send_signal(signal.SIGINT)
        assert desk.terminals[house].wait() == 0
        ours, thermostats = map(float, re.findall(r"mean cost ([\d.]+)", desk.shown(house)))
        assert ours < 0.98 * thermostats


def test_the_oven_on_modbus_survives_losing_the_server_the_device_or_the_bridge(desk):
    port = free_port()
    oven, bridge = f"pronc simulate oven --modbus {port}", "pronc bridge oven.toml"
    desk.copy("oven_log.csv")
    desk.copy("oven.toml", ("port = 5020", f"port = {port}\ntimeout = 20"))
    desk.run("pronc identify oven_log.csv --inputs heater --outputs temperature")
    desk.start(oven, "Modbus device")
    desk.start(SERVER, "serves plants")
    desk.start(bridge, "Mode shadow")
    desk.run("pronc sessions mode oven learning")
    desk.expect(bridge, "writing the learner action")

    before = len(desk.shown(bridge))
    desk.kill(SERVER)
    desk.expect(bridge, "writing the fallback action", after=before)
    desk.expect_last(oven, "The PLC obeys the bridge.")
    before = len(desk.shown(bridge))
    desk.start(SERVER, "serves plants")
    desk.expect(bridge, "writing the learner action", after=before)

    desk.kill(oven)
    desk.expect(bridge, "does not answer", after=before)
    before = len(desk.shown(bridge))
    desk.start(oven, "The PLC obeys the bridge")
    desk.expect(bridge, "writing the learner action", after=before)

    desk.kill(bridge)
    desk.expect_last(oven, "The PLC runs its own loop.")
