"""A session's history as CSV."""

import csv
import math
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from pronc.spreadsheet import as_text
from pronc_api.convert import MODES, SOURCES
from pronc_api.v1.sessions_pb2 import HistoryRow
from pronc_control.config import Config, Signal
from pronc_control.settings import InvalidInputError
from pronc_server.trials.words import LAST_DATE


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    """Yield where to write. A file is replaced only once the whole of the new one is written."""
    if path is None:
        yield sys.stdout
    elif path.exists() and not path.is_file():  # such as a pipe
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        path = path.resolve()
        if not path.parent.is_dir():
            raise InvalidInputError(f"--output: there is no folder {path.parent}")
        draft = path.with_name(f"{path.name}.pronc-draft")
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_csv(file: TextIO, config: Config, rows: Iterable[HistoryRow]) -> None:
    """Write one line for each step. A missing value is an empty cell."""
    signals = [*config.outputs, *config.inputs, *config.context]
    headings = [*map(_heading, signals), *(_heading(s, " setpoint") for s in config.outputs)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["time", "step", *headings, "cost", "mode", "source", "turn"])
    for row in rows:
        numbers = (*row.y, *row.u, *row.context, *row.setpoint, row.cost)
        cells = [number if math.isfinite(number) else "" for number in numbers]
        words = (MODES[row.mode], SOURCES[row.source], row.turn)
        writer.writerow([_date(row.time), row.step, *cells, *words])


def _heading(signal: Signal, suffix: str = "") -> str:
    return as_text(signal.name + suffix + (f" ({signal.unit})" if signal.unit else ""))


def _date(seconds: float) -> str:
    if not 0 <= seconds < LAST_DATE:
        return repr(seconds)
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
