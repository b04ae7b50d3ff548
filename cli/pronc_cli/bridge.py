"""`pronc bridge`."""

import logging
import signal
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pronc
from pronc.extras import require
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_cli.options import Ca, Server, Token

if TYPE_CHECKING:
    from pronc.bridge.check import Line


def bridge(
    file: Annotated[
        Path, typer.Argument(metavar="CONFIG.toml", help="The plant and its registers.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Print each signal's live value, and write nothing.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the session's mode. Default: start in shadow.")
    ] = False,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Connect Modbus TCP equipment to a session. It writes no actuator until told to."""
    require("pymodbus", "modbus")
    from pronc.bridge.check import check as check_registers
    from pronc.bridge.device import Device
    from pronc.bridge.file import load_bridge
    from pronc.bridge.loop import Bridge

    config, history = load_bridge(file)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%F %T")
    with closing(Device(config.bridge)) as device:
        if check:
            _show(list(check_registers(device, config)))
            return
        with pronc.connect(server, token=token, ca=ca) as client:
            session = client.open(config.bridge.session, config.for_session(), history=history)
            if not resume and session.mode != "shadow":
                logging.info("The session was in mode %s; --resume would keep that.", session.mode)
                session.set_mode("shadow")
            running = Bridge(config, device, session)
            _on_stop_signals(running.stop)
            running.run()


def _on_stop_signals(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop())


def _show(lines: list["Line"]) -> None:
    rows = [("signal", "register", "raw", "value", ""), *lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if faulty := [line.signal for line in lines if line.problem]:
        raise pronc.Error(f"nothing was written. Look into: {', '.join(faulty)}")
    print("Nothing was written.")
