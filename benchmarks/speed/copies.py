"""Makes a large fleet of a small one, which is quicker than warming every session up."""

import json
from copy import deepcopy

from benchmarks.speed.load import Plant
from pronc_server.store import writes
from pronc_server.store.checksums import seal_text, unseal_text
from pronc_server.store.copy import copy_rows
from pronc_server.store.store import opened


def multiply(store: str, originals: list[Plant], count: int) -> list[Plant]:
    """Copy the sessions of an idle SQLite store in rotation, with their plants, up to `count`.

    With as many originals as there are steps between checkpoints, each copy has its original's
    turn to checkpoint, and so the journal that it would have had anyway.
    """
    plants = list(originals)
    with opened(store) as database, database.transaction():
        rows = database.execute("SELECT id, lease_epoch, status, config FROM sessions ORDER BY id")
        for index in range(len(originals), count):
            key, epoch, status, config = rows[index % len(originals)]
            plants.append(plant := deepcopy(originals[index % len(originals)]))
            plant.name = f"copy-{index}"
            status = seal_text(json.dumps(json.loads(unseal_text(status)) | {"name": plant.name}))
            new_key = writes.add_session(database, plant.name, epoch, status, config)
            copy_rows(database, database, key, new_key)
    return plants
