"""`pronc simulate` as a device for `pronc bridge`: its options, and the run."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TextIO

import typer

from pronc.extras import require
from pronc_control.settings import InvalidInputError

if TYPE_CHECKING:
    from pronc_simulators.devices.serving import Server
    from pronc_simulators.plant import Plant

_option = partial(typer.Option, rich_help_panel="As a device, for `pronc bridge`")
_port = partial(_option, metavar="PORT", min=1, max=65_535)

Modbus = Annotated[int | None, _port(help="Be a Modbus TCP device on loopback.")]
Bacnet = Annotated[int | None, _port(help="Be a BACnet/IP device on loopback.")]
Mqtt = Annotated[str | None, _option(metavar="HOST:PORT", help="Be a device on this MQTT broker.")]
Opcua = Annotated[int | None, _port(help="Be an OPC UA server on loopback.")]
Watchdog = Annotated[
    float, _option(metavar="SECONDS", help="With no heartbeat for so long, run on alone.")
]
ForecastFile = Annotated[
    Path | None, _option(metavar="FILE", help="Keep the context's forecast in this CSV file.")
]


class Device(NamedTuple):
    modbus: int | None
    bacnet: int | None
    mqtt: str | None
    opcua: int | None
    watchdog: float
    forecast_file: Path | None

    @property
    def is_wanted(self) -> bool:
        protocols = sum(given is not None for given in self[:4])
        if protocols > 1 or (self.forecast_file and not protocols):
            raise InvalidInputError("a device takes one of --modbus, --bacnet, --mqtt and --opcua")
        return bool(protocols)

    def run(self, plant: "Plant", pace: float, steps: int | None, stream: TextIO) -> dict[str, Any]:
        """Serve for `steps` steps or until Ctrl-C, and return the figures."""
        from pronc_simulators.devices.forecasts import keep_in_file
        from pronc_simulators.devices.plc import PLC
        from pronc_simulators.devices.serving import serve

        if not self.watchdog > 0:
            raise InvalidInputError(f"watchdog: must be above 0 seconds, not {self.watchdog}")
        server = self._server()
        plc = PLC(plant, watchdog=self.watchdog, pace=pace, steps=steps or math.inf)
        if self.forecast_file:
            keep_in_file(plc, self.forecast_file)
        serve(plc, server, partial(print, flush=True, file=stream))
        figures = {"plant": plant.name, "seed": plant.seed, "steps": plc.run.steps}
        return figures | plc.run.figures() | {"baseline": plc.baseline_run.figures()}

    def _server(self) -> "Server":
        if self.modbus:
            require("pymodbus", "modbus")
            from pronc_simulators.devices.modbus import serve_modbus

            return partial(serve_modbus, port=self.modbus)
        if self.bacnet:
            require("bacpypes3", "bacnet")
            from pronc_simulators.devices.bacnet import serve_bacnet

            return partial(serve_bacnet, port=self.bacnet)
        if self.opcua:
            require("asyncua", "opcua")
            from pronc_simulators.devices.opcua import serve_opcua

            return partial(serve_opcua, port=self.opcua)
        require("aiomqtt", "mqtt")
        from pronc_simulators.devices.mqtt import serve_mqtt

        return partial(serve_mqtt, broker=self.mqtt or "")


def describe(figures: dict[str, Any]) -> str:
    lines = [f"{figures['steps']:,} steps"]
    for name, run in (("as it ran", figures), ("the PLC's own loop alone", figures["baseline"])):
        outside = f", out of range {run['out_of_range']:.1%}" if "out_of_range" in run else ""
        lines.append(f"{name}: mean cost {run['mean_cost']:.4g}{outside}")
    return "\n".join(lines)
