"""Tables as plain text."""

from collections.abc import Sequence


def align(rows: Sequence[Sequence[str]], *, figures: bool = False, gap: int = 2) -> str:
    """Pad the cells into columns. With `figures`, all but the first stand to the right."""
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    pad = str.rjust if figures else str.ljust
    return "\n".join(
        (" " * gap).join([label.ljust(first), *map(pad, cells, rest)]).rstrip()
        for label, *cells in rows
    )
