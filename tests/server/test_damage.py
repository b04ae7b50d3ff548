"""No action comes from damaged state, no stop is lost to it, and other sessions run on."""

import asyncio
import random
import shutil
import sqlite3

import numpy as np
import pytest

import pronc
from benchmarks.rig import Server
from pronc_server.fleet.rollback import roll_back
from pronc_server.steps import history
from pronc_server.steps.rows import STEP
from pronc_server.store.copy import copy_store
from pronc_server.store.records import DamageError, StoreError
from pronc_server.store.store import Store
from tests.heater import Oven, heater_config
from tests.server.bench import attach, connected, heat, rows, serving, statuses, taught, told

CONFIG = heater_config("bgd")
STEPS = 330
KEYS = {"learning": 1, "off": 2, "manual": 3, "bystander": 4}
STATE = ("snapshots.body", "facts.body", "sessions.config", "sessions.status", "journal.body")
ROW_NAMES = {"sessions": "id", "journal": "entry", "history": "first_entry"}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The store of a killed server. Each session has history, restore points and a journal."""

    async def build():
        async with serving(path) as fleet:
            for name in KEYS:
                session, oven = await attach(fleet, name, CONFIG), Oven()
                await heat(fleet, session, oven, STEPS - 12, setpoint=[46])
                mode = name if name in ("off", "manual") else "learning"
                session.set_mode(mode, [12.0] if mode == "manual" else [])
                await heat(fleet, session, oven, 6)
                await heat(fleet, session, oven, 6, setpoint=[47])

    path = tmp_path_factory.mktemp("sound") / "sessions.db"
    asyncio.run(build())
    return path


@pytest.fixture
def store(sound, tmp_path):
    return shutil.copy(sound, tmp_path)


def flipped(data, chance):
    bit = chance.randrange(8 * len(data))
    return data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def truncated(data, chance):
    return data[: chance.choice([0, 4, chance.randrange(len(data))])]


def damage(location, name, blob, harm=flipped, seed=0, row=-1):
    """Harm one of a session's rows: by default, its latest."""
    table, column = blob.split(".")
    owner, order = "id" if table == "sessions" else "session", ROW_NAMES.get(table, "session")
    order = "step" if table == "restore_points" else order
    with connected(location) as database:
        query = f"SELECT {order}, {column} FROM {table} WHERE {owner} = ? ORDER BY 1"
        number, value = database.execute(query, KEYS[name])[row]
        is_text = isinstance(value, str)
        harmed = harm(value.encode() if is_text else value, random.Random(seed))
        if is_text and "://" in str(location):  # PostgreSQL holds only valid text
            harmed = harmed.decode(errors="replace").replace("\0", "")
        mark = "CAST(? AS TEXT)" if is_text else "?"
        statement = f"UPDATE {table} SET {column} = {mark} WHERE {owner} = ? AND {order} = ?"
        assert database.change(statement, harmed, KEYS[name], number) == 1


def go_on(location):
    """Return each session's next decisions, what is known of it, and any damage that it names."""

    async def run():
        outcomes = {}
        async with serving(location) as fleet:
            assert len(await statuses(fleet)) == len(KEYS)
            for name in KEYS:
                session = await taught(fleet, name)
                known = (session.next_step, session.writer, session.controller.setpoint)
                known += (session.modes.state(), session.identity, session.config)
                decisions = await heat(fleet, session, Oven(y=46), 5)
                outcomes[name] = decisions, known, await told(fleet, session, "damage")
        return outcomes

    return asyncio.run(run())


@pytest.fixture(scope="module")
def unharmed(sound, tmp_path_factory):
    return go_on(shutil.copy(sound, tmp_path_factory.mktemp("unharmed")))


def check(outcomes, unharmed, blob):
    assert outcomes["bystander"] == unharmed["bystander"]
    for name in ("learning", "off", "manual"):
        decisions, known, named = outcomes[name]
        assert (known, len(named)) == (unharmed[name][1], 1)
        if name != "learning" or blob not in ("snapshots.body", "journal.body"):
            assert decisions == unharmed[name][0]
    assert {(d.u[0], d.source) for d in outcomes["off"][0]} == {(0, "safe")}


@pytest.mark.parametrize("blob", STATE)
def test_whatever_the_harm_the_actions_are_the_same_and_a_stop_holds(
    sound, unharmed, tmp_path, blob
):
    actions = []
    for seed, harm in enumerate([flipped, truncated] * 3):
        store = shutil.copy(sound, tmp_path / f"{seed}.db")
        for name in ("learning", "off", "manual"):
            damage(store, name, blob, harm, seed, row=-6 if blob == "journal.body" else 0)
        check(outcomes := go_on(store), unharmed, blob)
        actions.append(outcomes["learning"][0])
    assert all(run == actions[0] for run in actions), "no damaged byte had a say"
    assert len(go_on(store)["learning"][2]) == 1, "the repair was stored"


def test_damage_is_found_on_postgresql_too(sound, unharmed, postgresql):
    copy_store(sound, url := postgresql.new_database())
    for name in ("learning", "off", "manual"):
        for blob in ("snapshots.body", "sessions.status", "sessions.config"):
            damage(url, name, blob)
    check(go_on(url), unharmed, "snapshots.body")


def test_a_rebuilt_session_starts_from_its_last_action_and_keeps_its_account(store):
    async def look():
        async with serving(store) as fleet:
            session = await taught(fleet, "learning")
            before = session.last.u, session.ledger.state(), len(await rows(fleet, session))
            return before, session.recovery.learner.report().phase

    whole = asyncio.run(look())
    damage(store, "learning", "snapshots.body")
    np.testing.assert_equal(asyncio.run(look()), whole)
    assert go_on(store)["learning"][0][0].u == whole[0][0]


