"""PostgreSQL as it is really run: with a standby that is lost, an old encoding, or a pooler."""

import asyncio
import os
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

import pronc
from benchmarks.rig import PostgreSQL, Server, free_port, wait_until
from pronc_server.store import postgresql as driver
from pronc_server.store import writes
from pronc_server.store.records import StalledError, StoreError
from tests.heater import Oven, heater_config
from tests.server.bench import attach, connected, heat, rows, serving, statuses
from tests.server.scraping import total

IMPATIENT = driver.Patience(answer=0.5, idle=1)


@pytest.fixture(scope="module")
def own_cluster(program):
    program("initdb")
    with PostgreSQL() as cluster:
        yield cluster


@contextmanager
def standby_lost(url):
    """Until the block ends, every commit waits for a standby that does not exist."""

    def commits():
        with connected(url) as probe, pytest.MonkeyPatch.context() as patch, suppress(StalledError):
            patch.setattr(driver, "USUAL", IMPATIENT)
            return writes.probe(probe) is None

    def name_standby(name):
        database.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
        database.execute("SELECT pg_reload_conf()")
        wait_until(lambda: bool(commits()) != bool(name))

    with connected(url) as database:
        name_standby("lost")
        try:
            yield database
        finally:
            name_standby("")


def test_a_hung_commit_fails_frees_its_locks_and_the_store_comes_back(own_cluster, monkeypatch):
    url = own_cluster.new_database()

    async def run():
        async with serving(url) as fleet:
            await heat(fleet, await attach(fleet, "oven", heater_config("bgd")), Oven(), 3)
            with standby_lost(url) as database, monkeypatch.context() as patch:
                patch.setattr(driver, "USUAL", IMPATIENT)
                for attempt in (fleet.store.write(writes.claim, "oven"), fleet.store.tidy()):
                    with pytest.raises(StalledError, match="standby"):
                        await attempt
                    assert fleet.store.stalled
                waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
                wait_until(lambda: not database.execute(waiting))
            await fleet.store.tidy()
            session = await fleet.load("oven")
            await heat(fleet, session, Oven(), 1)
            assert len(await rows(fleet, session)) == 4

    asyncio.run(run())


def test_a_server_whose_commits_hang_says_so_and_stops_cleanly(own_cluster, tmp_path):
    url = own_cluster.new_database()
    with Server(tmp_path, store=url) as server, pronc.connect(server.address, timeout=60) as client:
        session = client.open("oven", heater_config("bgd", period=1000, deadline=0.2))
        with standby_lost(url):
            assert session.step([45]).source == "fallback"
            wait_until(lambda: "pronc_store_up 0" in server.get("/metrics"))
            wait_until(lambda: total(server, "pronc_store_failures_total") > 0)
            assert server.stop() == 0
        server.start()


def test_a_database_that_is_not_utf8_keeps_any_name_across_a_restart(postgresql):
    url, name = (
        postgresql.new_database("--encoding=SQL_ASCII", "--locale=C", "-Ttemplate0"),
        "Öfen→",
    )

    async def run():
        for steps in (2, 4):
            async with serving(url) as fleet:
                session = await attach(fleet, name, heater_config(temperature={"unit": "°C"}))
                await heat(fleet, session, Oven(), 2)
                assert [(s.name, s.steps) for s in await statuses(fleet)] == [(name, steps)]

    asyncio.run(run())


@pytest.fixture
def pooled(postgresql, program, tmp_path):
    """A database behind PgBouncer, whose clients all share one connection to it."""
    direct, port = postgresql.new_database(), free_port()
    target, database = direct.rpartition(":")[2].split("/")
    settings = f"""[databases]
{database} = host=127.0.0.1 port={target} user=pronc
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
{"user = postgres" if os.geteuid() == 0 else ""}
"""
    (tmp_path / "pgbouncer.ini").write_text(settings)
    url = f"postgresql://pronc@127.0.0.1:{port}/{database}"

    def answers():
        with suppress(StoreError), connected(url) as connection:
            return connection.execute("SELECT 1")

    pooler = subprocess.Popen([program("pgbouncer"), "--quiet", tmp_path / "pgbouncer.ini"])
    try:
        wait_until(answers)
        yield url
    finally:
        pooler.kill()
        pooler.wait()


def test_behind_pgbouncer_sessions_run_and_no_setting_leaks_or_is_lost(pooled):
    async def run():
        for steps in (10, 20):
            async with serving(pooled) as fleet:
                session = await attach(fleet, "oven", heater_config("bgd"))
                await heat(fleet, session, Oven(), 10)
                assert len(await rows(fleet, session)) == steps

    asyncio.run(run())
    setting = "SHOW idle_in_transaction_session_timeout"
    with connected(pooled) as database:
        assert database.execute(setting) == [("0",)]
        with database.transaction():
            assert database.execute(setting) == [("1s",)]


def test_a_connection_that_broke_off_in_the_middle_of_a_statement_is_replaced(postgresql):
    """A crash of the database can leave one so: neither closed, nor able to take another."""
    with closing(driver.PostgreSQL(postgresql.new_database())) as database:
        database._connected().pgconn.send_query(b"SELECT 1")
        with pytest.raises(StoreError, match="already in progress"):
            database.execute("SELECT 2")
        assert database.execute("SELECT 3") == [(3,)]
