"""What a step of `house` adds to the store."""

import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed.figures import Figures
from benchmarks.speed.load import prepare
from benchmarks.speed.plants import OfSite
from pronc_simulators.sites.house import House


async def house_bytes(folder: Path) -> Figures:
    """Eight weeks with a forecast every fourth step. The file is measured after a clean stop."""
    with Server(folder) as server:
        await prepare(server.address, [OfSite("house", House())], House.steps)
        server.stop()
    figures = {"the whole file": Path(server.store).stat().st_size}
    with closing(sqlite3.connect(server.store)) as database:
        for table in ("history", "restore_points", "snapshots"):
            query = f"SELECT sum(length(body)) FROM {table}"
            figures[table] = database.execute(query).fetchone()[0]
        free = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        figures["free pages"] = database.execute(free).fetchone()[0]
    return {f"{label}, bytes a step": size / House.steps for label, size in figures.items()}
