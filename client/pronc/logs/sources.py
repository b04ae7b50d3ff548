"""The tables in a file: one in text, or one for each sheet of a workbook."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError

from pronc.logs.table import NoTableError, Table
from pronc_control.settings import InvalidInputError

MAX_BYTES = 2_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
"""A table has too few letters to tell more apart: given the choice, "°C" is taken for Chinese."""


def open_tables(path: Path) -> list[Table]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidInputError(f"{path}: is larger than {MAX_BYTES:,} bytes")
        return tables_in(path, path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None


def tables_in(path: Path, content: bytes) -> list[Table]:
    if path.suffix.lower() not in WORKBOOKS:
        return [Table(path, decode(path, content))]
    try:
        sheets = pd.read_excel(
            BytesIO(content), None, header=None, dtype=object, engine="calamine", na_filter=False
        )
    except CalamineError as error:
        raise InvalidInputError(f"{path}: cannot be read as a workbook: {error}") from None
    tables = []
    for name, cells in sheets.items():
        with suppress(NoTableError):  # a sheet of notes or charts
            text = cells.to_csv(sep="\t", header=False, index=False)
            tables.append(Table(path, text, sheet=name if len(sheets) > 1 else ""))
    if not tables:
        raise NoTableError(path)
    return tables


def decode(path: Path, content: bytes) -> str:
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    # Text that is sound UTF-8 is seldom anything else, though Windows-1252 may rank higher.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None:
        raise InvalidInputError(
            f"{path}: is not text in UTF-8, UTF-16 or Windows-1252, nor named as a workbook is"
        )
    return str(text)
