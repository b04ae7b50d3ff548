"""When each step is taken, and what time it then is: by this computer's clock, or the plant's."""

import logging
import math
import time
from typing import NamedTuple

from pronc.bridge.devices import Devices
from pronc.bridge.points import Point
from pronc.bridge.stop import Stop

OVERDUE = 1.25
"""Periods after which a step is taken though the plant's clock has not called for it."""

log = logging.getLogger(__name__)


class Tick(NamedTuple):
    now: float
    periods: int
    """Since the tick before: more than 1 if some were missed."""


def is_a_time(seconds: float) -> bool:
    return 1e9 < seconds < 1e10  # the years 2001 and 2286


class WallClock:
    """Ticks are timed from the start and not from the one before, so lateness never adds up."""

    def __init__(self, period: float, stop: Stop) -> None:
        self._period, self._stop = period, stop
        self._start, self._epoch, self._count = time.monotonic(), time.time(), -1

    async def tick(self, *, ignoring: int = 0) -> Tick:
        """Wait for the next tick, or for a request to stop after the first `ignoring`."""
        due = self._start + (self._count + 1) * self._period
        await self._stop.nap(due - time.monotonic(), ignoring=ignoring)
        elapsed = time.monotonic() - self._start
        periods = max(int(elapsed / self._period) - self._count, 1)
        self._count += periods
        if abs(time.time() - elapsed - self._epoch) > max(self._period / 10, 1):
            self._epoch = time.time() - elapsed  # the clock has been set, and schedules follow it
        return Tick(self._epoch + self._count * self._period, periods)

    def count_from_now(self) -> None:
        self._start = time.monotonic() - self._count * self._period


class PlantClock:
    """Ticks when the plant's clock has moved on by a period, however fast that runs."""

    def __init__(self, period: float, stop: Stop, devices: Devices, point: Point) -> None:
        self._period, self._stop, self._devices, self._point = period, stop, devices, point
        self._mark = math.nan
        """The clock's time at the last tick that it called for."""
        self._now = math.nan
        self._ticked = math.inf
        self._fault = ""

    async def tick(self, *, ignoring: int = 0) -> Tick:
        pause = 0.001
        while self._stop.requests <= ignoring:
            sample = (await self._devices.read([self._point], self._period / 20))[self._point]
            if is_a_time(sample.value):
                if tick := self._called_for(sample.value):
                    self._note("")
                    return self._take(tick)
                fault = "it stands still"
            else:
                fault = sample.fault or f"{sample.value:g} is not a time in seconds since 1970"
                if math.isnan(self._now):
                    self._note(f"{fault}. The bridge waits for it")
            if (waited := time.monotonic() - self._ticked) > OVERDUE * self._period:
                self._note(f"{fault}. This computer's clock sets the pace")
                periods = int(waited / self._period)
                return self._take(Tick(self._now + periods * self._period, periods), waited)
            await self._stop.nap(pause, ignoring=ignoring)
            pause = min(2 * pause, self._period / 20, 1.0)
        return Tick(self._now, 1)

    def count_from_now(self) -> None:
        self._ticked = time.monotonic()

    def _called_for(self, reading: float) -> Tick | None:
        moved = (reading - self._mark) / self._period + 1e-3  # less is a rounding of the clock's
        if -1 < moved < 1:
            return None
        self._mark = self._mark + int(moved) * self._period if moved > 0 else reading
        since = (self._mark - self._now) / self._period
        return Tick(self._mark, round(since) if since > 1 else 1)

    def _take(self, tick: Tick, waited: float = 0.0) -> Tick:
        self._now, self._ticked = tick.now, time.monotonic() - waited % self._period
        return tick

    def _note(self, fault: str) -> None:
        if bool(fault) != bool(self._fault):
            log.warning("clock: %s.", fault or "back to normal")
        self._fault = fault


Clock = WallClock | PlantClock
