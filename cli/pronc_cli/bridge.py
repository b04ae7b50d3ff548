"""`pronc bridge`."""

import asyncio
import logging
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import pronc
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_cli.columns import align
from pronc_cli.options import Ca, Server, Token

if TYPE_CHECKING:
    from pronc.bridge.check import Line

T = TypeVar("T")


def bridge(
    file: Annotated[Path, typer.Argument(metavar="CONFIG.toml", help="The plant and its points.")],
    check: Annotated[
        bool, typer.Option("--check", help="Print each signal's live value, and write nothing.")
    ] = False,
    discover: Annotated[
        str | None,
        typer.Option(metavar="DEVICE", help="List the points of one of the file's devices."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the session's mode. Default: shadow, or off.")
    ] = False,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Connect Modbus, BACnet, MQTT or OPC UA equipment. It writes no actuator until told to."""
    from pronc.bridge.check import check as check_points
    from pronc.bridge.discover import discover as discover_points
    from pronc.bridge.file import load_bridge, load_network
    from pronc.bridge.loop import run_bridge
    from pronc.bridge.stop import Stop

    if discover is not None:
        lines = _run(discover_points(load_network(file), discover))
        print(*lines or ["# It shows no point that holds a number."], sep="\n")
        return
    config, history = load_bridge(file)
    if check:
        _show(_run(check_points(config)))
        return

    async def work() -> None:
        async with pronc.aio.connect(server, token=token, ca=ca) as client:
            await run_bridge(client, config, history, stop, resume=resume)

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%F %T")
    stop = Stop()
    with stop.listening():
        _run(work())


def _run(work: Coroutine[Any, Any, T]) -> T:
    # Windows's default loop cannot watch MQTT's socket.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(work)


def _show(lines: list["Line"]) -> None:
    print(align([("signal", "point", "raw", "value", ""), *lines]))
    if faulty := dict.fromkeys(line.signal for line in lines if line.problem):
        raise pronc.Error(f"nothing was written. Look into: {', '.join(faulty)}")
    print("Nothing was written.")
