"""Which column a user means by a name, a number, a tag or a file's name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from pronc.logs.clock import find_clock, holds_stamps
from pronc.logs.table import LogColumn, Table, split_unit
from pronc.logs.tags import tagged_columns, value_columns
from pronc_control.settings import InvalidInputError

MOST_LISTED = 40


def find_columns(
    table: Table, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, LogColumn]:
    """Return those that this table has, by the names that they were asked for by."""
    names = dict.fromkeys([*required, *optional])
    found = {name: _in_header(table, name) for name in names}
    if not all(found[name] for name in required) and (tagged := tagged_columns(table)):
        found = {name: _by_tag(table, tagged, name) or found[name] for name in names}
    columns: dict[str, LogColumn] = {}
    for name, column in found.items():
        if column:
            twin = next((key for key, c in columns.items() if c.place == column.place), None)
            if twin is None:
                columns[name] = column
            elif name in required:
                raise InvalidInputError(f"{table.where}: {twin!r} and {name!r} are the same column")
    return columns


def only_signal(table: Table) -> LogColumn | None:
    """Return the one column of readings beside the time, if there is just one."""
    clock = find_clock(table, []) or table.columns[:1]
    readings = [c for c in table.columns if c not in clock and c.holds_numbers]
    readings = [column for column in readings if not holds_stamps(column)]
    return readings[0] if len(readings) == 1 else None


def no_such_column(tables: list[Table], wanted: str) -> InvalidInputError:
    return InvalidInputError(f"there is no column {wanted!r}: {list_columns(tables)}")


def list_columns(tables: list[Table]) -> str:
    return "; ".join(map(_list_columns, tables))


def _list_columns(table: Table) -> str:
    text = f"has no header, so its columns go by number, 1 to {len(table.columns)}"
    if named := [f"{column.index + 1} {column.name!r}" for column in table.columns if column.name]:
        text = f"has {', '.join(named)}"
    if tags := [repr(column.name) for column in tagged_columns(table)]:
        text += f", and rows for {', '.join(tags[:MOST_LISTED])}"
        text += f" and {len(tags) - MOST_LISTED} more" * (len(tags) > MOST_LISTED)
    return f"{table.where} {text}"


def _in_header(table: Table, wanted: str) -> LogColumn | None:
    """Look for NAME, NUMBER, FILE:NAME or FILE:NUMBER, or for FILE if it holds just one signal."""
    file, colon, rest = wanted.partition(":")
    if column := _by_label(table, table.columns, wanted):
        return column
    if colon and file in table.names:
        column = _by_label(table, table.columns, rest) or _by_number(table, rest)
        return column and replace(column, name=f"{table.names[0]} {column.name}")
    if wanted in table.names and not wanted.isdecimal():
        return (column := only_signal(table)) and replace(column, name=table.names[0])
    return _by_number(table, wanted)


def _by_tag(table: Table, tagged: list[LogColumn], wanted: str) -> LogColumn | None:
    """Look for TAG, or for TAG:COLUMN where a row has several readings."""
    if column := _by_label(table, tagged, wanted):
        if len(names := [c.name or str(c.index + 1) for c in value_columns(table)]) > 1:
            raise InvalidInputError(
                f"{table.where}: the readings of {wanted!r} could be in any of {names}. "
                f"Choose one, as in {wanted}:{names[0]}"
            )
        return column
    tag, _, rest = wanted.rpartition(":")
    if (rows := _by_label(table, tagged, tag)) and (column := _in_header(table, rest)):
        name = f"{rows.name} {column.name}"
        return replace(column, name=name, unit=column.unit or rows.unit, tag=rows.tag)
    return None


def _by_label(table: Table, columns: list[LogColumn], wanted: str) -> LogColumn | None:
    """Prefer the exact spelling; failing that, ignore case, spaces and punctuation."""
    for spell in (str, _loosely):
        matches = {
            column.place: _named_by(column, label, wanted)
            for column in columns
            for label in reversed(column.labels)
            if spell(wanted) and spell(wanted) in (spell(label), spell(split_unit(label)[0]))
        }
        if len(matches) > 1:
            numbers = sorted({column.index + 1 for column in matches.values()})
            tags = [column.labels[0] for column in matches.values() if column.tag]
            choice = f"{tags}. Give it exactly" if tags else f"columns {numbers}. Give its number"
            raise InvalidInputError(f"{table.where}: {wanted!r} could be any of {choice}")
        if matches:
            return matches.popitem()[1]
    return None


def _named_by(column: LogColumn, label: str, wanted: str) -> LogColumn:
    """Under a header of several rows, the row that the user quotes is the row of names."""
    name, unit = split_unit(label)
    if name != column.name:
        column = replace(column, unit=unit)
    return replace(column, name=name if _loosely(wanted) != _loosely(name) else wanted)


def _by_number(table: Table, wanted: str) -> LogColumn | None:
    if not (wanted.isdecimal() and 1 <= int(wanted) <= len(table.columns)):
        return None
    column = table.columns[int(wanted) - 1]
    return replace(column, name=column.name or f"column {wanted}")


def _loosely(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalize("NFKC", text).casefold())
