"""How a bridge stops: it goes safe, for as long as both plant and session are its own."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from pronc.aio import Session
from pronc.bridge.actuators import Actuators, StaleError
from pronc.bridge.clock import Clock
from pronc.bridge.config import BridgeConfig
from pronc.bridge.drivers.contract import DeviceError
from pronc.bridge.scan import Scanner
from pronc.bridge.stop import Stop
from pronc.errors import Error, FencedError
from pronc_control.guard import Guard

ATTEMPTS = 3
CONFIRM_SECONDS = 1.0
"""The longest that the server is given to say that another bridge has the session."""

log = logging.getLogger(__name__)


@dataclass
class Departure:
    config: BridgeConfig
    session: Session
    scanner: Scanner
    actuators: Actuators
    clock: Clock
    stop: Stop

    async def leave(self) -> None:
        """Move to the safe values, a step each period where `max_rate` asks it, and let go."""
        failures, announced = 0, False
        while self.actuators.commanded is not None or self.actuators.unreleased:
            self.actuators.begin()
            self.clock.count_from_now()
            await self._confirm()
            try:
                if outcome := await self._move():
                    log.info("Stopping. %s.", outcome)
                    return
                if not announced:
                    log.info("Stopping. Going safe at max_rate: stop it again to go at once.")
                    announced = True
                await self.clock.tick(ignoring=1)
            except (DeviceError, StaleError) as error:
                if (failures := failures + 1) == ATTEMPTS:
                    with suppress(StaleError):
                        await self.actuators.withdraw()
                    raise DeviceError(f"could not leave the plant safe: {error}") from None
                await self.stop.nap(min(self.config.period, 1), ignoring=1)

    async def _confirm(self) -> None:
        try:
            await self.session.confirm(min(CONFIRM_SECONDS, self.config.period / 2))
        except FencedError:
            raise
        except Error:
            pass  # the session is deleted or out of reach, so it is no one else's either

    async def _move(self) -> str:
        """Take one step of the way. After the last, return how the plant is left."""
        actuators, inputs = self.actuators, self.config.inputs
        seen = await self.scanner.scan(time.time())
        if seen.cut_off:
            raise DeviceError(seen.cut_off)
        if actuators.commanded is None or not actuators.in_control(seen.values):
            await actuators.release()
            return "The plant's own controller has it, so no actuator was written"
        if seen.manual or seen.override or self.config.bridge.on_stop == "release":
            await actuators.stand_back()
            return "The actuators are released as they stand"
        guard = Guard(inputs)
        guard.place(actuators.commanded)
        u = guard.safe()
        goal = [at if s.safe == "hold" else s.safe for s, at in zip(inputs, u, strict=True)]
        u = goal if self.stop.requests > 1 else u
        await actuators.command(u, insist=True)
        if u != goal:
            return ""
        await actuators.stand_back()
        return "The actuators are at their safe values, and released"
