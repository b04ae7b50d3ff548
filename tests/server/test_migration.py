"""What release 0.1.0 stored opens whole.

The fixtures are never made again: they stand for what users have on their disks. In
`format_1_killed.zip` are the store of a server that was killed, each session's export and `show` by
that release, and the tables that it made in PostgreSQL.
"""

import asyncio
import csv
import io
import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import pronc
from benchmarks.rig import Server
from pronc_api.v1.sessions_pb2 import ExportHistoryRequest
from pronc_cli.export import write_csv
from pronc_control.config import Config
from pronc_server.fleet import recovery
from pronc_server.fleet.rollback import roll_back
from pronc_server.rpc import export
from pronc_server.store import reads, schema, snapshot
from pronc_server.store.copy import back_up, copy_store
from pronc_server.store.records import StoreError
from pronc_server.store.store import Store
from tests.forked import forks
from tests.heater import Oven, heater_config
from tests.server.bench import connected, heat, rows, serving, statuses, taught, told

SESSIONS = ("oven", "paper", "stopped", "manual", "unused", "lax")
TABLES = ("sessions", "snapshots", "journal", "history", "restore_points", "events", "pronc_format")


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1_killed.zip"), tmp_path / "released")
    return tmp_path / "released"


@pytest.fixture
def old(released, location):
    """That store, on each kind of database."""
    if "://" not in location:
        return shutil.copy(released / "sessions.db", location)
    with connected(released / "sessions.db") as source, connected(location) as target:
        target.execute((released / "postgresql.sql").read_text())
        for table in TABLES:
            found = source.execute(f"SELECT * FROM {table}")
            for row in found if table == "sessions" else ():
                target.execute("INSERT INTO sessions VALUES (DEFAULT, ?, ?, ?, ?)", *row[1:])
            target.insert(table, [] if table == "sessions" else found)
    return location


def cells(text):
    return list(csv.reader(io.StringIO(text.replace("\r", ""))))[1:]


async def check_whole(fleet, released):
    for name in SESSIONS:
        shown, listing = (
            json.loads((released / f"{name}.json").read_text()),
            await fleet.listing(name),
        )
        status, key = fleet.status(listing), listing.lease.key
        assert f"MODE_{status.mode.upper()}" == shown["status"]["mode"]
        assert status.steps == int(shown["status"]["steps"])
        events = await fleet.store.read(reads.events, key, limit=99)
        assert [(e.plant_time, e.text) for e in events] == [
            (event["time"], event["text"]) for event in shown["events"]
        ]
        points = await fleet.store.read(reads.restore_times, key)
        assert [*points.values()] == [point["time"] for point in shown["snapshots"]]
        pages = [page async for page in export.responses(fleet, ExportHistoryRequest(session=name))]
        config = await fleet.stored_config(listing)
        write_csv(text := io.StringIO(), config, (row for page in pages for row in page.rows))
        was = cells((released / f"{name}.csv").read_bytes().decode())
        assert cells(text.getvalue()) == [[*row, ""] for row in was]
        assert text.getvalue().replace("\n", "").isprintable()


def test_history_events_modes_and_configs_are_all_there_and_the_plants_go_on(old, released):
    async def run():
        async with serving(old) as fleet:
            await check_whole(fleet, released)
            oven, paper, stopped, manual, unused, lax = [await taught(fleet, n) for n in SESSIONS]
            assert (oven.next_step, oven.controller.setpoint) == (581, [47])
            assert oven.config == Config.parse(heater_config(context=[{"name": "door"}]))
            assert (oven.ledger.count, [*oven.ledger.measured()]) == (580, ["baseline"])
            assert (bool(oven.writer), paper.writer) == (True, "")
            assert (unused.next_step, unused.modes.mode) == (0, "shadow")
            assert lax.config.outputs[0].setpoint == 1800
            assert np.isfinite((await rows(fleet, oven))[:, oven.journal.layout.estimate]).any()
            last, plant = oven.last.u, Oven(y=47)
            assert (await heat(fleet, oven, plant, 100, context=[0]))[0].u == last
            assert 44 < plant.y < 48
            assert np.isnan(
                (await rows(fleet, oven, first=581))[:, oven.journal.layout.estimate]
            ).all()
            for session, action in ((stopped, 0), (manual, 12), (lax, 0)):
                assert (await heat(fleet, session, Oven(), 1))[0].u == [action]
            assert not any([await told(fleet, s, "damage") for s in fleet.resident.values()])

    asyncio.run(run())


def test_the_tables_end_as_a_new_stores_do(released, tmp_path):
    def columns(path):
        Store(str(path)).close()
        with connected(path) as database:
            described = {t: database.execute(f"PRAGMA table_info({t})") for t in database.tables()}
            return {t: [(*c[1:4], c[5]) for c in found] for t, found in described.items()}

    assert columns(released / "sessions.db") == columns(tmp_path / "new.db")


