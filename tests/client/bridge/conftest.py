import asyncio
import subprocess
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter
from typer.testing import CliRunner

import pronc
from benchmarks.rig import PRONC, wait_until
from pronc.bridge.drivers import driver_for
from pronc.bridge.drivers.contract import Duty
from pronc.bridge.file import load_bridge
from pronc.bridge.loop import run_bridge
from pronc.bridge.network import Network
from pronc.bridge.sources import AnyPoint
from pronc.bridge.stop import Stop
from pronc_cli.main import app
from tests.client.bridge.benches import BENCHES, toml

PLANT = """
period = 0.05
deadline = 0.05
inputs = [{ name = "heater", unit = "%", low = 0, high = 100, safe = 0, max_rate = 20 }]
outputs = [{ name = "temperature", unit = "degC", setpoint = 45, high = 100 }]
"""
PI = {
    "kind": "pi",
    "loops": [{"input": "heater", "output": "temperature", "kp": 2, "ti_steps": 10}],
}


@pytest.fixture(scope="session")
def benches(tmp_path_factory, program):
    """Gives the one bench of a protocol, as new."""
    started = {}

    def bench_for(protocol):
        if protocol not in started:
            if protocol == "mqtt":
                program("mosquitto")
            started[protocol] = BENCHES[protocol](tmp_path_factory.mktemp(protocol))
        started[protocol].reset()
        return started[protocol]

    yield bench_for
    for bench in started.values():
        bench.close()


@pytest.fixture
def bench(benches, request):
    return benches(getattr(request, "param", "modbus"))


@pytest.fixture
def file(tmp_path, bench, name):
    """Writes the bench's file. Keywords replace keys of `[bridge]`, and None removes one."""

    def file(plant=PLANT, controller=PI, **keys):
        wiring = {
            "session": name,
            "devices": {"bench": bench.device()},
            "watchdog": 60,
            **{key: bench.point(key) for key in ("heartbeat", "claim", "manual")},
            "read": {"temperature": bench.point("temperature"), "heater": bench.point("position")},
            "write": {"heater": bench.point("heater")},
            "setpoints": {"temperature": bench.point("setpoint")},
            "cost": [{"kind": "squared", "signal": "temperature"}],
        } | keys
        lines = [f"{key} = {toml(value)}" for key, value in wiring.items() if value is not None]
        path = tmp_path / "heater.toml"
        path.write_text("\n".join([plant, f"baseline = {toml(controller)}", "[bridge]", *lines]))
        return path

    return file


@pytest.fixture
def tell(shared_server, name):
    def tell(*words):
        command = ["sessions", words[0], name, *words[1:], "--server", shared_server.address]
        return CliRunner().invoke(app, command).stdout

    return tell


class Running:
    """A bridge on a thread, which costs far less than a process. It notes the steps it takes."""

    def __init__(self, path, address, resume):
        self.stop, self.steps, self._result = Stop(), [], Future()
        self._thread = threading.Thread(target=self._run, args=(path, address, resume))
        self._thread.start()

    def until(self, condition):
        wait_until(lambda: condition() or (self._result.done() and self._ended_early()))

    def let_run(self, steps=3):
        goal = len(self.steps) + steps
        self.until(lambda: len(self.steps) >= goal)

    def wait(self):
        """Return the error that ended it, if any."""
        return self._result.exception(60)

    def end(self):
        self.stop.request()
        return self.wait()

    def close(self):
        self.stop.requests += 2
        self._thread.join()

    def _ended_early(self):
        self._result.result()
        pytest.fail("the bridge has ended")

    def _run(self, path, address, resume):
        try:
            self._result.set_result(asyncio.run(self._work(path, address, resume)))
        except Exception as error:
            self._result.set_exception(error)

    async def _work(self, path, address, resume):
        async with pronc.aio.connect(address, wait=30, timeout=30, remember=False) as client:
            plain_open = client.open

            async def noting_open(*arguments, **keywords):
                session = self.session = await plain_open(*arguments, **keywords)
                plain_step = session.step

                async def step(y, cost, **details):
                    action = await plain_step(y, cost, **details)
                    self.steps.append(details | {"y": y, "cost": cost, "action": action})
                    return action

                session.step = step
                return session

            client.open = noting_open
            await run_bridge(client, *load_bridge(path), self.stop, resume=resume)


@pytest.fixture
def start(bench, shared_server):
    with ExitStack() as stack:

        def start(path, resume=False, steps=3):
            bridge = Running(path, shared_server.address, resume)
            stack.callback(bridge.close)
            bridge.until(lambda: len(bridge.steps) >= steps)
            return bridge

        yield start


@pytest.fixture
def spawn(bench, shared_server):
    """Starts `pronc bridge`, and waits for its heartbeat."""
    with ExitStack() as stack:

        def spawn(path, *options, address=shared_server.address):
            beats = len(bench.written("heartbeat"))
            command = [*PRONC, "bridge", path, "--server", address, *options]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)
            wait_until(lambda: len(bench.written("heartbeat")) > beats or process.poll())
            return process

        yield spawn


@pytest.fixture
def take_control(bench, tell):
    def take_control(*u, beats=2):
        tell("mode", "manual", *(word for value in u or [80] for word in ("--u", str(value))))
        wait_until(lambda: bench.values["heater"] == (u or [80])[0])
        goal = len(bench.written("heartbeat")) + beats
        wait_until(lambda: len(bench.written("heartbeat")) >= goal)

    return take_control


@pytest.fixture
def in_control(start, file, take_control):
    bridge = start(file())
    take_control()
    return bridge


@pytest.fixture
def connect(bench):
    """Gives a driver of the bench, whose calls block. Keywords replace keys of the device."""
    with asyncio.Runner() as runner, ExitStack() as stack:

        def connect(commands=(), period=1.0, **keys):
            table = {key: v for key, v in (bench.device() | keys).items() if v is not None}
            [device] = Network.parse({"devices": {"bench": table}}).devices.values()
            driver = driver_for(device, Duty(period, frozenset(map(point, commands))))
            stack.callback(lambda: runner.run(driver.close()))
            return SimpleNamespace(
                read=lambda *tables: runner.run(driver.read([*map(point, tables)])),
                write=lambda table, value: runner.run(driver.write(point(table), value, 0, 1000)),
                discover=lambda: runner.run(driver.discover()),
                release=lambda table: runner.run(driver.release(point(table))),
            )

        point = TypeAdapter(AnyPoint).validate_python
        yield connect
