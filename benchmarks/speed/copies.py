"""Makes a large fleet of a small one, which is quicker than warming every session up."""

import sqlite3
from contextlib import closing
from copy import deepcopy

from benchmarks.speed.load import Plant
from pronc_server.store.schema import TABLES


def multiply(store: str, originals: list[Plant], count: int) -> list[Plant]:
    """Copy the sessions of an idle SQLite store in rotation, with their plants, up to `count`.

    With as many originals as there are steps between checkpoints, each copy has its original's
    turn to checkpoint, and so the journal that it would have had anyway.
    """
    plants = list(originals)
    with closing(sqlite3.connect(store)) as database, database:
        for index in range(len(originals), count):
            source = index % len(originals)
            plants.append(plant := deepcopy(originals[source]))
            plant.name = f"copy-{index}"
            database.execute(
                "INSERT INTO sessions SELECT ?, ?, epoch, json_set(status, '$.name', ?), config "
                "FROM sessions WHERE id = ?",
                (index + 1, plant.name, plant.name, source + 1),
            )
            for table in TABLES.keys() - {"sessions"}:
                rows = database.execute(f"SELECT * FROM {table} WHERE session = ?", [source + 1])
                for _, *values in rows.fetchall():
                    marks = ",?" * len(values)
                    database.execute(f"INSERT INTO {table} VALUES (?{marks})", [index + 1, *values])
    return plants
