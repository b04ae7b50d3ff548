"""What a table of readings may leave open, for its owner to settle."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from pronc_control.settings import Settings


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(
            f"{name!r} is not a time zone. Give one such as Europe/Berlin, America/Chicago or UTC"
        ) from None
    return name


Timezone = Annotated[str, AfterValidator(_known_zone)]


class Spelling(Settings):
    """Each of these is needed only where the file itself does not tell."""

    time: str | None = None
    """The time column, by name or number."""
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    timezone: Timezone | None = None
    """Of the times that have no offset."""
