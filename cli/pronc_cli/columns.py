"""Tables as plain text."""

from collections.abc import Sequence
from itertools import starmap

from rich.cells import cell_len


def align(rows: Sequence[Sequence[str]], *, figures: bool = False, gap: int = 2) -> str:
    """Pad the cells into columns. With `figures`, all but the first stand to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if figures and column else cell + space

    return "\n".join((" " * gap).join(starmap(pad, enumerate(row))).rstrip() for row in rows)
