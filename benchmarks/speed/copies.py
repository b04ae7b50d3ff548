"""Makes a large fleet of a small one, which is quicker than warming every session up."""

import time
from collections.abc import Sequence

from benchmarks.speed.load import WRITER
from benchmarks.speed.plants import LoadPlant
from pronc_server.fleet.checkpoints import keep_restore_point, take_write
from pronc_server.sessions.session import Session
from pronc_server.store import writes
from pronc_server.store.records import Lease
from pronc_server.store.store import opened


def populate(
    store: str, originals: Sequence[LoadPlant], ages: Sequence[int], count: int
) -> list[LoadPlant]:
    """Run each plant to its age, and store copies of its session, as a stopped server would have.

    Return a plant for each of the `count` sessions, among which the originals take turns.
    """
    sessions = [_aged(plant, age) for plant, age in zip(originals, ages, strict=True)]
    checkpoints = [take_write(session) for session in sessions]
    plants = [originals[i % len(originals)].clone(f"fleet-{i}") for i in range(count)]
    with opened(store) as database:
        with database.transaction(long=True):
            keys = [writes.add_session(database, plant.name, 1, "", "") for plant in plants]
        for index, (key, plant) in enumerate(zip(keys, plants, strict=True)):
            session, write = sessions[index % len(ages)], checkpoints[index % len(ages)]
            status = session.status()._replace(name=plant.name).dumps()
            copy = write._replace(lease=Lease(key, 1), status=status, durable=False)
            writes.commit(database, [copy])
    return plants


def _aged(plant: LoadPlant, age: int) -> Session:
    session = Session(plant.name, plant.config)
    session.attach(WRITER, plant.config)
    for _ in range(age):
        plant.apply(session.step(plant.message(), time.time())[1].u)
    keep_restore_point(session)
    session.journal.restore_points.clear()  # nothing here rolls back, and they would fill the disk
    return session
