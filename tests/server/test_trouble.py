import pytest

from benchmarks.tanks import tanks_config
from pronc_control.conditions import Condition
from pronc_control.config import Config
from pronc_control.trial import Interval, Result, Schedule
from pronc_control.trial import Standing as Trial
from pronc_server.sessions.session import Session
from pronc_server.sessions.trouble import TroubleStanding

NOW = 10_000.0
WELL = (
    Session("oven", Config.parse(tanks_config()))
    .status()
    ._replace(attached=True, driver="learner", steps=2000, mean_cost=1.0, last_seen=NOW)
)
HOT = Condition("alarm", "level", "too high", 0.0)
DEAD = Condition("missing", "level", "no reading", 0.0)


def trial(*saving):
    return Trial((Schedule(10, 0),), 0.0, "", Result(8, None, Interval(*saving)))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"last_seen": None, "opened": NOW - 5}, []),
        ({"last_seen": None, "opened": NOW - 301}, ["silent"]),
        ({"last_seen": 0, "opened": NOW - 5}, []),
        ({"conditions": (DEAD,), "mode": "off"}, ["missing"]),
        ({"damage": "a bad checksum", "attached": False}, ["damaged"]),
        ({"period": 60, "last_seen": NOW - 170}, []),
        ({"period": 60, "last_seen": NOW - 190}, ["silent"]),
        ({"period": 0.01, "last_seen": NOW - 5}, []),
        ({"last_seen": NOW - 301}, ["silent"]),
        ({"last_seen": 0, "conditions": (HOT,)}, ["outside_limits", "silent"]),
        ({"last_seen": 0, "conditions": (HOT,), "attached": False}, []),
        ({"driver": "fallback"}, ["fallback"]),
        ({"driver": "safe"}, ["fallback"]),
        ({"driver": "plant", "source": "safe", "mode": "shadow"}, []),
        ({"driver": "safe", "mode": "off"}, []),
        ({"regrets": {"baseline": 90}}, []),
        ({"regrets": {"baseline": 110}}, ["worse_than_baseline"]),
        ({"regrets": {"baseline": 90}, "mean_cost": -1.0}, []),
        ({"regrets": {"baseline": 900}, "steps": 999}, []),
        ({"regrets": {"baseline": 900}, "mode": "manual"}, []),
        ({"regrets": {"best_fixed": 900}}, []),
        ({"trial": trial(-5, -10, 1)}, []),
        ({"trial": trial(-5, -8, -2)}, ["worse_than_baseline"]),
        ({"trial": trial(5, 2, 8), "regrets": {"baseline": 900}}, []),
    ],
    ids=str,
)
def test_trouble_is_what_the_manual_says(change, expected):
    standing = TroubleStanding.of(WELL._replace(**change), NOW)
    assert [trouble.kind for trouble in standing.troubles] == expected
