"""What a session tells of its plant: events, who drives, and whether the mode is taken."""

import math

import pytest

from pronc_api.v1.control_pb2 import SOURCE_FALLBACK, Step
from pronc_control.config import Config
from pronc_server import metrics
from pronc_server.sessions.session import Session
from pronc_server.sessions.trouble import TroubleStanding, is_live
from tests.heater import heater_config

START = 1e9


class Plant:
    """Steps a session in this process, a minute apart on a clock of its own."""

    def __init__(self, **settings):
        config = Config.parse(heater_config(**{"period": 60, "mode": "manual"} | settings))
        self.session, self.time = Session("oven", config), START - 60
        self.session.attach("writer", config)
        self.now = self.session.watch.opened

    def step(self, *y, times=1, after=60, **fields):
        for _ in range(times):
            self.time += after
            self.now += after
            self.session.step(Step(y=y or [45], time=self.time, **{"cost": 1} | fields), self.now)
        return self.session.status()

    def events(self, *kinds):
        events = self.session.journal.events
        return [(e.kind, e.plant_time - START, e.text) for e in events if e.kind in kinds]


def test_each_alarm_has_its_start_and_its_end_on_the_plants_clock():
    plant = Plant(outputs=[{"name": n, "setpoint": 45, "high": 90} for n in ("temperature", "lid")])
    plant.step(89, 89)
    plant.step(91, 89, taken={"u": [0], "source": SOURCE_FALLBACK})
    assert len(plant.step(91, 91).conditions) == 2
    plant.step(80, 80, times=10)
    first, second, *ends = plant.events("alarm", "cleared")
    assert (first[:2], second[:2], "lid" in second[2]) == (("alarm", 60), ("alarm", 120), True)
    assert [kind for kind, *_ in ends] == ["cleared"] * 2


@pytest.mark.parametrize("mode", ["manual", "off", "learning"])
def test_a_dead_sensor_is_trouble_in_every_mode(mode):
    plant = Plant(mode=mode)
    plant.step()
    status = plant.step(math.nan, times=10)
    assert "missing" in [trouble.kind for trouble in TroubleStanding.of(status, plant.now).troubles]


@pytest.mark.parametrize("noticed", [True, False])
def test_a_silence_has_a_start_and_an_end_whether_or_not_a_server_saw_it(noticed):
    plant = Plant()
    plant.step(times=2)
    for seconds in (100, 200, 300) if noticed else ():
        plant.session.notice_silence(plant.now + seconds)
        assert len(plant.events("silent")) == (seconds > 180)
    plant.step(after=420)
    plant.step()
    assert [event[:2] for event in plant.events("silent", "cleared")] == [
        ("silent", 60),
        ("cleared", 480),
    ]


def test_a_plant_that_left_was_not_silent():
    plant = Plant()
    plant.now -= 1000
    plant.step()
    plant.session.leave()
    plant.session.notice_silence(plant.now + 900)
    plant.session.attach("writer", plant.session.config)
    plant.step(after=1000)
    assert plant.events("silent") == []


def test_without_a_period_a_plant_is_live_for_five_minutes():
    plant = Plant(period=None)
    status = plant.step()
    assert [is_live(status, plant.now + seconds) for seconds in (10.5, 301)] == [True, False]


def test_repeats_are_folded_and_counted_and_the_last_is_told():
    plant = Plant()
    plant.step()
    for _ in range(500):
        plant.step(taken={"u": [0], "source": SOURCE_FALLBACK})
        plant.step()
    plant.step(times=60)
    texts = [text for *_, text in plant.events("source")]
    assert len(texts) == 10
    assert texts[-1].startswith("the manual values are applied")
    assert "and 615 such changes" in texts[-1]  # 1,000, less the first 384 and itself


def test_a_flapping_sensor_makes_few_events():
    plant = Plant(mode="shadow")
    for index in range(2000):
        plant.step(45 + 0.01 * (index % 7))
        plant.step(math.nan)
    assert 0 < len(plant.events("fault", "cleared", "source")) < 30


@pytest.mark.parametrize("sign", [{"overridden": True}, {"delegated": True}, {"applied": [80]}])
def test_the_plants_own_controller_drives_since_the_step_that_it_took(sign):
    plant = Plant(mode="shadow")
    assert plant.step(times=3).driver == "baseline"
    status = plant.step(times=3, **sign)
    assert (status.driver, status.driver_since) == ("plant", START + 120)
    plant.session.set_mode("manual", [])
    assert plant.step().driver == "manual"


def test_a_mode_is_taken_at_the_step_after_it_unless_that_answer_was_lost():
    plant = Plant()
    plant.session.set_mode("off", [])
    assert not plant.step().mode_taken
    plant.step(number=0, taken={"u": [35], "source": SOURCE_FALLBACK})
    assert not plant.step().mode_taken
    assert plant.step().mode_taken


def test_failed_solves_reach_the_status_and_the_metric():
    plant = Plant()
    before = metrics.SOLVE_FAILURES.total()
    plant.session.recovery.unsolved += 3
    assert plant.step(times=2).solve_failures == 3
    assert metrics.SOLVE_FAILURES.total() == before + 3
