"""Everything that a bridge ever writes: commands, its claim to control, and its heartbeat."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from pronc.bridge.config import BridgeConfig
from pronc.bridge.devices import Devices
from pronc.bridge.drivers.contract import DeviceError
from pronc.bridge.points import Point
from pronc.bridge.wiring import Place, Wiring
from pronc.errors import Error

Owner = Literal["bridge", "plant", "unplanned"]
"""Who has the actuators: the bridge, the plant's own controller as arranged, or anything else."""

WATCHDOG_PERIODS = 3
BRIEF_STALL = 1.0
"""Seconds for which any program may be held up, and which few watchdogs are quick enough to see."""


class StaleError(Error):
    """The bridge was held up, so what it knows of who owns the plant and the session is old."""


def lasting_commands(wiring: Wiring, devices: Devices) -> dict[Place, str]:
    """Say which commands the file counts on relinquishing, though their devices cannot."""
    accepted = "claim" in wiring.model_fields_set and not wiring.hands_back_by
    if wiring.claim or wiring.heartbeat or accepted:
        return {}
    otherwise = "" if wiring.hands_back_by else ', or accept that with claim = "none"'
    return {
        place: f"{point} has no priorities, so the plant would keep the last command. "
        f"Give a claim or a heartbeat{otherwise}"
        for place, point in wiring.commands.items()
        if point.RELINQUISHES and not devices.can_relinquish([point])
    }


class Actuators:
    """The heartbeat comes last, so that it beats only if all before it was written.

    A bridge that cannot command the plant then looks dead to the watchdog, as it should.
    """

    def __init__(self, devices: Devices, config: BridgeConfig) -> None:
        self._devices, self._wiring, self._inputs = devices, config.bridge, config.inputs
        watchdog = self._wiring.watchdog or WATCHDOG_PERIODS * config.period
        self._watchdog = watchdog if self._wiring.heartbeat or self._wiring.watchdog else math.inf
        timeout = max(device.timeout for device in self._wiring.devices.values())
        self._fresh_for = min(max(watchdog, BRIEF_STALL), config.period + 2 * timeout)
        """Seconds for which a period's readings may be acted on."""
        self._fresh_until = -math.inf
        self.commanded: list[float] | None = None
        """The last commands, unless the plant has been given back."""
        self._commanded_at = -math.inf
        self._order = list(range(len(self._inputs)))
        # A bridge that was killed may have left both its commands and its claim.
        self.unreleased = {point for point in self._wiring.write.values() if point.RELINQUISHES}
        self._claimed = True
        self._beat = 0

    def begin(self) -> None:
        """Allow writes for a while. Call it before the readings that they will rest on."""
        self._fresh_until = time.monotonic() + self._fresh_for

    def in_control(self, readings: Mapping[str, float]) -> bool:
        """Whether the plant still obeys the last commands, and its watchdog has not taken it."""
        if self.commanded is None:
            return False
        silence = time.monotonic() - self._commanded_at
        if silence <= self._watchdog:
            return True
        pairs = zip(self._inputs, self.commanded, strict=True)
        return silence < BRIEF_STALL and all(abs(readings[s.name] - u) <= s.slack for s, u in pairs)

    async def command(self, u: Sequence[float], *, insist: bool = False) -> None:
        """Raises `DeviceError` at the first failure or, if told to `insist`, after trying all."""
        self._check_fresh()
        self.commanded, failure = list(u), None
        for index in self._order:
            signal = self._inputs[index]
            point = self._wiring.write[signal.name]
            if point.RELINQUISHES:
                self.unreleased.add(point)
            try:
                await self._write(point, u[index], signal.low, signal.high)
            except DeviceError as error:
                # It goes first next time, or the others would be taken and dropped each period.
                self._order = [index, *(other for other in self._order if other != index)]
                if not insist:
                    raise
                failure = failure or error
        if failure:
            raise failure
        await self._claim(True)  # after the commands, so that the plant never obeys a stale one
        began = time.monotonic()
        await self._beat_once()
        self._commanded_at = began

    async def stand_back(self) -> None:
        """Leave the plant to its own controller. Failing other means, silence tells it so."""
        self._check_fresh()
        self.commanded = None
        try:
            await self.release()
        finally:
            await self._claim(False)
        if self._wiring.claim or self._relinquishable:
            await self._beat_once()

    async def withdraw(self) -> None:
        """After a fault, give up the plant by whatever means still work. There is no beat."""
        with suppress(DeviceError):
            await self.release()
        with suppress(DeviceError):
            if self._claimed:
                await self._claim(False)
        released = self._relinquishable and not self.unreleased
        if released or (self._wiring.claim and not self._claimed):
            self.commanded = None

    async def release(self) -> None:
        """Withdraw each command that would otherwise stand for ever."""
        failure = None
        for point in tuple(self.unreleased):
            self._check_fresh()
            try:
                await self._devices.release(point)
                self.unreleased.remove(point)
            except DeviceError as error:
                failure = error
        if failure:
            raise failure

    @property
    def can_hand_back(self) -> bool:
        return bool(self._wiring.claim or self._wiring.heartbeat) or self._relinquishable

    @property
    def _relinquishable(self) -> bool:
        return self._devices.can_relinquish(self._wiring.write.values())

    async def _claim(self, claimed: bool) -> None:
        if point := self._wiring.claim:
            self._claimed |= claimed  # a write that fails may yet have arrived
            await self._write(point, int(claimed), 0, 1)
            self._claimed = claimed

    async def _beat_once(self) -> None:
        if point := self._wiring.heartbeat:
            beat = (self._beat + 1) % point.beats
            await self._write(point, beat, 0, point.beats)
            self._beat = beat

    async def _write(self, point: Point, value: float, low: float, high: float) -> None:
        self._check_fresh()
        await self._devices.write(point, value, low, high)

    def _check_fresh(self) -> None:
        if time.monotonic() > self._fresh_until:
            raise StaleError(
                f"the readings grew stale, as a step took over {self._fresh_for:.3g} s, "
                "so nothing more was written"
            )