def test_a_papers_learner_keeps_its_state(released):
    async def run():
        async with serving(released / "sessions.db") as fleet:
            session = await fleet.load("paper")
            assert not session.journal.wants_relearning
            return session.recovery.learner.state()

    with connected(released / "sessions.db") as database:
        [(body,)] = database.execute("SELECT body FROM snapshots WHERE session = 2")
    stored = snapshot.decode(body)["session"]["controller"]["failsafe"]["learner"]
    np.testing.assert_equal(asyncio.run(run()), stored)


def test_a_rollback_to_an_older_learners_point_learns_from_the_history_up_to_it(released):
    async def run():
        async with serving(released / "sessions.db") as fleet:
            session = await taught(fleet, "oven")
            assert await told(fleet, session, "config") == [
                "a new learner learned from the history"
            ]
            responses = [session.recovery.learner.step_response()]
            for step in (580, 0):
                await roll_back(fleet, "oven", step, by="")
                responses.append(session.recovery.learner.step_response())
            return responses

    with connected(released / "sessions.db") as database:
        for table in ("snapshots", "restore_points"):
            for rowid, body in database.execute(f"SELECT rowid, body FROM {table}"):
                older = snapshot.encode(snapshot.decode(body) | {"version": 0})
                database.execute(f"UPDATE {table} SET body = ? WHERE rowid = ?", older, rowid)
    whole, part, blank = asyncio.run(run())
    assert blank is None
    assert 0 < part[-1, 0, 0] != whole[-1, 0, 0] > 0


def migrate_and_die(location, statements):
    with connected(location) as database:
        execute = database.execute

        def count_down(*arguments):
            nonlocal statements
            if (statements := statements - 1) == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return execute(*arguments)

        database.execute = count_down
        if "://" not in location:
            execute("PRAGMA cache_size = 1")  # so that half-done work reaches the disk
        schema.prepare(database)


def test_a_kill_at_any_point_of_the_migration_loses_nothing(old, released):
    async def run():
        async with serving(old) as fleet:
            await check_whole(fleet, released)

    kills = 0
    while True:
        child = forks.Process(target=migrate_and_die, args=(str(old), 6 + 9 * kills))
        child.start()
        child.join()
        if child.exitcode != -signal.SIGKILL:
            break
        kills += 1
    assert (child.exitcode, kills > 8) == (0, True)
    asyncio.run(run())


def test_damage_from_before_the_migration_stays_with_its_session_which_is_off(released):
    async def run():
        async with serving(released / "sessions.db") as fleet:
            assert [s.name for s in await statuses(fleet) if s.damage] == ["manual"]
            oven = await taught(fleet, "oven")
            assert (oven.modes.mode, oven.next_step) == ("off", 581)
            assert 0 < len(await rows(fleet, oven)) < 581
            assert (await fleet.load("paper")).modes.mode == "learning"
            assert (await fleet.load("stopped")).modes.mode == "off"
            with pytest.raises(StoreError, match="'manual' is damaged"):
                await fleet.store.read(recovery.stored_config, await fleet.listing("manual"))

    with connected(released / "sessions.db") as database:
        database.execute("UPDATE snapshots SET body = substr(body, 1, 5000) WHERE session = 1")
        [(body,)] = database.execute("SELECT body FROM snapshots WHERE session = 3")
        flipped = body.replace(b'"mode":"off"', b'"mode":"ofg"')
        database.execute("UPDATE snapshots SET body = ? WHERE session = 3", flipped)
        database.execute("UPDATE history SET body = substr(body, 1, 99) WHERE first_entry = 0")
        database.execute("UPDATE sessions SET config = '{', status = '' WHERE name = 'manual'")
    asyncio.run(run())


def test_a_replica_of_the_old_release_can_no_longer_write(old):
    Store(str(old)).close()
    with connected(old) as database, pytest.raises(StoreError, match="epoch"):
        database.execute("UPDATE sessions SET epoch = epoch + 1")


def test_a_backup_before_the_upgrade_is_still_of_the_old_format(released, tmp_path):
    assert back_up(str(released / "sessions.db"), tmp_path / "backup.db") == len(SESSIONS)
    for path in (released / "sessions.db", tmp_path / "backup.db"):
        with connected(path) as database:
            assert schema.version(database) == 1


def test_a_copy_is_upgraded_and_its_source_is_left_to_the_old_release(released, location):
    async def run():
        async with serving(location) as fleet:
            await check_whole(fleet, released)

    assert copy_store(released / "sessions.db", location) == len(SESSIONS)
    with connected(released / "sessions.db") as database:
        assert schema.version(database) == 1
    asyncio.run(run())


def test_a_server_starts_on_it_and_a_stop_outlasts_the_plants_return(released):
    with Server(released) as server, pronc.connect(server.address, timeout=60) as client:
        assert client.open("stopped", heater_config("bgd", mode="learning")).step([40]).u[0] == 0
        shown = server.run("sessions", "show", "lax")
        assert (shown.returncode, "\x1b[2J" in shown.stdout) == (0, False)
