"""A backup of a running store is whole, as of one moment, and harms nothing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.rig import run_pronc
from pronc_server.steps.rows import STEP
from pronc_server.store import sqlite
from pronc_server.store.copy import back_up
from pronc_server.store.records import StoreError
from tests.heater import Oven, heater_config
from tests.server.bench import attach, connected, heat, rows, serving, told


def test_each_backup_taken_between_steps_goes_on_as_the_store_did(location, tmp_path):
    oven, backups = Oven(), [tmp_path / f"backup-{n}.db" for n in range(5)]

    async def run():
        async with serving(location) as fleet:
            session = await attach(fleet, "oven", heater_config("bgd"))
            await heat(fleet, session, oven, 20)
            with ThreadPoolExecutor(1) as thread:
                made = [thread.submit(back_up, location, path) for path in backups]
                while not made[-1].done():
                    session.journal.wants_checkpoint = session.next_step % 3 == 0
                    await heat(fleet, session, oven, 1)
            assert [backup.result() for backup in made] == [1] * len(backups)
            whole, u = await rows(fleet, session), session.journal.layout.u
        for path in backups:
            async with serving(path) as fleet:
                copy = await fleet.load("oven")
                steps = (await rows(fleet, copy, strict=True))[:, STEP].tolist()
                assert steps == [*range(max(copy.next_step, 20))]
                assert copy.last.u == whole[copy.next_step - 1, u].tolist()
                assert await told(fleet, copy, "damage") == []

    asyncio.run(run())


def test_the_command_backs_up_a_servers_store_and_replaces_no_file(shared_server, tmp_path):
    result = run_pronc("store", "backup", tmp_path / "backup.db", "--store", shared_server.store)
    assert (result.returncode, result.stdout.startswith("Backed up")) == (0, True)
    before = (tmp_path / "backup.db").read_bytes()
    with pytest.raises(StoreError, match="exists already"):
        back_up(shared_server.store, tmp_path / "backup.db")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    ("contents", "cause"), [(None, "no store"), (b"", "0 bytes"), (b"a" * 999, "not a database")]
)
def test_what_is_no_store_gives_no_backup(tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "sessions.db").write_bytes(contents)
    with pytest.raises(StoreError, match=cause):
        back_up(str(tmp_path / "sessions.db"), tmp_path / "backup.db")
    assert len([*tmp_path.iterdir()]) == (contents is not None)


def test_the_log_is_moved_into_the_file_by_commits_alone(tmp_path, monkeypatch):
    """A checkpoint from another connection, beside a commit, can corrupt the file."""
    path = tmp_path / "sessions.db"
    monkeypatch.setattr(sqlite, "WAL_PAGES", 200)

    async def run():
        async with serving(path) as fleet:
            session = await attach(fleet, "oven", heater_config("bgd"))
            before = path.read_bytes()
            await fleet.store.tidy()
            assert path.read_bytes() == before
            await heat(fleet, session, Oven(), 1000)
            assert path.read_bytes() != before
            assert path.with_name("sessions.db-wal").stat().st_size < 300 * 4096
            with connected(path) as database:
                assert database.execute("PRAGMA fullfsync") == [(1,)]

    asyncio.run(run())
