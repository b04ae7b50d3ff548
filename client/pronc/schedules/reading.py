"""A forecast from a table in any form that a log may have, or in JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pronc.logs.align import longest_silence
from pronc.logs.columns import find_columns, list_columns, no_such_column, only_signal
from pronc.logs.series import read_table
from pronc.logs.sources import WORKBOOKS, decode, tables_in
from pronc.logs.table import LogColumn, Table
from pronc.schedules.rows import Rows
from pronc.spelling import Spelling
from pronc_control.settings import InvalidInputError


def read_rows(
    name: str, content: bytes, wanted: str | None, spelling: Spelling, now: float
) -> Rows:
    """Raises `InvalidInputError`."""
    table, column = _find(_tables(Path(name), content), wanted)
    [series] = read_table(table, {"value": column}, spelling, notes=[], near=now).values()
    if np.isfinite(series.value).sum() < 2:
        raise InvalidInputError(f"{name}: {series.name!r} holds fewer than two numbers")
    if not series.zoned:
        raise InvalidInputError(
            f"{name}: its times need a date and a time zone. Set timezone, or write them as in "
            "2027-03-01T14:00+01:00"
        )
    steps = np.diff(series.time)
    usual = np.quantile(steps, 0.5, method="lower")
    lasts = np.where(steps > longest_silence(series.time), usual, steps)
    ends = series.time + np.append(lasts, min(usual, steps[-1]))
    return Rows(series.time, ends, series.value)


def _find(tables: list[Table], wanted: str | None) -> tuple[Table, LogColumn]:
    for table in tables:
        if column := find_columns(table, [wanted]).get(wanted) if wanted else only_signal(table):
            return table, column
    if wanted:
        raise no_such_column(tables, wanted)
    raise InvalidInputError(f"set column to the one that is wanted: {list_columns(tables)}")


def _tables(path: Path, content: bytes) -> list[Table]:
    if path.suffix.lower() in WORKBOOKS:
        return tables_in(path, content)
    text = decode(path, content)
    if text.lstrip().startswith(("[", "{")):
        try:
            records = list(_records_in(json.loads(text)))
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{path}: is not valid JSON: {error}") from None
        text = pd.json_normalize(records).to_csv(sep="\t", index=False)
    return [Table(path, text)]


def _records_in(node: Any) -> Iterator[dict[str, Any]]:
    """Yield the objects of each list, and the rows of each object whose members are columns."""
    if isinstance(node, list):
        for item in node:
            if isinstance(item, dict):
                yield item
            elif isinstance(item, list):
                yield dict(zip(("time", "value"), item, strict=False))
    elif isinstance(node, dict):
        columns = {
            name: cells
            for name, cells in node.items()
            if isinstance(cells, list) and cells and not isinstance(cells[0], dict | list)
        }
        if any(isinstance(cells[0], str) or "time" in name for name, cells in columns.items()):
            for row in zip(*columns.values(), strict=False):
                yield dict(zip(columns, row, strict=True))
        for member in node.values():
            yield from _records_in(member)
