"""The server's sessions on a real store, without the network or a process of their own."""

import asyncio
from contextlib import asynccontextmanager, closing

import numpy as np

from pronc_api.v1.control_pb2 import Step
from pronc_control.config import Config
from pronc_server.fleet.fleet import Fleet
from pronc_server.loop.idle import IdleWork
from pronc_server.steps import history
from pronc_server.store import reads
from pronc_server.store.store import Store, connector
from pronc_server.workers import census
from pronc_server.workers.crew import Crew


@asynccontextmanager
async def serving(location):
    """It ends as a kill does: with no checkpoint."""
    with closing(Store(str(location))) as store:
        fleet = Fleet(store, IdleWork(), max_sessions=100)
        try:
            yield fleet
        finally:
            for session in list(fleet.resident.values()):
                fleet.discard(session, RuntimeError("killed"))


def connected(location):
    return closing(connector(str(location))())


async def attach(fleet, name, table):
    config = Config.parse(table)
    session, _ = await fleet.open(name, config, lambda s: s.attach("writer", config), [])
    return session


async def take(fleet, session, step):
    _, decision = session.step(step, float(session.next_step))
    await fleet.committer.commit([session])
    assert session.fault is None
    return decision


async def heat(fleet, session, oven, steps, **details):
    """Close the loop, a second to a step from time 0, and return the decisions."""
    decisions = []
    for _ in range(steps):
        decisions.append(await take(fleet, session, Step(y=[oven.y], cost=oven.cost, **details)))
        oven.apply(decisions[-1].u[0])
    return decisions


async def taught(fleet, name):
    """Return a session once it has its learner, and that is stored."""
    session = await fleet.load(name)
    while session.journal.wants_relearning:
        await asyncio.sleep(0.01)
    await fleet.committer.commit([session])
    return session


async def rows(fleet, session, **bounds):
    layout = session.journal.layout
    pages = history.pages(fleet.store, session.lease.key, layout, **bounds)
    return np.vstack([np.empty((0, layout.width)), *[page async for page in pages]])


async def statuses(fleet):
    return await census.statuses(Crew(fleet), await fleet.store.read(reads.listings))


async def told(fleet, session, kind):
    events = await fleet.store.read(reads.events, session.lease.key, kind=kind, limit=1000)
    return [event.text for event in events]
