"""Each wanted signal, gathered from one file or several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pronc.logs.columns import find_column, no_such_column
from pronc.logs.series import Series, read_table
from pronc.logs.spelling import Spelling
from pronc.logs.table import Column, Table
from pronc_control.settings import InvalidInputError


def read_series(
    paths: Sequence[Path],
    required: Sequence[str],
    optional: Sequence[str],
    spelling: Spelling,
    period: float | None,
    notes: list[str],
) -> dict[str, Series]:
    """Return the signals by the names asked for, and add to `notes` what was left out."""
    tables = [Table(path) for path in dict.fromkeys(paths)]
    found = [_find_columns(table, required, optional) for table in tables]
    if absent := [name for name in required if not any(name in columns for columns in found)]:
        raise no_such_column(tables, absent[0])
    pieces: dict[str, list[Series]] = {}
    for table, columns in zip(tables, found, strict=True):
        if not columns:
            raise InvalidInputError(f"{table.path}: has none of the columns {list(required)}")
        row_spacing = period if len(tables) == 1 else None
        for name, series in read_table(table, columns, spelling, row_spacing, notes).items():
            if np.isfinite(series.value).any():
                pieces.setdefault(name, []).append(series)
            elif name in required:
                raise InvalidInputError(f"{table.path}: {series.name!r} holds no numbers")
    zones = {series.zoned: series.path for parts in pieces.values() for series in parts}
    if len(zones) > 1:
        raise InvalidInputError(
            f"the times in {zones[True]} have a time zone and those in {zones[False]} have none, "
            "so they cannot be aligned. Export both in the same way"
        )
    return {name: _join(name, parts) for name, parts in pieces.items()}


def _find_columns(
    table: Table, required: Sequence[str], optional: Sequence[str]
) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name in dict.fromkeys([*required, *optional]):
        if column := find_column(table, name):
            twin = next((key for key, c in columns.items() if c.index == column.index), None)
            if twin is None:
                columns[name] = column
            elif name in required:
                raise InvalidInputError(f"{table.path}: {twin!r} and {name!r} are the same column")
    return columns


def _join(wanted: str, parts: list[Series]) -> Series:
    """Join one signal's files end to end. Where they overlap they must agree."""
    whole, *later = sorted(parts, key=lambda series: series.time[0])
    for part in later:
        shared = part.time <= whole.time[-1]
        before = np.interp(part.time[shared], whole.time, whole.value)
        if part.unit != whole.unit or not np.allclose(before, part.value[shared], equal_nan=True):
            raise InvalidInputError(
                f"{wanted!r} is in both {whole.path} and {part.path}, with different units or "
                f"different values at the same times. Choose one, as in {part.path.stem}:{wanted}"
            )
        time = np.concatenate([whole.time, part.time[~shared]])
        whole = replace(whole, time=time, value=np.concatenate([whole.value, part.value[~shared]]))
    return whole
