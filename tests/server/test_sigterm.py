import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import grpc
import pytest

from benchmarks.rig import wait_until
from benchmarks.tanks import tanks_config
from pronc.target import Target
from pronc_api.convert import config_to_wire
from pronc_api.v1.control_pb2 import ControlRequest
from pronc_api.v1.control_pb2_grpc import ControlServiceStub
from pronc_control.config import Config
from pronc_server.store import reads, snapshot
from pronc_server.store.sqlite import SQLite

PLANTS = ("oven", "kiln", "boiler")


def step_until_refused(address, name, answered):
    config = config_to_wire(Config.parse(tanks_config()))
    opening = ControlRequest(open={"session": name, "config": config})
    step = ControlRequest(steps={"steps": [{"session": name, "y": [50, 50], "cost": 1}]})

    def count(replies):
        for reply in replies:
            answered[name] += sum(o.HasField("action") for o in reply.outcomes.outcomes)

    with Target(address, None, None).channel() as channel, pytest.raises(grpc.RpcError) as ending:
        count(ControlServiceStub(channel).Control(itertools.chain([opening], [step] * 100_000)))
    return ending.value


def test_sigterm_drains_the_streams_and_checkpoints_every_session(server):
    answered = dict.fromkeys(PLANTS, 0)
    with ThreadPoolExecutor(len(PLANTS)) as plants:
        runs = [plants.submit(step_until_refused, server.address, p, answered) for p in PLANTS]
        wait_until(lambda: min(answered.values()) > 20)
        assert server.stop() == 0
    assert {run.result().code() for run in runs} == {grpc.StatusCode.UNAVAILABLE}

    with closing(SQLite(Path(server.store))) as database:
        for name in PLANTS:
            key = reads.listing(database, name).lease.key
            stored = snapshot.decode(reads.snapshot(database, key))["facts"]["session"]
            assert stored["next_step"] == answered[name], "every step taken was answered"
            assert reads.journal(database, key) == [], "nothing is left to replay"
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert {line.get("session") for line in lines} >= set(PLANTS)
