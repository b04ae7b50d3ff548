"""Everything that a bridge ever writes: commands, its claim to control, and its heartbeat."""

from collections.abc import Sequence

from pronc.bridge.device import Device
from pronc.bridge.wiring import BridgeConfig

BEATS = 2**15
"""The heartbeat counts up to here and starts again, so that a signed word holds it too."""


class Actuators:
    """Each call raises `DeviceError` at its first failure.

    The heartbeat comes last, so that it beats only if all before it was written: a bridge that
    cannot command the plant then looks dead to the watchdog, which is what it should look like.
    """

    def __init__(self, device: Device, config: BridgeConfig) -> None:
        self._device, self._wiring, self._inputs = device, config.bridge, config.inputs
        self.held = False
        """Whether the plant may be running on one of our commands."""
        self._beat = 0

    def command(self, u: Sequence[float]) -> None:
        self.held = True
        for signal, value in zip(self._inputs, u, strict=True):
            register = self._wiring.write[signal.name]
            self._device.write(register, register.encode(value, signal.low, signal.high))
        self._claim(1)  # after the commands, so that the PLC never obeys a stale one
        self._beat_once()

    def stand_back(self) -> None:
        """Leave the plant to the PLC. With no claim register, a silent heartbeat tells it so."""
        self.held = False
        self._claim(0)
        if self._wiring.claim:
            self._beat_once()

    def _claim(self, value: int) -> None:
        if register := self._wiring.claim:
            self._device.write(register, register.encode(value))

    def _beat_once(self) -> None:
        if register := self._wiring.heartbeat:
            self._beat = (self._beat + 1) % (2 if register.is_bit else BEATS)
            self._device.write(register, register.encode(self._beat))