def test_a_session_that_has_lost_both_copies_of_its_mode_is_off(store):
    for blob in ("snapshots.body", "facts.body"):
        damage(store, "learning", blob)
    decisions, (next_step, _, setpoint, *_), [named] = go_on(store)["learning"]
    assert {decision.source for decision in decisions} == {"safe"}
    assert (next_step, setpoint) == (STEPS, [47])
    assert "facts and snapshot" in named


def test_a_damaged_last_step_is_asked_for_again(store):
    damage(store, "learning", "journal.body")
    assert go_on(store)["learning"][1][0] == STEPS - 1


def test_a_row_that_strays_into_another_session_is_not_believed(store, unharmed):
    with connected(store) as database:
        database.execute("DELETE FROM snapshots WHERE session = ?", KEYS["off"])
        database.execute("UPDATE snapshots SET session = ? WHERE session = 1", KEYS["off"])
    assert go_on(store)["off"][:2] == unharmed["off"][:2]


def test_a_session_beyond_repair_is_refused_by_name_and_can_be_deleted(store):
    async def run():
        async with serving(store) as fleet:
            with pytest.raises(DamageError, match="'off' is damaged"):
                await attach(fleet, "off", CONFIG)
            await heat(fleet, await fleet.load("bystander"), Oven(), 1)
            await fleet.delete("off")
            assert len(await statuses(fleet)) == len(KEYS) - 1

    for blob in ("snapshots.body", "facts.body", "sessions.config"):
        damage(store, "off", blob)
    asyncio.run(run())


@pytest.mark.parametrize("harm", [flipped, truncated])
def test_damaged_history_is_a_gap_or_is_named_and_is_never_learned_from(store, harm):
    async def run():
        async with serving(store) as fleet:
            session = await taught(fleet, "learning")
            steps = (await rows(fleet, session))[:, STEP].tolist()
            assert steps == [*range(int(steps[0]), STEPS)] != [*range(STEPS)]
            with pytest.raises(DamageError, match=f"steps 0 to {steps[0] - 1:.0f} is damaged"):
                await rows(fleet, session, strict=True)
            assert len(await rows(fleet, session, since=steps[0], strict=True)) == len(steps)

    damage(store, "learning", "history.body", harm, row=0)
    for blob in ("snapshots.body", "restore_points.body"):
        damage(store, "learning", blob, harm)
    asyncio.run(run())


@pytest.mark.parametrize("harm", [flipped, truncated])
def test_a_damaged_summary_or_restore_point_is_made_again_from_history(store, harm):
    async def run():
        async with serving(store) as fleet:
            session = await fleet.load("learning")
            figures = await fleet.store.read(history.summaries, 1, session.journal.layout, 0, 300)
            await heat(fleet, session, Oven(), 1)
            step = await roll_back(fleet, "learning", STEPS - 1, by="")
            return figures, step, await told(fleet, session, "damage")

    figures, step, named = asyncio.run(run())
    assert (step > 0, named) == (True, [])
    damage(store, "learning", "history.summary", harm, row=0)
    damage(store, "learning", "restore_points.body", harm, row=1)
    again, same_step, [named] = asyncio.run(run())
    np.testing.assert_array_equal(again, figures)
    assert (same_step, f"snapshot of step {step}" in named) == (step, True)


def test_a_server_marks_one_session_keeps_an_old_export_and_repairs(store, tmp_path):
    damage(store, "off", "sessions.status", lambda *_: b"\xff{")
    damage(store, "off", "snapshots.body")
    damage(store, "manual", "history.body", row=0)
    for blob in ("snapshots.body", "facts.body"):
        damage(store, "learning", blob)
    (good := tmp_path / "good.csv").write_text("as it was")
    with Server(tmp_path) as server, pronc.connect(server.address, timeout=60) as client:
        marked = [line for line in server.get("/metrics").splitlines() if '"damaged"' in line]
        assert 'pronc_session_trouble{kind="damaged",session="off"} 1.0' in marked
        assert 'pronc_sessions_in_trouble{kind="damaged"} 1.0' in marked
        assert "bystander" in server.get("/api/sessions")
        assert "history" in server.get("/api/session?session=manual")
        export = server.run("sessions", "export", "manual", "-o", str(good))
        assert (export.returncode, "the block of steps 0 to" in export.stderr) == (1, True)
        assert [(p, p.read_text()) for p in tmp_path.glob("good*")] == [(good, "as it was")]
        assert client.open("off", CONFIG).step([40]).source == "safe"
        assert client.open("learning", CONFIG | {"mode": "frozen"}).step([40]).source == "safe"
        assert 'pronc_sessions_in_trouble{kind="damaged"} 0.0' in server.get("/metrics")


@pytest.mark.parametrize("size", [0, 1, 99, 100, 4096, 50_000])
def test_a_truncated_store_is_refused_and_left_as_it_is(store, tmp_path, size):
    with (path := tmp_path / "sessions.db").open("r+b") as file:
        file.truncate(size)
    with pytest.raises(StoreError, match=r"sessions are lost|malformed"):
        Store(store)
    assert path.stat().st_size == size


def test_a_deleted_stores_log_is_not_applied_to_a_new_one(store, tmp_path):
    old = sqlite3.connect(store, isolation_level=None)
    old.execute("UPDATE sessions SET name = name || '!'")
    shutil.copy(f"{store}-wal", tmp_path / "new.db-wal")
    old.close()
    Store(str(tmp_path / "new.db")).close()
    with connected(tmp_path / "new.db") as database:
        assert database.execute("PRAGMA integrity_check") == [("ok",)]
        assert database.execute("SELECT name FROM sessions") == []
