"""Runs tasks, in parallel if asked, and keeps each result so that a long run can be resumed."""

import json
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any


class Results:
    def __init__(self, folder: Path, jobs: int) -> None:
        self._folder, self._jobs = folder, jobs

    def map(self, task: Callable[[str], Any], keys: Sequence[str]) -> list[Any]:
        """Return task(key) for each key. Results must be JSON values."""
        run = partial(_kept, self._folder, task)
        if self._jobs == 1:
            return list(map(run, keys))
        with multiprocessing.get_context("spawn").Pool(self._jobs) as pool:
            return pool.map(run, keys, chunksize=1)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _kept(folder: Path, task: Callable[[str], Any], key: str) -> Any:
    path = folder / f"{task.__name__}-{key}.json"
    if not path.exists():
        print(path.stem, file=sys.stderr)
        result = json.dumps(task(key))
        path.write_text(result)
    return json.loads(path.read_text())
