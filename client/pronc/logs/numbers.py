"""Cells as numbers, whichever mark the file uses for decimals and for thousands."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pronc.logs.table import Cells
from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

SWITCH_STATES = {"on": "1", "true": "1", "off": "0", "false": "0"}
VOTERS = 5000
"""Of a column's different cells, how many settle its decimal mark."""

_POINT = re.compile(r"[-+]?(?=\.?\d)(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?")
_TIDY = {ord("\N{MINUS SIGN}"): "-"} | dict.fromkeys(map(ord, " '\xa0\u202f\u2019$€£¥"))
_SWAP_MARKS = str.maketrans(",.", ".,")


def decimal_marks(where: str, columns: Mapping[str, Cells]) -> dict[str, str]:
    """Return "point" or "comma" for each column, from cells that read only one way.

    A column with no such cell follows the others. If none has one, 1.234 is a little over one,
    and 1,234 is a question for the file's owner.
    """
    votes, doubt = dict.fromkeys(columns, 0), ""
    for name, cells in columns.items():
        spellings = cells.drop_duplicates()
        for line, cell in spellings[spellings.str.contains("[.,]")].iloc[:VOTERS].items():
            point, comma = (_plain(cell, mark) != "" for mark in ("point", "comma"))
            votes[name] += point - comma
            if point and comma and "," in cell:
                doubt = doubt or f"line {line}: the comma in {cell!r}"
    if doubt and not any(votes.values()):
        raise InvalidInputError(
            f"{where}, {doubt} may mark decimals or thousands. "
            "Set decimal to comma or to point (--decimal)"
        )
    overall = sum(votes.values())
    return {name: "comma" if (vote or overall) < 0 else "point" for name, vote in votes.items()}


def parse_numbers(cells: Cells, decimal: str) -> Array:
    """Return the cells' values, with NaN for all that is not a finite number."""
    codes, spellings = pd.factorize(cells)  # readings repeat a great deal
    plain = [SWITCH_STATES.get(cell.lower()) or _plain(cell, decimal) for cell in spellings]
    values = np.array([float(text or "nan") for text in plain])
    return np.where(np.isfinite(values), values, np.nan)[codes]


def _plain(cell: str, decimal: str) -> str:
    """Return the number as a program would write it, or nothing if it is not one."""
    tidy = cell.translate(_TIDY)
    if tidy.endswith(("-", ")")):  # as accountants write it
        tidy = "-" + tidy[tidy.startswith("(") : -1]
    if decimal == "comma":
        tidy = tidy.translate(_SWAP_MARKS)
    return tidy.replace(",", "") if _POINT.fullmatch(tidy) else ""
