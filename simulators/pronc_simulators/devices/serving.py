"""What each protocol offers, and running the PLC behind one of them."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import NamedTuple

from pronc_control.settings import InvalidInputError
from pronc_simulators.devices.plc import PLC

HOST = "127.0.0.1"
"""A simulated device answers anyone who asks, so it listens on loopback alone."""


class Directory(NamedTuple):
    """How to reach a device that is being served."""

    address: str
    places: list[tuple[str, str]]
    """Each point's place, and its meaning."""


Server = Callable[[PLC], AbstractAsyncContextManager[Directory]]


class PortInUseError(InvalidInputError):
    def __init__(self, protocol: str, port: int) -> None:
        super().__init__(f"{protocol}: cannot listen on port {port}; is it in use?")


def serve(plc: PLC, server: Server, say: Callable[[str], None]) -> None:
    """Serve until the plant has taken its steps, or Ctrl-C, and say who is in control."""
    obeyed = False

    def announce() -> None:
        nonlocal obeyed
        if plc.obeys != obeyed:
            say("The PLC obeys the bridge." if plc.obeys else "The PLC runs its own loop.")
        obeyed = plc.obeys

    async def main() -> None:
        async with server(plc) as (address, places):
            width = max(len(place) for place, _ in places) + 2
            lines = [f"  {place:{width}}{meaning}" for place, meaning in places]
            say("\n".join([f"The {plc.name} is {address}.", *lines]))
            await plc.keep_running()

    plc.watchers.append(announce)
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
