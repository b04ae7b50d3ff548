"""A signal's rows in the order of their times."""

import numpy as np
import pandas as pd

from pronc.logs.clock import UNIX
from pronc.logs.zones import clock_change, to_utc
from pronc_control.settings import InvalidInputError

MOST_UNREADABLE = 0.1
"""Past this share, unreadable times or numbers are a wrong spelling and not a few bad cells."""


def in_order(
    where: str, rows: pd.DataFrame, zone: str | None, notes: list[str]
) -> "pd.Series[float]":
    """Return each line's time, earliest first.

    `rows` has the columns of `Times`, by line.
    """
    rows = _readable(where, rows, notes)
    steps = np.diff(rows["seconds"])
    if (steps < 0).sum() > (steps > 0).sum():  # newest first
        rows = rows[::-1]
    time = rows["seconds"].copy()
    if rows["local"].any():
        time[rows["local"]] = _off_the_wall(where, time[rows["local"]], zone)
    steps = np.diff(time)
    # Sorting two runs that each start from zero would shuffle them together.
    if steps.size and -steps.min() > np.ptp(time) / 4 and time.min() < UNIX[0]:
        raise InvalidInputError(
            f"{where}, line {time.index[1:][steps == steps.min()][0]}: the time starts again. "
            "Keep one run in a file, or name the right time column (--time)"
        )
    if len(amiss := time.index[1:][steps <= 0]):
        notes.append(
            f"{where}: the time stands still or steps back ({len(amiss)} times, first on line "
            f"{amiss[0]}). Rows are sorted, and each time keeps its first reading."
        )
    return time.sort_values(kind="stable")


def _readable(where: str, rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if len(untimed := rows.index[rows["seconds"].isna()]):
        count = f"({len(untimed)}, the first on line {untimed[0]})"
        if len(untimed) > max(MOST_UNREADABLE * len(rows), 2) or len(untimed) == len(rows):
            raise InvalidInputError(
                f"{where}: has too many rows whose time cannot be read {count}. "
                "Use seconds, or a spelling such as 2024-03-01 14:30:00"
            )
        notes.append(f"{where}: rows with no readable time are left out {count}.")
    return rows.dropna()


def _off_the_wall(where: str, wall: "pd.Series[float]", zone: str | None) -> "pd.Series[float]":
    if zone is None:
        if (row := clock_change(np.asarray(wall))) is not None:
            raise InvalidInputError(
                f"{where}, line {wall.index[row]}: the time jumps as it does when the clocks "
                "change. Set timezone to the log's, such as Europe/Berlin, or to UTC if its clock "
                "never changes (--timezone)"
            )
        return wall
    utc = pd.Series(to_utc(np.asarray(wall), zone), wall.index)
    if len(skipped := utc.index[utc.isna()]):
        raise InvalidInputError(
            f"{where}, line {skipped[0]}: the clocks of {zone} skip this time. If the log's clock "
            "never changes, set timezone to a fixed one, such as UTC or Etc/GMT-1 (--timezone)"
        )
    return utc
