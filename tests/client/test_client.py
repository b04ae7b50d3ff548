import asyncio
import gc
import math
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pronc
from benchmarks.rig import free_port
from benchmarks.tanks import tanks_config
from tests.heater import Oven, drive, heater_config, heater_controller, powers, run

TOML = """
[[inputs]]
name = "heater"
low = 0
high = 100
safe = 7

[[outputs]]
name = "température"
"""


def test_a_session_gives_the_actions_of_the_controller_in_process(client, name):
    actions = drive(client.open(name, heater_config()), Oven(), 300)
    assert powers(actions) == powers(run(heater_controller(), Oven(), 300))
    assert (actions[-1].step, actions[-1].mode, actions[-1].u.shape) == (299, "learning", (1,))


def test_the_asyncio_client_gives_the_same_actions(shared_server, name):
    async def plant(client, suffix):
        session, oven, actions = await client.open(name + suffix, heater_config()), Oven(), []
        for _ in range(50):
            actions.append(await session.step([oven.y], cost=oven.cost))
            oven.apply(actions[-1].u[0])
        return powers(actions)

    async def main():
        async with pronc.aio.connect(shared_server.address, wait=30) as client:
            runs = await asyncio.gather(plant(client, "a"), plant(client, "b"))
        async with await pronc.aio.connect(shared_server.address, wait=30) as client:
            return [*runs, await plant(client, "c")]

    assert asyncio.run(main()) == [powers(run(heater_controller(), Oven(), 50))] * 3


def test_threads_share_a_client(client, name):
    def plant(index):
        return powers(drive(client.open(f"{name}-{index}", heater_config()), Oven(), 50))

    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(plant, range(4))] == [plant(4)] * 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_may_be_a_toml_file(client, name, tmp_path, encoding):
    path = tmp_path / "oven.toml"
    path.write_text('mode = "off"\n' + TOML, encoding=encoding, newline="\r\n")
    assert client.open(name, path).step({"température": 20}).u == [7]
    assert client.open(name, str(path)).next_step == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot read"), (b"low = 1,5", "not valid TOML.*line 1"), (b"# \xb0C", "UTF-8")],
)
def test_a_bad_config_file_is_named(client, tmp_path, content, cause):
    if content:
        (tmp_path / "oven.toml").write_bytes(content)
    with pytest.raises(pronc.InvalidArgumentError, match=cause):
        client.open("oven", tmp_path / "oven.toml")


@pytest.mark.parametrize(
    ("y", "details"),
    [
        ({"level_1": 48, "level_0": None}, {}),
        ({"level_1": 48}, {}),
        ([None, 48], {}),
        (np.ma.array([50, 48], mask=[True, False]), {}),
        ([50, 48], {"flagged": ["level_0"]}),
    ],
)
def test_a_missing_reading_may_be_spelled_in_several_ways(client, name, y, details):
    assert "level_0 is missing" in client.open(name, tanks_config()).step(y, **details).reason


@pytest.mark.parametrize(
    ("y", "details", "cause"),
    [
        ([1, 2], {}, r"y: wrong length: expected 1 values, for \['temperature'\], got 2"),
        (None, {}, "y: wrong length"),
        ({"temp": 1}, {}, "y: unknown name 'temp'"),
        (["warm"], {}, "y: must be numbers"),
        ([45], {"cost": math.inf}, "cost: must be finite"),
        ([45], {"cost": "dear"}, "cost: must be a number"),
        ([45], {"time": 1.8e12}, "time: .* seconds since 1970, not milliseconds"),
        ([45], {"applied": []}, "applied: wrong length"),
        ([45], {"flagged": ["heater"]}, "flagged: unknown name"),
        ([45], {"flagged": "temperature"}, "flagged: must be a list"),
        ([45], {"overridden": "0"}, "overridden: must be True or False"),
        ([45], {"flagged": {"temperature": "false"}}, "flagged.*: must be True or False"),
        ([45], {"flagged": True}, "flagged: must be a list"),
        ([45], {"comparator_costs": {"pid": math.inf}}, "comparator_costs"),
        ([45], {"comparator_costs": [1]}, "comparator_costs: must be a mapping"),
    ],
)
def test_a_bad_step_names_its_cause_and_changes_nothing(client, name, y, details, cause):
    session, oven = client.open(name, heater_config(period=1000)), Oven()
    actions = drive(session, oven, 5)
    with pytest.raises(pronc.InvalidArgumentError, match=cause):
        session.step(y, **details)
    assert powers(actions + drive(session, oven, 5)) == powers(run(heater_controller(), Oven(), 10))


