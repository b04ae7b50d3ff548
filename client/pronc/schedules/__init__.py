"""Values that are known ahead: by the calendar, or from a file that another program refreshes.

For example:

    comfort = Schedule.parse({
        "timezone": "Europe/Berlin",
        "default": 16.5,
        "weekly": [{"days": "mon-fri", "start": "06:00", "end": "22:00", "value": 20.5}],
    })
    session.step(y, cost, keep_low=[comfort.at(now)],
                 forecast={"keep_low": {"air": comfort.ahead(now, period, 96)}})
"""

from pronc.schedules.feed import Feed, FeedSettings
from pronc.schedules.schedule import Schedule

__all__ = ["Feed", "FeedSettings", "Schedule"]
