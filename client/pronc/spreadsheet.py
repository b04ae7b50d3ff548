"""Keeps a user's text from being run as a formula, in a CSV file that a spreadsheet opens."""


def as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
