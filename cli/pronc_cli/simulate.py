"""`pronc simulate`: one simulated plant as a remote client."""

import json
import math
import sys
from contextlib import nullcontext, suppress
from typing import Annotated

import typer

import pronc
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_cli import simulate_device
from pronc_cli.options import Ca, Json, Server, Token
from pronc_cli.simulation_view import describe
from pronc_control.settings import InvalidInputError

LDS_ONLY = "The LDS"
DATACENTER_ONLY = "The data center"
REPORTED_STEPS = 20_000
"""Off a terminal there is no progress bar, but a line after each so many steps."""


def simulate(
    plant: Annotated[
        str,
        typer.Argument(help="hall, house, battery, lds, datacenter, pendulum, cartpole or oven."),
    ],
    server: Server = DEFAULT_ADDRESS,
    controller: Annotated[
        str, typer.Option(metavar="KIND", help="auto, combine, select, curvature, bgd or pbgd.")
    ] = "auto",
    steps: Annotated[int | None, typer.Option(help="The default is the plant's own.")] = None,
    seed: Annotated[int, typer.Option(help="Picks the disturbances, and the LDS's matrices.")] = 0,
    session: Annotated[
        str | None, typer.Option(help="Create or resume this session. The default is a new one.")
    ] = None,
    pace: Annotated[
        float, typer.Option(metavar="SECONDS", help="The least time between steps.")
    ] = 0.0,
    endless: Annotated[
        bool, typer.Option("--endless", help="Repeat the disturbances until Ctrl-C.")
    ] = False,
    modbus: simulate_device.Modbus = None,
    bacnet: simulate_device.Bacnet = None,
    mqtt: simulate_device.Mqtt = None,
    opcua: simulate_device.Opcua = None,
    watchdog: simulate_device.Watchdog = 3.0,
    forecast_file: simulate_device.ForecastFile = None,
    disturbance: Annotated[
        str | None,
        typer.Option(help="gaussian, sinusoid, walk, or a blend.", rich_help_panel=LDS_ONLY),
    ] = None,
    cost: Annotated[
        str | None,
        typer.Option(
            help="abrupt, gradual, mixture, fixed, or a regime.", rich_help_panel=LDS_ONLY
        ),
    ] = None,
    context: Annotated[
        bool,
        typer.Option("--context", help="Report weather and load.", rich_help_panel=DATACENTER_ONLY),
    ] = False,
    start: Annotated[
        float | None, typer.Option(help="The first temperature.", rich_help_panel=DATACENTER_ONLY)
    ] = None,
    token: Token = None,
    ca: Ca = None,
    as_json: Json = False,
) -> None:
    """Drive a simulated plant through a server, and compare its cost with other controllers'."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from pronc_simulators.catalogue import make_plant
    from pronc_simulators.remote import Simulation

    if not 0 <= pace < math.inf:
        raise InvalidInputError(f"pace: must be finite and not negative, not {pace}")
    variations = {"disturbance": disturbance, "cost": cost, "context": context or None}
    simulated = make_plant(plant, steps, seed, start=start, **variations)
    device = simulate_device.Device(modbus, bacnet, mqtt, opcua, watchdog, forecast_file)
    if device.is_wanted:
        stream = sys.stderr if as_json else sys.stdout
        figures = device.run(simulated, pace, None if endless else steps, stream)
        print(json.dumps(figures) if as_json else simulate_device.describe(figures))
        return
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        pronc.connect(server, token=token, ca=ca, remember=False) as client,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("preparing comparators", total=None)
        simulation = Simulation(client, simulated, {"kind": controller}, session)
        name = simulation.session.name
        progress.update(task, description=name, total=None if endless else simulated.steps)
        with suppress(KeyboardInterrupt) if endless else nullcontext():
            for done in simulation.run(pace=pace, endless=endless):
                progress.update(task, completed=done)
                if progress.disable and done % REPORTED_STEPS == 0:
                    console.print(f"{name}: {done:,} steps", markup=False)
    summary = simulation.summary()
    print(json.dumps(summary) if as_json else describe(summary, f"session {name}"))
