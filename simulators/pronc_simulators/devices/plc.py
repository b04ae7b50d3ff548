"""The PLC's logic, which is what a real one needs too.

It runs the plant's baseline itself. It obeys the commands only while the claim is set, the
heartbeat is alive and its switch is at automatic. The plant takes a step for each beat, so that
its time runs as fast as the bridge can follow.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable

import numpy as np

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_simulators.devices.points import WRITABLE, Role, points_of
from pronc_simulators.plant import Plant, Run
from pronc_simulators.sites.site import START

IDLE_STEP = 0.1
"""Seconds to a step while there is no heartbeat."""


class PLC:
    def __init__(
        self,
        plant: Plant,
        *,
        watchdog: float,
        pace: float = 0.0,
        steps: float = math.inf,
    ) -> None:
        """The plant takes `steps` steps, at least `pace` seconds apart, and then stands still.

        After `watchdog` seconds without a heartbeat, the PLC takes control back.
        """
        self.name, self.config = plant.name, Config.parse(plant.config())
        self.points = points_of(self.config)
        self.values = {p.name: math.nan if p.role == "command" else 0.0 for p in self.points}
        """By point. A command that is NaN leaves its input to the PLC's own loop."""
        self.run, self.baseline_run = Run(plant), Run(plant)
        """What has happened, and what would have under the PLC's own loop alone."""
        self.forecast: Array | None = None
        """Of the context, if the plant gave one at this step."""
        self.watchers: list[Callable[[], None]] = []
        """Each is called after every step."""
        self.obeys = False
        self._watchdog, self._pace, self._steps = watchdog, pace, steps
        self._baseline, self._baseline_alone = Baseline(self.config), plant.baseline().policy
        self._stepped = self._beaten = -math.inf
        self._waiting: asyncio.TimerHandle | None = None
        self._sense([signal.operating_point for signal in self.config.inputs], cost=0.0)

    @property
    def readings(self) -> dict[str, float]:
        """What a scan shows: all but the points that a bridge writes."""
        shown = (p.name for p in self.points if p.role not in WRITABLE or p.role == "manual")
        return {name: self.values[name] for name in shown}

    def write(self, name: str, value: float) -> None:
        beat = name == "heartbeat" and value != self.values[name]
        self.values[name] = value
        if beat and not self._waiting:
            self._beaten = max(time.monotonic(), self._stepped + self._pace)
            if (wait := self._beaten - time.monotonic()) > 0:
                self._waiting = asyncio.get_running_loop().call_later(wait, self._step)
            else:
                self._step()

    async def keep_running(self) -> None:
        """Step the plant whenever no heartbeat does, until it has taken all its steps."""
        while self.run.steps < self._steps:
            await asyncio.sleep(max(IDLE_STEP, self._pace))
            if time.monotonic() - self._beaten > self._watchdog:
                self._step(alive=False)

    def _step(self, alive: bool = True) -> None:
        self._stepped, self._waiting = time.monotonic(), None
        if self.run.steps >= self._steps:
            return
        commands, own = self._of("command"), self._of("own")
        allowed = alive and bool(self.values["claim"]) and not self.values["manual"]
        self.obeys = allowed and any(map(math.isfinite, commands))
        if self.obeys:
            u = [
                min(max(command, signal.low), signal.high) if math.isfinite(command) else instead
                for command, instead, signal in zip(commands, own, self.config.inputs, strict=True)
            ]
            self._baseline.follow(u)
        else:
            self._baseline.advance(u := own)
        self.baseline_run.follow(self._baseline_alone)
        self._sense(u, cost=self.run.take(np.array(u)))
        for watcher in self.watchers:
            watcher()

    def _sense(self, u: list[float], cost: float) -> None:
        y, details = self.run.plant.measure().tolist(), self.run.plant.details()
        self._baseline.see(y, details.get("setpoint", self.config.setpoint))
        self._show("output", y)
        self._show("context", details["context"])
        self._show("applied", details.get("applied", u))
        self._show("own", self._baseline.action())
        self._show("cost", [cost])
        self._show("clock", [details.get("time", START + self.run.steps)])
        self.forecast = details.get("forecast", {}).get("context")

    def _of(self, role: Role) -> list[float]:
        return [self.values[point.name] for point in self.points if point.role == role]

    def _show(self, role: Role, values: Iterable[float]) -> None:
        names = (point.name for point in self.points if point.role == role)
        self.values.update(zip(names, map(float, values), strict=True))
