"""Times as a clock on the wall shows them, which skips an hour in spring and repeats one later."""

from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from pronc_control.arrays import Array

HOUR = 3600


def to_utc(wall: Array, zone: str) -> Array:
    """Convert times in the order in which they were logged. NaN is one that the clocks skip."""
    whole = pd.Series(np.floor(wall))
    stepped_back = (pd.Series(wall).diff() < 0).groupby(whole // (24 * HOUR)).cummax()
    first_pass = ~(stepped_back | pd.Series(wall).duplicated()).to_numpy()
    local = pd.DatetimeIndex(whole.to_numpy().astype("datetime64[s]"))
    utc = local.tz_localize(zone, ambiguous=first_pass, nonexistent="NaT").tz_convert(None)
    return np.asarray(wall + (utc - local).total_seconds().to_numpy())


def clock_change(wall: Array) -> int | None:
    """Return the first row at which the times jump as some zone's clocks did just then."""
    steps = np.diff(wall)
    if not (steps > 0).any() or (usual := np.quantile(steps[steps > 0], 0.9)) > 1.1 * HOUR:
        return None
    # After a longer silence than this, an hour more or less makes no difference.
    for row in np.flatnonzero((steps > HOUR) & (steps < HOUR + 4 * usual)).tolist():
        hours = range(int(wall[row] // HOUR) + 1, int(wall[row + 1] // HOUR))
        if any(1 in _shifts(hour) for hour in hours):
            return row + 1
    for row in np.flatnonzero((steps <= 0) & (steps >= -HOUR)).tolist():
        if -1 in _shifts(int(wall[row] // HOUR)):
            return row + 1
    return None


@cache
def _shifts(hour: int) -> set[int]:
    """Return 1 among them if any zone skipped this hour since 1970, and -1 if any repeated it."""
    middle = datetime(1970, 1, 1) + timedelta(hours=hour + 0.5)
    if 4 < middle.hour < 23:  # clocks change at night, and asking every zone is slow
        return set()
    folded = middle.replace(fold=1)
    return {
        round((middle.replace(tzinfo=z).timestamp() - folded.replace(tzinfo=z).timestamp()) / HOUR)
        for z in _zones()
    }


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]
