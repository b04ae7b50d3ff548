"""Trials through a real server, as an operator runs them."""

import json
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import pronc
from benchmarks.rig import Server, wait_until
from pronc_cli.main import app
from pronc_control.trial import Schedule
from pronc_server.trials.books import _went_back
from tests.heater import Oven, heater_config

START, HOUR = 1_704_067_200, 3600
CONFIG = heater_config(
    temperature={"keep_low": 40}, context=[{"name": "<b>load</b>"}], cost_unit="<i>EUR</i>"
)
TURNS = ("--block", "12h", "--washout", "2h")


def command(server, *arguments):
    result = CliRunner().invoke(
        app, [*arguments, "--server", server.address], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def savings(server, name, *options):
    return json.loads(command(server, "savings", name, "--json", *options))


class Plant:
    """Hourly steps. Its bill follows a load, less a known share in the learner's turns."""

    def __init__(self, saving=0.2):
        self.oven, self.hour, self.bill, self.saving, self.turns = Oven(), 0, None, saving, []

    def run(self, session, hours):
        for _ in range(hours):
            load = 5 + self.hour // 12 * 7 % 5
            time = START + HOUR * self.hour
            action = session.step([self.oven.y], self.bill, context=[load], time=time)
            self.oven.apply(action.u[0])
            self.bill = load * (1 - self.saving * (action.turn == "learner"))
            self.hour += 1
            self.turns.append(action.turn)


@pytest.fixture(scope="module")
def tried(shared_server):
    """A trial of ten days, with an hour in manual on the third."""
    name, plant = "<script>tried</script>", Plant()
    with pronc.connect(shared_server.address, timeout=30, wait=30) as client:
        session = client.open(name, CONFIG)
        command(shared_server, "trial", "start", name, *TURNS)
        plant.run(session, 50)
        early = savings(shared_server, name), command(shared_server, "savings", name)
        session.set_mode("manual")
        plant.run(session, 1)
        session.set_mode("learning")
        plant.run(session, 190)
    return SimpleNamespace(
        name=name,
        early=early,
        json=lambda *options: savings(shared_server, name, *options),
        run=lambda *arguments: command(shared_server, *arguments, name),
    )


def test_a_trial_measures_the_saving_and_names_what_it_left_out(tried):
    found = tried.json()
    assert (found["basis"], found["rounds"]) == ("measured", 9)
    assert 0.17 < found["low"] < 0.2 < found["high"] < 0.23
    assert found["total"]["value"] == pytest.approx(found["per_step"]["value"] * 120, rel=0.01)
    text = tried.run("savings")
    assert "The learner saved 20." in text or "The learner saved 19." in text
    assert "2024-01-03 00:00 to 2024-01-03 12:00 UTC" in text
    assert "the mode was off, manual or shadow" in text


def test_with_too_little_data_it_says_how_much_longer_and_gives_no_figure(tried):
    found, text = tried.early
    assert [found[key] for key in ("basis", "saving", "low", "high")] == ["none", None, None, None]
    assert found["wait"] == (120 - 49) * HOUR
    assert "needs 2.96 days more" in text


def test_dates_take_in_the_whole_of_their_last_day(tried):
    found = tried.json("--from", "2024-01-04", "--to", "2024-01-08")
    assert (found["rounds"], found["start"]) == (5, START + 72 * HOUR)
    assert tried.json("--from", "2024-01-04", "--to", "2024-01-08T23:00+01:00")["basis"] == "none"
    assert "none has turns" in tried.json("--to", "2023-12-31")["reason"]


def test_the_status_comes_to_show_the_same_figure(tried):
    def shown():
        return json.loads(tried.run("sessions", "show", "--json"))

    expected = pytest.approx(tried.json()["low"])
    wait_until(lambda: shown()["status"]["trial"].get("low") == expected)
    assert "measured by trial" in tried.run("sessions", "show")


def test_the_report_stands_alone_fits_a_phone_and_keeps_names_as_text(tried, tmp_path, program):
    tried.run("savings", "--out", str(tmp_path / "report.html"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, requests = browser.new_page(viewport={"width": 340, "height": 700}), []
        page.on("request", requests.append)
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.inner_text("h1") == f"Savings of {tried.name}"
        assert page.locator("script, b, i").count() == 0
        assert page.locator(".axes circle").count() == 2 * 18


def test_without_a_trial_nothing_claims_a_saving(shared_server, client, name):
    session, oven = client.open(name, heater_config()), Oven()
    for mode, bill in (("shadow", 9), ("manual", 90), ("off", 90), ("learning", 1)):
        session.set_mode(mode)
        for _ in range(30):
            oven.apply(session.step([oven.y], bill).u[0])
    assert savings(shared_server, name)["basis"] == "none"
    status = json.loads(command(shared_server, "sessions", "show", name, "--json"))["status"]
    assert (status.get("trial"), status["regrets"]) == (None, [])


def test_a_building_that_is_empty_at_weekends_gets_turns_of_a_week(shared_server, client, name):
    session = client.open(name, heater_config(period=3600, mode="shadow"))
    for hour in range(7 * 24):
        occupied = hour < 5 * 24 and 8 <= hour % 24 < 18
        session.step([45], time=3600.0 * hour, setpoint=[45 if occupied else 30])
    assert "turns of 8 days" in command(shared_server, "trial", "start", name)


def test_default_turns_follow_the_period_or_else_the_pace_of_the_steps(shared_server, client, name):
    client.open(name + "-house", heater_config(period=900, mode="shadow"))
    started = command(shared_server, "trial", "start", name + "-house")
    assert "turns of 2 days" in started
    assert "The mode is shadow" in started
    session = client.open(name, heater_config())
    with pytest.raises(pronc.Error, match="block: needed"):
        command(shared_server, "trial", "start", name)
    for time in (0, 0.5, 1, 9):
        session.step([45], time=time)
    assert "after the first 55 s" in command(shared_server, "trial", "start", name)
    with pytest.raises(pronc.Error, match="running already"):
        command(shared_server, "trial", "start", name)
    command(shared_server, "trial", "stop", name)
    assert session.step([45], time=10).turn == ""
    events = json.loads(command(shared_server, "sessions", "show", name, "--json"))["events"]
    assert [event["by"] for event in events if event["kind"] == "trial"] == [
        "loopback (command)"
    ] * 2


def test_books_that_were_read_on_a_clock_too_wild_for_any_turn_are_read_again():
    schedule = Schedule(12 * HOUR, HOUR, start=START)
    wild, sane = (schedule.ended(now, now - 100 * HOUR) for now in (1e99, START + 99 * HOUR))
    assert not wild
    assert _went_back(wild, sane)


def test_a_wild_clock_stops_nothing_and_is_forgotten(shared_server, client, name):
    def shown():
        return json.loads(command(shared_server, "sessions", "show", name, "--json"))["status"]

    session, plant = client.open(name, CONFIG), Plant()
    command(shared_server, "trial", "start", name, *TURNS)
    for wild in (2e11, -1e308, -1e99, 1e11):
        plant.run(session, 28)
        session.step([45], time=wild)
        assert savings(shared_server, name)["basis"] == "none"
    plant.run(session, 21)
    found = savings(shared_server, name)
    assert found["rounds"] == 5
    wait_until(lambda: shown()["trial"].get("low") == pytest.approx(found["low"]))


def test_a_trial_outlasts_a_crash_and_leaves_the_outage_out(server):
    plant = Plant()
    with pronc.connect(server.address, timeout=30, wait=30) as client:
        session = client.open("oven", CONFIG | {"period": HOUR, "deadline": 1.0})
        command(server, "trial", "start", "oven", *TURNS)
        plant.run(session, 15)
        server.kill()
        plant.run(session, 6)
        server.start()
        wait_until(lambda: plant.run(session, 1) or plant.turns[-1])
        plant.run(session, 145)
    found = savings(server, "oven")
    assert found["turns"][1]["left_out"] == "the server was out of reach"
    assert found["low"] < 0.2 < found["high"] < 0.3


@pytest.mark.parametrize(
    "arguments",
    [
        ("trial", "start", "--block", "2"),
        ("trial", "start", "--washout", "-1d"),
        ("savings", "--from", "01/02/2024"),
        ("savings", "--from", "2024-02-01", "--to", "2024-01-01"),
    ],
)
def test_a_bad_option_is_named(arguments):
    result = CliRunner().invoke(app, [*arguments, "oven"])
    assert result.exit_code == 2
    assert arguments[-2].lstrip("-") in result.output


def test_a_trial_goes_on_unchanged_when_another_replica_takes_over(tried, tmp_path, postgresql):
    url, plant = postgresql.new_database(), Plant(saving=-0.2)
    with Server(tmp_path, store=url) as one, Server(tmp_path, store=url) as two:
        with pronc.connect(one.address, timeout=30, wait=30) as client:
            session = client.open("oven", CONFIG)
            command(two, "trial", "start", "oven", *TURNS)
            plant.run(session, 65)
        one.kill()
        with pronc.connect(two.address, timeout=30, wait=30) as client:
            plant.run(client.open("oven", CONFIG), 176)
        found = savings(two, "oven")
        assert [turn["side"] for turn in found["turns"]] == plant.turns[:240:12]
        assert plant.turns[:240:12] == [turn["side"] for turn in tried.json()["turns"]]
        assert (found["left_out"], found["low"] < -0.2 < found["high"] < 0) == ({}, True)
