"""Cells as numbers, whichever mark the file uses for decimals and for thousands."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pronc.logs.table import Column, Table
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

SWITCH_STATES = {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0}

_POINT = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?")
_TIDY = {ord("\N{MINUS SIGN}"): "-"} | dict.fromkeys(map(ord, " '\xa0\u202f"))
_SWAP_MARKS = str.maketrans(",.", ".,")


def decimal_marks(table: Table, columns: Sequence[Column]) -> dict[int, str]:
    """Return "point" or "comma" for each column's index, from cells that read only one way.

    A column with no such cell follows the others. If none has one, 1.234 is a little over one,
    and 1,234 is a question for the file's owner.
    """
    votes, doubt = dict.fromkeys((column.index for column in columns), 0), ""
    for batch in table.batches():
        for column in columns:
            for line, cell in zip(batch.lines, batch.cells(column), strict=True):
                if "." in cell or "," in cell:
                    tidy = cell.translate(_TIDY)
                    point = _POINT.fullmatch(tidy) is not None
                    comma = _POINT.fullmatch(tidy.translate(_SWAP_MARKS)) is not None
                    votes[column.index] += point - comma
                    if point and comma and "," in cell:
                        doubt = doubt or f"line {line}: the comma in {cell!r}"
        if any(votes.values()):
            break
    if doubt and not any(votes.values()):
        raise InvalidInputError(
            f"{table.path}, {doubt} may mark decimals or thousands. "
            "Set decimal to comma or to point (--decimal)"
        )
    overall = sum(votes.values())
    return {index: "comma" if (vote or overall) < 0 else "point" for index, vote in votes.items()}


def parse_numbers(cells: list[str], decimal: str) -> Array:
    """Return the cells' values, with NaN for all that is not a finite number."""
    codes, spellings = pd.factorize(np.array(cells, dtype=object))  # readings repeat a great deal
    values = np.array([_parse_number(cell, decimal) for cell in spellings])
    return np.where(np.isfinite(values), values, np.nan)[codes]


def _parse_number(cell: str, decimal: str) -> float:
    if decimal == "comma":
        cell = cell.translate(_SWAP_MARKS)
    try:
        return float(cell)
    except ValueError:
        tidy = cell.translate(_TIDY)
    if _POINT.fullmatch(tidy) and re.match(r"[-+]?\.?\d", tidy):
        return float(tidy.replace(",", ""))
    return SWITCH_STATES.get(cell.lower(), np.nan)
