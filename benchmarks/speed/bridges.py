"""A whole period of `pronc bridge` over each protocol: read, step and write.

The simulated PLC takes a step at each heartbeat, so it runs as fast as the bridge can follow.
"""

import asyncio
import json
import math
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pronc
from benchmarks.broker import mosquitto
from benchmarks.rig import PRONC, Server, find_program, free_port
from benchmarks.speed.figures import Figures, spread
from benchmarks.tanks import Tanks, tanks_config
from pronc.bridge.file import load_bridge
from pronc_control.arrays import Array
from pronc_simulators.devices.bacnet import serve_bacnet
from pronc_simulators.devices.modbus import register_of, serve_modbus
from pronc_simulators.devices.mqtt import serve_mqtt
from pronc_simulators.devices.opcua import serve_opcua
from pronc_simulators.devices.plc import PLC
from pronc_simulators.devices.points import FIRST_NUMBER, WRITABLE, PLCPoint
from pronc_simulators.devices.serving import HOST
from pronc_simulators.plant import Policy
from pronc_simulators.sites.plant import SitePlant
from pronc_simulators.sites.site import Site

STEPS = 100


class TankFarm(Site):
    steps, period, horizon, penalty, cost_unit = 2 * STEPS, 10.0, 0, 0.0, ""

    def __init__(self, size: int) -> None:
        config, self._tanks = tanks_config(size), Tanks(0, size)
        self.inputs, self.outputs = config["inputs"], config["outputs"]
        self.loops = config["baseline"]["loops"]

    def reference(self) -> Policy:
        return self.conventional()

    def _start(self, rng: np.random.Generator) -> None:
        """The tanks have their own seed."""

    def _advance(self, t: int, u: Array) -> float:
        self._tanks.apply(u.tolist())
        return self._tanks.cost

    def _measure(self) -> Array:
        return np.array(self._tanks.y)


class FarmPlant(SitePlant):
    name = "farm"

    def __init__(self, size: int) -> None:
        self.SITE = partial(TankFarm, size)
        super().__init__(STEPS)


def _modbus(point: PLCPoint) -> dict[str, Any]:
    return register_of(point).model_dump(exclude_defaults=True)


def _bacnet(point: PLCPoint) -> dict[str, Any] | None:
    kinds = {"clock": "large-analog-value", "heartbeat": "analog-value", "command": "analog-output"}
    if point.role in kinds:
        return {"object": f"{kinds[point.role]},{point.position}"}
    if point.role == "claim":
        return None
    return {"object": f"analog-input,{FIRST_NUMBER[point.role] + point.position}"}


def _mqtt(point: PLCPoint) -> dict[str, Any]:
    if point.role in WRITABLE:
        return {"topic": f"pronc/farm/{point.name.removesuffix('_command')}/set"}
    return {"topic": "pronc/farm/state", "field": point.name}


def _opcua(point: PLCPoint) -> dict[str, Any]:
    return {"node": f"ns=2;s={point.name}"}


async def each_protocol(folder: Path) -> Figures:
    figures = {}
    with Server(folder) as server, mosquitto(find_program("mosquitto"), folder) as broker:
        for size in (2, 16):
            port = free_port()
            here, url = {"host": HOST, "port": port}, f"opc.tcp://{HOST}:{port}"
            protocols = {
                "modbus": (partial(serve_modbus, port=port), here, _modbus),
                "bacnet": (partial(serve_bacnet, port=port), here, _bacnet),
                "mqtt": (
                    partial(serve_mqtt, broker=f"{HOST}:{broker}"),
                    here | {"port": broker},
                    _mqtt,
                ),
                "opcua": (
                    partial(serve_opcua, port=port),
                    {"url": url, "security": "none"},
                    _opcua,
                ),
            }
            for protocol, (serve, device, place) in protocols.items():
                plc = PLC(FarmPlant(size), watchdog=math.inf, steps=STEPS)
                file = folder / f"{protocol} {size} x {size}.toml"
                _write_file(file, plc, device | {"protocol": protocol}, place)
                async with serve(plc):
                    figures |= spread(file.stem, await _follow(server, file, plc))
    return figures


async def _follow(server: Server, file: Path, plc: PLC) -> list[float]:
    with pronc.connect(server.address) as client:
        client.open(file.stem, load_bridge(file)[0].for_session()).set_mode("learning")
    times: list[float] = []
    plc.watchers.append(lambda: times.append(time.perf_counter()))
    command = [*PRONC, "bridge", file, "--resume", "--server", server.address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as bridge:
        try:
            async with asyncio.timeout(120):
                while len(times) < STEPS:
                    await asyncio.sleep(0.1)
        finally:
            bridge.kill()
    if not plc.obeys:
        raise RuntimeError(f"{file.stem}: the bridge was not in control")
    return np.diff(times).tolist()


def _write_file(
    file: Path, plc: PLC, device: dict[str, Any], place: Callable[[PLCPoint], dict[str, Any] | None]
) -> None:
    wiring: dict[str, Any] = {"session": file.stem, "devices": {"plc": device}}
    wiring |= {"read": {}, "write": {}}
    for point in plc.points:
        if point.role in ("output", "applied"):
            wiring["read"][point.name] = place(point)
        elif point.role == "command":
            wiring["write"][point.name.removesuffix("_command")] = place(point)
        elif point.role == "cost":
            wiring["cost"] = [place(point) | {"kind": "rate"}]
        elif point.role in ("clock", "heartbeat", "claim") and place(point):
            wiring[point.role] = place(point)
    table = plc.run.plant.config() | {"bridge": wiring}
    file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in table.items()))


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key} = {_toml(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)
