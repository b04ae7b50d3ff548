"""With Python's own schedule off, what the server no longer uses must still leave memory."""

import asyncio
import gc
import sys
import weakref

import pytest

from pronc_server.loop.garbage import Collector


class Knot:
    def __init__(self):
        self.itself = self


@pytest.fixture
def sessions():
    return []


@pytest.fixture
def collector(sessions):
    yield Collector(sessions)
    gc.unfreeze()
    gc.enable()


def tick(collector):
    asyncio.run(collector.collect_young())
    asyncio.run(collector.collect_all_if_due())


def test_a_short_lived_cycle_goes_at_once(collector):
    knot = weakref.ref(Knot())
    tick(collector)
    assert knot() is None


def test_an_old_cycle_waits_until_the_heap_has_grown(collector):
    knots = [Knot()]
    tick(collector)
    old = weakref.ref(knots.pop())
    tick(collector)
    assert old() is not None
    knots += [Knot() for _ in range(sys.getallocatedblocks())]
    tick(collector)
    assert old() is None


def test_new_sessions_set_off_no_full_collection(collector, sessions):
    knots = [Knot()]
    tick(collector)
    old = weakref.ref(knots.pop())
    sessions += [Knot() for _ in range(sys.getallocatedblocks())]
    tick(collector)
    tick(collector)
    assert old() is not None


def test_sessions_that_have_left_go_though_the_heap_has_not_grown(collector, sessions):
    sessions += [Knot(), Knot(), Knot()]
    tick(collector)
    left = [weakref.ref(sessions.pop()) for _ in range(2)]
    tick(collector)
    assert [session() for session in left] == [None, None]