def test_a_bad_mode_names_the_modes(client, name):
    with pytest.raises(pronc.InvalidArgumentError, match=r"'auto' is not one of .*'learning'"):
        client.open(name, heater_config()).set_mode("auto")


def test_shadow_mode_reports_the_proposal(client, name):
    action = client.open(name, heater_config(mode="shadow")).step([44])
    assert (action.source, action.u[0], action.proposal.shape) == ("baseline", 37.5, (1,))
    assert "not learned from" in action.reason


def test_no_server_at_the_address_is_an_error_that_says_what_to_do():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(pronc.UnavailableError, match=f"{address}.*refused.*pronc serve"):
        pronc.connect(address, wait=1)
    for part in ("127.0.0.1", 50051, "127.0.0.1:500510"):
        with pytest.raises(pronc.InvalidArgumentError, match="HOST:PORT"):
            pronc.connect(part)


def test_with_no_wait_a_server_that_is_there_is_found(shared_server, monkeypatch):
    monkeypatch.setattr("pronc.link.ONE_TRY_SECONDS", 30)  # the machine may be busy
    with pronc.connect(shared_server.address, wait=0) as client:
        assert client.step_many({}) == {}


def test_what_is_no_reading_is_refused_as_history_and_in_a_batch(client, name):
    for history in ("log.csv", [{"y": [45]}], None):
        with pytest.raises(pronc.InvalidArgumentError, match="history: must be a list of"):
            client.open(name, heater_config(), history=history)
    with pytest.raises(pronc.InvalidArgumentError, match=rf"{name}: must be a pronc\.Reading"):
        client.step_many({client.open(name, heater_config()): [45]})


def test_a_fenced_session_raises_and_never_comes_back(shared_server, client, name):
    old = client.open(name, heater_config(period=1000))
    with pronc.connect(shared_server.address) as other:
        other.open(name, heater_config()).step([45])
    for _ in range(2):
        with pytest.raises(pronc.FencedError):
            old.step([45])


def test_many_sessions_step_in_one_message_and_fail_alone(shared_server, client, name):
    sessions = [client.open(f"{name}-{i}", heater_config(mode="shadow")) for i in range(3)]
    with pytest.raises(pronc.InvalidArgumentError, match=f"{name}-1: y: wrong length"):
        client.step_many({sessions[0]: pronc.Reading([45]), sessions[1]: pronc.Reading([])})
    with pronc.connect(shared_server.address) as other:
        other.open(sessions[1].name, heater_config())
    results = client.step_many({s: pronc.Reading([45 - i]) for i, s in enumerate(sessions)})
    first, fenced, last = results.values()
    assert (first.step, first.u[0], last.u[0]) == (0, 35, 40)
    assert isinstance(fenced, pronc.FencedError)


def test_a_client_keeps_nothing_of_a_closed_session(client, name):
    session = client.open(name, heater_config())
    session.step([45])
    steps = weakref.ref(session._inner._writer.local.backlog)
    session.close()
    del session
    gc.collect()
    assert steps() is None


def test_a_closed_client_says_so(shared_server, name):
    with pronc.connect(shared_server.address) as client:
        session = client.open(name, heater_config())
    with pytest.raises(pronc.Error, match="closed"):
        session.step([45])


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [("pronc, pronc.gym", {"scipy", "rich", "pronc_server"}), ("pronc_cli.main", set())],
)
def test_importing_loads_nothing_heavy_or_optional(modules, unwanted):
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "plotly", "aiohttp", "pymodbus", "gymnasium", *unwanted} & set(loaded)
