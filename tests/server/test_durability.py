"""Restarts, crashes, full disks and upgrades lose nothing that was learned or answered."""

import resource
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

import pronc
from benchmarks.resilience.crashes import crash
from benchmarks.rig import PRONC, Server, run_pronc, wait_until
from tests.heater import Oven, drive, heater_config, heater_controller, powers, run
from tests.server.scraping import total


@cache
def undisturbed(steps):
    return powers(run(heater_controller(), Oven(), steps))


def exported(server, name="oven"):
    return server.run("sessions", "export", name).stdout.splitlines()[1:]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_changes_no_action(tmp_path, location, ending):
    oven, age = Oven(), 300 if "://" in location else 600
    with Server(tmp_path, store=location) as server:
        with pronc.connect(server.address, timeout=60) as client:
            session = client.open("oven", heater_config())
            actions = drive(session, oven, age)
            getattr(server, ending)()
            server.start()
            actions += drive(session, oven, 100)
        getattr(server, ending)()
        with pronc.connect(server.start().address) as client:
            actions += drive(client.open("oven", heater_config()), oven, 100)
    assert powers(actions) == undisturbed(age + 200)
    assert [action.step for action in actions] == [*range(age + 200)]


@pytest.mark.parametrize("workers", [1, 2])
def test_kills_at_random_moments_lose_no_step_and_change_no_action(tmp_path, workers):
    findings = crash(tmp_path, kills=4, workers=workers)
    del findings["planned"]
    assert findings.pop("steps") > 50
    assert not +findings


def test_modes_manual_values_and_fences_survive_a_kill(server):
    with pronc.connect(server.address, timeout=60) as old, pronc.connect(server.address) as new:
        fenced = old.open("oven", heater_config())
        session = new.open("oven", heater_config())
        session.set_mode("manual", [12])
        server.kill()
        server.start()
        assert (session.step([45]).u[0], session.mode) == (12, "manual")
        with pytest.raises(pronc.FencedError):
            fenced.step([45])


def test_the_client_fills_in_what_a_power_cut_took(server, tmp_path):
    oven, backup = Oven(), tmp_path / "before.sqlite"
    with pronc.connect(server.address, timeout=60) as client:
        session = client.open("oven", heater_config())
        actions = drive(session, oven, 100)
        with (
            closing(sqlite3.connect(server.store)) as live,
            closing(sqlite3.connect(backup)) as old,
        ):
            live.backup(old)
        actions += drive(session, oven, 300)
        server.kill()
        for path in tmp_path.glob("sessions.db*"):
            path.unlink()
        shutil.copy(backup, server.store)
        server.start()
        actions += drive(session, oven, 10)
    assert [float(line.split(",")[3]) for line in exported(server)] == powers(actions)


def test_a_full_disk_gives_a_clear_error_or_the_fallback_and_loses_nothing(server):
    with pronc.connect(server.address, timeout=2) as client:
        patient = client.open("patient", heater_config())
        timed, oven = client.open("oven", heater_config(period=1000, deadline=2)), Oven()
        actions = drive(timed, oven, 20)
        _, most = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, most))
        actions += drive(timed, oven, 10)
        assert {action.source for action in actions[20:]} == {"fallback"}
        assert "store failed" in actions[20].reason
        with pytest.raises(pronc.UnavailableError, match="store failed"):
            patient.step([45])
        assert total(server, "pronc_store_failures_total") > 0
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most, most))
        while actions[-1].source == "fallback":
            actions += drive(timed, oven, 1)
    assert [float(line.split(",")[3]) for line in exported(server)] == powers(actions)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--store", "another pronc server is using it"), ("--listen", "in use"), ("--http", "--http")],
)
def test_a_second_server_on_the_same_file_or_port_is_refused(
    shared_server, tmp_path, option, cause
):
    first, second = shared_server.command, Server(tmp_path).command
    second[second.index(option) + 1] = first[first.index(option) + 1]
    result = run_pronc(*second[len(PRONC) :])
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr


def test_an_idle_session_leaves_memory_and_comes_back_unchanged(tmp_path):
    oven = Oven()
    with Server(tmp_path, "--idle-seconds", "1") as server, pronc.connect(server.address) as client:
        session = client.open("oven", heater_config())
        actions = drive(session, oven, 300)
        wait_until(lambda: "pronc_resident_sessions 0" in server.get("/metrics"))
        actions += drive(session, oven, 50)
    assert powers(actions) == undisturbed(350)


def test_a_copied_store_goes_on_where_the_original_stopped(server, tmp_path, postgresql):
    oven, url = Oven(), postgresql.new_database()
    copy = ["store", "copy", server.store, url]
    with pronc.connect(server.address) as client:
        actions = drive(client.open("oven", heater_config()), oven, 300)
        history = exported(server)
        assert "another pronc server" in run_pronc(*copy).stderr
        server.kill()
    assert run_pronc(*copy).stdout == "Copied 1 session.\n"
    assert "nothing copied" in run_pronc(*copy).stderr
    with Server(tmp_path, store=url) as replica, pronc.connect(replica.address) as client:
        assert exported(replica) == history
        actions += drive(client.open("oven", heater_config()), oven, 50)
    assert powers(actions) == undisturbed(350)


def test_retention_deletes_old_history_and_the_default_keeps_it(server):
    with pronc.connect(server.address) as client:
        drive(client.open("oven", heater_config()), Oven(), 300)
    server.stop()
    with closing(sqlite3.connect(server.store)) as database, database:
        database.execute("UPDATE history SET time = time - 10 * 86400 WHERE first_step = 0")
    assert len(exported(server.start())) == 300
    server.stop()
    server.command += ["--retention-days", "7"]
    server.start()
    wait_until(lambda: 0 < len(exported(server)) < 300)


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The fixture is never made again: it stands for what users have on their disks."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    with Server(tmp_path) as server, pronc.connect(server.address, timeout=60) as client:
        released = (tmp_path / "oven.csv").read_text().splitlines()[1:]
        assert exported(server) == [f"{line}," for line in released]
        session = client.open("oven", heater_config())
        assert (session.next_step, session.mode) == (300, "frozen")
        assert session.step([45]).step == 300
