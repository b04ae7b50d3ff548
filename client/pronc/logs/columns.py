"""Which column a user means by a name, a number or a file's name."""

import re
from dataclasses import replace

from pronc.logs.table import Column, Table, split_unit
from pronc_control.settings import InvalidInputError


def find_column(table: Table, wanted: str) -> Column | None:
    """Look for NAME, NUMBER, FILE:NAME or FILE:NUMBER, or for FILE if it holds just one signal."""
    file, colon, rest = wanted.partition(":")
    if column := _by_label(table, wanted):
        return column
    if colon and _names_file(table, file):
        column = _by_label(table, rest) or _by_number(table, rest)
        return column and replace(column, name=f"{table.path.stem} {column.name}")
    if _names_file(table, wanted) and not wanted.isdecimal():
        readings = [c for c in table.columns[1:] if any(re.search(r"\d", s) for s in c.sample)]
        return replace(readings[0], name=table.path.stem) if len(readings) == 1 else None
    return _by_number(table, wanted)


def no_such_column(tables: list[Table], wanted: str) -> InvalidInputError:
    listings = "; ".join(map(_list_columns, tables))
    return InvalidInputError(f"there is no column {wanted!r}: {listings}")


def _list_columns(table: Table) -> str:
    if named := [f"{column.index + 1} {column.name!r}" for column in table.columns if column.name]:
        return f"{table.path} has {', '.join(named)}"
    return f"{table.path} has no header, so its columns go by number, 1 to {len(table.columns)}"


def _by_label(table: Table, wanted: str) -> Column | None:
    """Prefer the exact spelling; failing that, ignore case, spaces and punctuation."""
    for spell in (str, _loosely):
        matches = [
            _named_by(column, label, wanted)
            for column in table.columns
            for label in dict.fromkeys(column.labels)
            if spell(wanted) and spell(wanted) in (spell(label), spell(split_unit(label)[0]))
        ]
        if len(numbers := sorted({column.index + 1 for column in matches})) > 1:
            raise InvalidInputError(
                f"{table.path}: {wanted!r} could be any of columns {numbers}. Give its number"
            )
        if matches:
            return matches[0]
    return None


def _named_by(column: Column, label: str, wanted: str) -> Column:
    """Under a header of several rows, the row that the user quotes is the row of names."""
    name, unit = split_unit(label)
    if name != column.name:
        column = replace(column, unit=unit)
    return replace(column, name=name if _loosely(wanted) != _loosely(name) else wanted)


def _by_number(table: Table, wanted: str) -> Column | None:
    if not (wanted.isdecimal() and 1 <= int(wanted) <= len(table.columns)):
        return None
    column = table.columns[int(wanted) - 1]
    return replace(column, name=column.name or f"column {wanted}")


def _names_file(table: Table, text: str) -> bool:
    return text in (table.path.stem, table.path.name)


def _loosely(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
