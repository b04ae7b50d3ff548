"""A session's history as CSV."""

import csv
import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TextIO

from pronc.spreadsheet import as_text
from pronc_api.convert import MODES, SOURCES
from pronc_api.v1.sessions_pb2 import HistoryRow
from pronc_control.config import Config, Signal

LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def write_csv(file: TextIO, config: Config, rows: Iterable[HistoryRow]) -> None:
    """Write one line for each step. A missing value is an empty cell."""
    signals = [*config.outputs, *config.inputs, *config.context]
    headings = [*map(_heading, signals), *(_heading(s, " setpoint") for s in config.outputs)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["time", "step", *headings, "cost", "mode", "source"])
    for row in rows:
        numbers = (*row.y, *row.u, *row.context, *row.setpoint, row.cost)
        cells = [number if math.isfinite(number) else "" for number in numbers]
        writer.writerow([_date(row.time), row.step, *cells, MODES[row.mode], SOURCES[row.source]])


def _heading(signal: Signal, suffix: str = "") -> str:
    return as_text(signal.name + suffix + (f" ({signal.unit})" if signal.unit else ""))


def _date(seconds: float) -> str:
    if not 0 <= seconds < LAST_DATE:
        return repr(seconds)
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
