import pytest

from benchmarks.tanks import tanks_config
from pronc_control.config import Config
from pronc_control.learner import Estimate
from pronc_server.session import Session
from pronc_server.trouble import Standing

NOW = 10_000.0
WELL = (
    Session("oven", Config.parse(tanks_config()))
    .status()
    ._replace(attached=True, source="learner", steps=2000, mean_cost=1.0, last_seen=NOW)
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"last_seen": None}, []),
        ({"period": 60, "last_seen": NOW - 170}, []),
        ({"period": 60, "last_seen": NOW - 190}, ["silent"]),
        ({"period": 0.01, "last_seen": NOW - 5}, []),
        ({"last_seen": NOW - 301}, ["silent"]),
        ({"last_seen": 0, "alarm": "too hot"}, ["outside_limits", "silent"]),
        ({"last_seen": 0, "alarm": "too hot", "attached": False}, []),
        ({"source": "fallback"}, ["fallback"]),
        ({"source": "safe"}, ["fallback"]),
        ({"source": "safe", "mode": "off"}, []),
        ({"regrets": {"baseline": 90}}, []),
        ({"regrets": {"baseline": 110}}, ["worse_than_baseline"]),
        ({"regrets": {"baseline": 90}, "mean_cost": -1.0}, []),
        ({"regrets": {"baseline": 900}, "steps": 999}, []),
        ({"regrets": {"baseline": 900}, "mode": "manual"}, []),
        ({"regrets": {"best_fixed": 900}}, []),
        ({"estimate": Estimate(500, -10, 1000)}, []),
        ({"estimate": Estimate(500, 200, 800)}, ["worse_than_baseline"]),
        ({"estimate": Estimate(500, 200, 800), "regrets": {"baseline": -5}}, []),
    ],
    ids=str,
)
def test_trouble_is_what_the_manual_says(change, expected):
    standing = Standing.of(WELL._replace(**change), NOW)
    assert [trouble.kind for trouble in standing.troubles] == expected
