"""Tables with a row for each reading, such as a historian's (time, tag, value)."""

import re
from dataclasses import replace

import pandas as pd

from pronc.logs.clock import find_clock, holds_stamps
from pronc.logs.table import Cells, LogColumn, Table, split_unit

MAX_TAGS = 20_000
"""A column with more different words holds remarks."""

_VALUE = re.compile(r"(?:^|[\W_])(?:value|val|state|reading|wert)$", re.IGNORECASE)
_UNIT = re.compile(r"(?:^|[\W_]|eng)(?:units?|uom|einheit|unit_of_measurement)$", re.IGNORECASE)
_QUALITY = re.compile(r"quality$|(?:^|[\W_])status(?:.?code)?$", re.IGNORECASE)
_TAG = re.compile(r"tag|entity|(?<!set)point|name|signal|variable|(?<![a-z])id$", re.IGNORECASE)


def value_columns(table: Table) -> list[LogColumn]:
    """Return the columns that a tag's readings could be in."""
    spare = [column for column in _unexplained(table) if not _TAG.search(column.name)]
    return _called(_VALUE, table.columns) or [column for column in spare if column.holds_numbers]


def tagged_columns(table: Table) -> list[LogColumn]:
    """Return a column for each tag, or none if the table has a column for each signal instead."""
    values, units = value_columns(table), _called(_UNIT, table.columns)[:1]
    words = [c for c in _unexplained(table) if c.sample and c not in values]
    words = [column for column in words if _TAG.search(column.name) or not column.holds_numbers]
    if not (values and words):
        return []
    cells, found = table.cells([column.index for column in words + units]), []
    for column in words:
        firsts = cells[cells[column.index] != ""].drop_duplicates(column.index)
        if len(firsts) <= MAX_TAGS:
            for _, row in firsts.iterrows():
                name, unit = split_unit(tag := row[column.index])
                unit = unit or (row[units[0].index] if units else values[0].unit)
                place = (column.index, tag)
                found.append(replace(values[0], name=name, unit=unit, labels=(tag,), tag=place))
    return found


def quality_columns(table: Table) -> list[LogColumn]:
    return _called(_QUALITY, table.columns)


def is_bad(qualities: Cells) -> "pd.Series[bool]":
    """By OPC's word, or by its classic code: good is 192, and bad is below 64."""
    codes = pd.to_numeric(qualities, errors="coerce")
    return qualities.str.match("bad", case=False) | ((codes < 64) & bool((codes == 192).any()))


def _unexplained(table: Table) -> list[LogColumn]:
    known = find_clock(table, []) + _called(_UNIT, table.columns) + quality_columns(table)
    return [column for column in table.columns if column not in known and not holds_stamps(column)]


def _called(name: re.Pattern[str], columns: list[LogColumn]) -> list[LogColumn]:
    return [column for column in columns if name.search(column.name)]
