"""Each wanted signal, gathered from one file or several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pronc.logs.columns import find_columns, no_such_column
from pronc.logs.series import Series, read_table
from pronc.logs.sources import open_tables
from pronc.logs.units import same_unit
from pronc.spelling import Spelling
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
    files = {path: open_tables(path) for path in dict.fromkeys(paths)}
    tables = [table for sheets in files.values() for table in sheets]
    found = {table: found for table in tables if (found := find_columns(table, required, optional))}
    if absent := [name for name in required if not any(name in c for c in found.values())]:
        raise no_such_column(tables, absent[0])
    if idle := [path for path, sheets in files.items() if found.keys().isdisjoint(sheets)]:
        raise InvalidInputError(f"{idle[0]}: has none of the columns {list(required)}")
    pieces: dict[str, list[Series]] = {}
    spacing = period if len(found) == 1 else None
    for table, columns in found.items():
        for name, series in read_table(
            table, columns, spelling, notes, row_spacing=spacing
        ).items():
            if np.isfinite(series.value).any():
                pieces.setdefault(name, []).append(series)
            elif name in required:
                raise InvalidInputError(f"{table.where}: {series.name!r} holds no numbers")
    zones = {series.zoned: series.where for parts in pieces.values() for series in parts}
    if len(zones) > 1:
        raise InvalidInputError(
            f"the times in {zones[True]} have a time zone and those in {zones[False]} have none, "
            "so they cannot be aligned. Name it (--timezone), or export both in the same way"
        )
    return {name: _join(name, parts) for name, parts in pieces.items()}


def _join(wanted: str, parts: list[Series]) -> Series:
    """Join one signal's files end to end. Where they overlap they must agree."""
    whole, *later = sorted(parts, key=lambda series: series.time[0])
    for part in later:
        shared = part.time <= whole.time[-1]
        before = np.interp(part.time[shared], whole.time, whole.value)
        agree = np.allclose(before, part.value[shared], equal_nan=True)
        if not (agree and same_unit(part.unit, whole.unit)):
            raise InvalidInputError(
                f"{wanted!r} is in both {whole.where} and {part.where}, with different units or "
                f"different values at the same times. Choose one, as in {part.file}:{wanted}"
            )
        time = np.concatenate([whole.time, part.time[~shared]])
        whole = replace(whole, time=time, value=np.concatenate([whole.value, part.value[~shared]]))
    return whole
