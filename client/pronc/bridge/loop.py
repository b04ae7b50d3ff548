"""The bridge at work: once a period, read the plant, step the session, and write if allowed."""

import logging
import math
import time
from collections.abc import Callable, Iterator

from pronc.blocking import Session
from pronc.bridge.actuators import Actuators
from pronc.bridge.commentary import Commentary
from pronc.bridge.cost import Cost
from pronc.bridge.device import Device, DeviceError
from pronc.bridge.scan import scan
from pronc.bridge.wiring import BridgeConfig
from pronc.values import Action
from pronc_control.guard import Guard

ATTEMPTS_TO_LEAVE = 3
LONGEST_NAP = 0.1
"""Seconds, which bounds how long a request to stop goes unnoticed."""

log = logging.getLogger(__name__)


class Bridge:
    def __init__(self, config: BridgeConfig, device: Device, session: Session) -> None:
        self._config, self._device, self._session = config, device, session
        self._actuators = Actuators(device, config)
        self._cost = Cost(config.bridge.cost)
        self._commentary = Commentary(config)
        outputs = [signal.name for signal in config.outputs]
        self._setpoints = dict(zip(outputs, config.setpoint, strict=True))
        self._commanded = [signal.operating_point for signal in config.inputs]
        self._stops = 0
        self._manual = False

    def run(self) -> None:
        """Work until `stop` or an error. Either way, leave the plant safe if it was ours."""
        epoch, last = time.time(), -1
        try:
            for tick in ticks(self._config.period, hurry=lambda: self._stops > 0):
                if self._stops:
                    break
                self._cycle(epoch + tick * self._config.period, periods=tick - last)
                last = tick
        finally:
            if self._actuators.held:
                self._leave_safe()
            self._commentary.sum_up()

    def stop(self) -> None:
        """Ask `run` to end; asked twice, it goes safe without regard to `max_rate`.

        This takes no lock, so a signal handler may call it.
        """
        self._stops += 1

    def _cycle(self, now: float, periods: int) -> None:
        config, began = self._config, time.monotonic()
        seen = scan(self._device, config.bridge)
        self._setpoints |= {k: v for k, v in seen.setpoints.items() if not math.isnan(v)}
        cost = self._cost.of_step(seen.values, self._setpoints, seen.metered, periods)
        overridden = self._manual
        if seen.answered:
            self._manual = seen.manual
        action = self._session.step(
            [seen.values[signal.name] for signal in config.outputs],
            cost,
            applied=[seen.values[signal.name] for signal in config.inputs],
            context=[seen.values[signal.name] for signal in config.context],
            setpoint=self._setpoints,
            time=now,
            overridden=overridden,
        )
        if time.monotonic() - began > config.period + config.bridge.timeout and seen.answered:
            seen.faults["timing"] = "the readings grew stale during a step, so nothing was written"
        elif seen.answered:
            try:
                self._write(action, manual=seen.manual)
            except DeviceError as error:
                seen.faults["writing"] = str(error)
        self._commentary.note(seen, action, cost, periods)

    def _write(self, action: Action, *, manual: bool) -> None:
        # The switch is read again, as it may have been thrown while the server thought.
        if action.mode == "shadow" or manual or self._switched_to_manual():
            self._actuators.stand_back()
        else:
            self._commanded = action.u.tolist()
            self._actuators.command(self._commanded)

    def _leave_safe(self) -> None:
        """Move to the safe values, a step each period where `max_rate` asks it, and let go."""
        inputs, guard, failures = self._config.inputs, Guard(self._config.inputs), 0
        guard.applied = self._commanded
        for _ in ticks(self._config.period, hurry=lambda: self._stops > 1):
            u = guard.safe()
            goal = [at if s.safe == "hold" else s.safe for s, at in zip(inputs, u, strict=True)]
            u = goal if self._stops > 1 else u
            try:
                if self._switched_to_manual():
                    self._actuators.stand_back()
                    log.info("Stopping. The PLC is in manual, so no actuator was written.")
                    return
                self._actuators.command(u)
                if u == goal:
                    self._actuators.stand_back()
                    log.info("Stopping. The actuators are at their safe values, and released.")
                    return
                guard.applied = u
            except DeviceError as error:
                if (failures := failures + 1) == ATTEMPTS_TO_LEAVE:
                    raise DeviceError(f"could not leave the plant safe: {error}") from None

    def _switched_to_manual(self) -> bool:
        switch = self._config.bridge.manual
        return switch is not None and switch.decode(self._device.read(switch)) != 0


def ticks(period: float, hurry: Callable[[], bool]) -> Iterator[int]:
    """Yield n at n periods from the start, or at once if in a hurry. A missed tick is skipped.

    Each is timed from the start and not from the one before, so that lateness never adds up.
    """
    start, tick = time.monotonic(), 0
    while True:
        while (wait := start + tick * period - time.monotonic()) > 0 and not hurry():
            time.sleep(min(wait, LONGEST_NAP))
        tick = max(tick, int((time.monotonic() - start) / period))
        yield tick
        tick += 1
