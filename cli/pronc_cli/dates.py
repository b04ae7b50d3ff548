"""Dates and lengths of time, as they are typed on a command line."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated

import typer

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def length(text: str) -> float:
    """Return the seconds in a text such as "2d" or "90min"."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", text.strip().lower())
    if found and (found[2] in SECONDS or not float(found[1])):
        return float(found[1]) * SECONDS.get(found[2], 1)
    raise typer.BadParameter(f"{text!r} is not a length of time, such as 2d, 12h, 30min or 45s")


def beginning(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        examples = "2027-03-01, 2027-03-01T06:00 or 2027-03-01T06:00+01:00"
        raise typer.BadParameter(f"{text!r} is not a date, such as {examples}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def end(text: str) -> float:
    """A date with no time takes in the whole of that day."""
    with suppress(ValueError):
        date.fromisoformat(text.strip())
        return beginning(text) + SECONDS["d"]
    return beginning(text)


def check_order(since: float | None, until: float | None) -> None:
    if since is not None and until is not None and until <= since:
        raise typer.BadParameter("must be later than --from", param_hint="--to")


From = Annotated[
    float | None,
    typer.Option(
        "--from",
        parser=beginning,
        metavar="DATE",
        help="A date or time on the plant's clock, in UTC unless it has an offset.",
    ),
]
To = Annotated[
    float | None,
    typer.Option("--to", parser=end, metavar="DATE", help="The same. A date includes its day."),
]
