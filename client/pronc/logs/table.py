"""Where the table is in a text: its separator, its header and its rows."""

import csv
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pronc_control.settings import InvalidInputError

MAX_ROWS = 5_000_000
SURVEY_ROWS = 200
"""The table must start within this many rows."""
CHUNK_CELLS = 500_000
SEPARATORS = "\t;, "

_NUMBER = r"[-+\u2212]?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+)?"
_STAMP = r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}[^;\t]*|[\w ,./-]*\d:\d\d[\w :.,+-]*"
_VALUE = re.compile(f"{_NUMBER}|{_STAMP}", re.IGNORECASE)
_BRACKETED_UNIT = re.compile(r"(.+?)\s*(\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])")
_NARROW_BRACKETS = str.maketrans("\uff08\uff09", "()")
_QUOTING = "A cell that holds the separator must be in quotes"

Row = list[str]
Cells: TypeAlias = "pd.Series[str]"
"""Of one column, by line number."""


@dataclass(frozen=True)
class LogColumn:
    index: int
    name: str
    """Empty in a file with no header."""
    unit: str
    labels: tuple[str, ...]
    """Its cell in each header row, as written."""
    sample: tuple[str, ...]
    """Its first cells that are not empty."""
    tag: tuple[int, str] | None = None
    """In a table with a row for each reading: the column of tags, and this signal's."""

    @property
    def place(self) -> tuple[int, tuple[int, str] | None]:
        return self.index, self.tag

    @property
    def holds_numbers(self) -> bool:
        return any(re.fullmatch(_NUMBER, cell, re.IGNORECASE) for cell in self.sample)


class NoTableError(InvalidInputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: found no rows of data. A table has a time and at least one number on each "
            "row, separated by commas, semicolons or tabs"
        )


class Table:
    def __init__(self, path: Path, text: str, sheet: str = "") -> None:
        self.where = f"{path}, sheet {sheet!r}" if sheet else str(path)
        self.names = (sheet,) * bool(sheet) + (path.stem, path.name)
        """What a user may call it; the first is its own."""
        self._content = text.encode(errors="replace")
        if max(map(self._content.count, b"\r\n")) > MAX_ROWS + SURVEY_ROWS:
            raise InvalidInputError(f"{self.where}: has more than {MAX_ROWS:,} rows")
        surveys = {mark: self._survey(mark) for mark in SEPARATORS}
        counts = {mark: sum(map(_is_data, rows.values())) for mark, rows in surveys.items()}
        if not any(counts.values()):
            raise NoTableError(path)
        # Commas and spaces also occur inside cells, so the rarer marks come first.
        self._separator = next(m for m in SEPARATORS if 2 * counts[m] > max(counts.values()))
        lines, rows = zip(*surveys[self._separator].items(), strict=True)
        start = _first_data_row(rows)
        self._above, self._widest = lines[start - 1] if start else 0, max(map(len, rows))
        self.columns = _columns(rows[:start], rows[start:])

    def cells(self, indexes: Collection[int]) -> pd.DataFrame:
        """Return these columns as text, by line number, without the rows where all are empty."""
        text, parts = self._open(), []
        for _ in range(self._above):
            text.readline()
        try:
            for part in pd.read_csv(
                text,
                sep=self._separator,
                names=range(self._widest + 1),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=CHUNK_CELLS // self._widest + 1,
            ):
                part.index += self._above + 1
                self._refuse_extra_cells(part)
                parts.append(part[sorted(set(indexes))])
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InvalidInputError(
                f"{self.where}, counting from below the header: {cause}. {_QUOTING}"
            ) from None
        cells = pd.concat(parts).fillna("").map(str.strip).astype(object)
        return cells[(cells != "").any(axis=1)]

    def _refuse_extra_cells(self, part: pd.DataFrame) -> None:
        width = len(self.columns)
        extra = part.iloc[:, width:].fillna("").map(str.strip) != ""
        if len(lines := extra.index[extra.any(axis=1)]):
            raise InvalidInputError(
                f"{self.where}, line {lines[0]}: has {_width(part.loc[lines[0]].dropna())} cells, "
                f"but the table has {width} columns. {_QUOTING}"
            )

    def _survey(self, separator: str) -> dict[int, Row]:
        """Return the first rows that are not blank, by the line on which each ends."""
        reader = csv.reader(self._open(), delimiter=separator, skipinitialspace=True)
        filled = ((reader.line_num, row) for row in reader if "".join(row).strip())
        try:
            return dict(islice(filled, SURVEY_ROWS))
        except csv.Error as error:
            raise InvalidInputError(f"{self.where}, line {reader.line_num}: {error}") from None

    def _open(self) -> TextIOWrapper:
        return TextIOWrapper(BytesIO(self._content), encoding="utf-8-sig")


def split_unit(label: str) -> tuple[str, str]:
    """Split "Heater 1 (%)" or "Heater 1 [%]" into its name and its unit."""
    match = _BRACKETED_UNIT.fullmatch(label)
    return (match[1], match[2][1:-1].strip()) if match else (label, "")


def _width(row: Iterable[str]) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell.strip())


def _is_data(row: Row) -> bool:
    """Two values make a row of data; so does a time whose reading is a word like "Bad"."""
    values = [_VALUE.fullmatch(cell.strip()) is not None for cell in row]
    numbered_tags = re.match("time|date", row[0], re.IGNORECASE)
    tagged = sum(map(bool, row)) > 2 and any(re.match(r"\d.*\d[ T]\d+:\d\d", cell) for cell in row)
    return len(row) > 1 and (values[0] or tagged or (sum(values) > 1 and not numbered_tags))


def _first_data_row(rows: tuple[Row, ...]) -> int:
    """A title may hold numbers too, but a table goes on as it began."""
    data = [_is_data(row) for row in rows]
    return next((i for i in range(len(rows)) if all(data[i : i + 3])), data.index(True))


def _columns(above: tuple[Row, ...], body: tuple[Row, ...]) -> list[LogColumn]:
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
        columns.append(LogColumn(index, name, unit or below.strip("()[]-"), tuple(labels), sample))
    return columns


def _label(cell: str) -> str:
    """Drop a comment mark, or the apostrophe that keeps a spreadsheet from seeing a formula."""
    return re.sub(r"^(#\s+|'(?=[-=+@]))", "", " ".join(cell.translate(_NARROW_BRACKETS).split()))
