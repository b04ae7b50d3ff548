"""What a log may leave open, for its owner to settle."""

from typing import Literal

from pronc_control.settings import Settings


class Spelling(Settings):
    """Each of these is needed only where the file itself does not tell."""

    time: str | None = None
    """The time column, by name or number."""
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
