"""Where the table is in a text file: its separator, its header and its rows."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pronc_control.settings import InvalidInputError

MAX_ROWS = 5_000_000
SURVEY_ROWS = 200
"""The table must start within this many rows."""
BATCH_CELLS = 20_000
SEPARATORS = "\t;, "

_NUMBER = r"[-+\u2212]?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+)?"
_STAMP = r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}[^;\t]*|[\w ,./-]*\d:\d\d[\w :.,+-]*"
_VALUE = re.compile(f"{_NUMBER}|{_STAMP}", re.IGNORECASE)
_BRACKETED_UNIT = re.compile(r"(.+?)\s*(\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])")
_NARROW_BRACKETS = str.maketrans("\uff08\uff09", "()")

Row = list[str]


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    """Empty in a file with no header."""
    unit: str
    labels: tuple[str, ...]
    """Its cell in each header row, as written."""
    sample: tuple[str, ...]
    """Its first cells that are not empty."""


@dataclass(frozen=True)
class Batch:
    """Some consecutive rows of a table."""

    lines: list[int]
    rows: list[Row]

    def cells(self, column: Column) -> list[str]:
        index = column.index
        return [row[index].strip() if index < len(row) else "" for row in self.rows]


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        surveys = {mark: list(islice(self._rows(mark), SURVEY_ROWS)) for mark in SEPARATORS}
        counts = {mark: sum(_is_data(row) for _, row in rows) for mark, rows in surveys.items()}
        if not any(counts.values()):
            raise InvalidInputError(
                f"{path}: found no rows of data. A log is UTF-8 text with a time and at least one "
                "number on each row, separated by commas, semicolons or tabs"
            )
        # Commas and spaces also occur inside cells, so the rarer marks come first.
        self.separator = next(m for m in SEPARATORS if 2 * counts[m] > max(counts.values()))
        rows = tuple(row for _, row in surveys[self.separator])
        self._start = _first_data_row(rows)
        self.columns = _columns(rows[: self._start], rows[self._start :])

    def batches(self) -> Iterator[Batch]:
        """Yield the rows below the header, a few at a time, so that text never fills memory."""
        width, count = len(self.columns), 0
        body = islice(self._rows(self.separator), self._start, None)
        while items := list(islice(body, BATCH_CELLS // width + 1)):
            count += len(items)
            if count > MAX_ROWS:
                raise InvalidInputError(f"{self.path}: has more than {MAX_ROWS:,} rows")
            for line, row in items:
                if len(row) > width and _width(row) > width:
                    raise InvalidInputError(
                        f"{self.path}, line {line}: has {_width(row)} cells, but the table has "
                        f"{width} columns. A cell that holds the separator must be in quotes"
                    )
            yield Batch([line for line, _ in items], [row for _, row in items])

    def _rows(self, separator: str) -> Iterator[tuple[int, Row]]:
        """Yield each row that is not blank, after its line number."""
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
                yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
        except OSError as error:
            raise InvalidInputError(f"{self.path}: {error.strerror}") from None
        except csv.Error as error:
            raise InvalidInputError(f"{self.path}, line {reader.line_num}: {error}") from None


def split_unit(label: str) -> tuple[str, str]:
    """Split "Heater 1 (%)" or "Heater 1 [%]" into its name and its unit."""
    match = _BRACKETED_UNIT.fullmatch(label)
    return (match[1], match[2][1:-1].strip()) if match else (label, "")


def _width(row: Row) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell.strip())


def _is_data(row: Row) -> bool:
    """Two values make a row of data; so does a leading time whose reading is a word like "Bad"."""
    values = [_VALUE.fullmatch(cell.strip()) is not None for cell in row]
    numbered_tags = re.match("time|date", row[0], re.IGNORECASE)
    return len(row) > 1 and (values[0] or (sum(values) > 1 and not numbered_tags))


def _first_data_row(rows: tuple[Row, ...]) -> int:
    """A title may hold numbers too, but a table goes on as it began."""
    data = [_is_data(row) for row in rows]
    return next((i for i in range(len(rows)) if all(data[i : i + 3])), data.index(True))


def _columns(above: tuple[Row, ...], body: tuple[Row, ...]) -> list[Column]:
    narrowest = min(map(len, body[:3]))
    header = [[_label(cell) for cell in row] for row in above[-3:] if len(row) >= narrowest - 1]
    header = [row for row in header if any(row[1:])]  # a title fills only its first cell
    # Rows of titles, groups or units name fewer different things than the row of names does.
    variety = [len({cell for cell in row if cell and not _VALUE.fullmatch(cell)}) for row in header]
    top = variety.index(max(variety)) if header else 0
    width = len(header[top]) if header else max(map(len, body))
    columns = []
    for index in range(width):
        labels = [row[index] if index < len(row) else "" for row in header]
        own, below, *_ = [*labels[top:], "", ""]
        name, unit = split_unit(own)
        sample = tuple(cell for row in body if index < len(row) and (cell := row[index].strip()))
        columns.append(Column(index, name, unit or below.strip("()[]"), tuple(labels), sample))
    return columns


def _label(cell: str) -> str:
    """Drop a comment mark, or the apostrophe that keeps a spreadsheet from seeing a formula."""
    return re.sub(r"^(#\s+|'(?=[-=+@]))", "", " ".join(cell.translate(_NARROW_BRACKETS).split()))
