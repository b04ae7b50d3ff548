import asyncio
import math
from types import SimpleNamespace

import pytest

from pronc.bridge.clock import PlantClock, WallClock
from pronc.bridge.drivers.contract import PointValue

NOON = 1_800_000_000.0


@pytest.fixture
def computer(monkeypatch):
    """Its time passes only in naps, which run a little over. It stands in for `Stop` too."""

    async def nap(seconds, ignoring):
        computer.now += max(seconds, 0) + 0.001

    computer = SimpleNamespace(now=0.0, epoch=NOON, nap=nap, requests=0)
    computer.monotonic = lambda: computer.now
    computer.time = lambda: computer.epoch + computer.now
    monkeypatch.setattr("pronc.bridge.clock.time", computer)
    return computer


def ticks(clock, count, between=lambda n: None):
    async def collect():
        seen = []
        for n in range(count):
            tick = await clock.tick()
            seen.append((tick.now - NOON, tick.periods))
            between(n)
        return seen

    return asyncio.run(collect())


def test_ticks_keep_to_the_clock_however_long_the_work_takes(computer):
    def work(n):
        computer.now += 2.5 if n == 3 else 0.3

    seen = ticks(WallClock(1.0, computer), 1000, work)
    assert seen[:6] == [(0, 1), (1, 1), (2, 1), (3, 1), (5, 2), (6, 1)]
    assert (seen[-1], computer.now) == ((1000, 1), pytest.approx(1000.3, abs=0.002))


def test_schedules_follow_a_clock_that_is_set_after_the_start(computer):
    def set_it(n):
        computer.epoch = NOON + 7200

    assert ticks(WallClock(60.0, computer), 3, set_it) == [(0, 1), (7260, 1), (7320, 1)]


def plant_clock(computer, readings):
    readings = iter(readings)

    async def read(points, patience):
        computer.reading = next(readings, None) or getattr(computer, "reading", 0)
        return {"clock": PointValue(computer.reading)}

    return PlantClock(300.0, computer, SimpleNamespace(read=read), "clock")


def test_the_plants_clock_sets_the_pace_forwards_and_back(computer):
    seconds = [math.nan, -NOON + 5, 0, 0, 299, 301, 600, 1510, -3000, -2700]
    seen = ticks(plant_clock(computer, [NOON + s for s in seconds]), 6)
    assert seen == [(0, 1), (300, 1), (600, 1), (1500, 3), (-3000, 1), (-2700, 1)]


@pytest.mark.parametrize("reading", [NOON, math.nan])
def test_a_plants_clock_that_stops_or_is_lost_does_not_stop_control(computer, caplog, reading):
    seen = ticks(plant_clock(computer, [NOON, reading]), 11)
    assert seen == [(300 * n, 1) for n in range(11)]
    assert computer.now == pytest.approx(3075, abs=2)
    assert caplog.text.count("This computer's clock sets the pace") == 1
