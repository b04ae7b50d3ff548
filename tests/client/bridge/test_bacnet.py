import asyncio

import pytest
from bacpypes3.app import Application
from bacpypes3.local.analog import AnalogInputObject
from bacpypes3.local.binary import BinaryValueObject
from bacpypes3.local.device import DeviceObject
from bacpypes3.local.multistate import MultiStateValueObject
from bacpypes3.local.networkport import NetworkPortObject
from bacpypes3.vlan import VirtualNetwork

import pronc
from benchmarks.rig import free_port
from pronc.bridge.check import check
from pronc.bridge.file import load_bridge
from tests.client.bridge.benches import RACKS

pytestmark = pytest.mark.parametrize("bench", ["bacnet"], indirect=True)


@pytest.mark.parametrize(
    ("priority", "override"), [(1, True), (6, False), (8, True), (9, True), (11, False)]
)
def test_only_a_higher_priority_than_the_bridges_overrides_it(bench, connect, priority, override):
    heater = bench.point("heater")
    driver = connect([heater])
    driver.write(heater, 50)
    bench.command("heater", priority, 20)
    assert bool(driver.read(heater)[0].override) == override
    driver.release(heater)
    assert bench.priorities("heater") == [priority]


def test_it_writes_at_the_priority_of_its_file(bench, connect):
    connect(priority=14).write(bench.point("heater"), 50)
    assert bench.priorities("heater") == [14]


def test_out_of_service_is_a_fault_and_an_alarm_is_none(bench, connect):
    bench.objects["rack0"].outOfService = True
    bench.objects["rack1"].eventState = "high-limit"
    first, second = connect().read(bench.point("rack0"), bench.point("rack1"))
    assert first.fault.endswith("is out of service")
    assert (second.value, second.fault) == (21, "")


@pytest.mark.parametrize("reads_many", [True, False])
def test_a_missing_object_spoils_no_other_with_or_without_reading_many(
    bench, connect, monkeypatch, reads_many
):
    monkeypatch.setattr(bench, "reads_many", reads_many)
    missing, *racks = connect().read({"object": "AI:999"}, *map(bench.point, RACKS[:3]))
    assert "unknown-object" in missing.fault
    assert [sample.value for sample in racks] == [20, 21, 22]


def test_whole_values_are_rounded_and_one_with_no_priorities_is_not_relinquished(bench, connect):
    async def add():
        labels = {"objectName": "pump", "presentValue": "inactive"}
        bench.app.add_object(BinaryValueObject(objectIdentifier="binary-value,1", **labels))
        labels = {"objectName": "speed", "presentValue": 1, "numberOfStates": 3}
        bench.app.add_object(
            MultiStateValueObject(objectIdentifier="multi-state-value,1", **labels)
        )

    bench.do(add())
    pump, speed = {"object": "BV1"}, {"object": "multiStateValue:1", "offset": -1}
    driver = connect([pump, speed])
    driver.write(pump, 0.9)
    driver.write(speed, 1.8)
    assert [sample.raw for sample in driver.read(pump, speed)] == ["1", "3"]
    driver.release(pump)
    assert [sample.value for sample in driver.read(pump, speed)] == [1, 2]


@pytest.mark.parametrize(("command", "beats"), [("heater", True), ("claim", False)])
def test_with_no_claim_it_beats_in_shadow_only_if_its_command_can_be_relinquished(
    start, file, bench, command, beats
):
    point = bench.point(command)  # the bench's claim is an analog value, with no priorities
    assert start(file(claim=None, write={"heater": point})).end() is None
    assert bool(bench.written("heartbeat")) == beats


@pytest.mark.parametrize("keys", [{"claim": None}, {"claim": "none", "on_stop": "release"}])
def test_a_command_that_could_never_be_handed_back_is_refused(start, file, bench, keys):
    path = file(heartbeat="none", write={"heater": bench.point("claim")}, **keys)
    [line] = [line for line in asyncio.run(check(load_bridge(path)[0])) if line.problem]
    assert line.signal == "heater command"
    with pytest.raises(pronc.InvalidArgumentError, match=r"write\.heater: .* has no priorities"):
        start(path)
    assert bench.writes == []


def test_a_file_may_accept_that_the_plant_keeps_the_last_command(start, file, bench, caplog):
    assert start(file(heartbeat="none", claim=None)).end() is None  # this command has priorities
    assert "keeps the last command" not in caplog.text
    path = file(heartbeat="none", claim="none", write={"heater": bench.point("claim")})
    assert start(path).end() is None
    assert "the plant keeps the last command" in caplog.text


def test_a_device_that_answers_to_the_wildcard_is_discovered_by_it(bench, connect, monkeypatch):
    find = bench.app.get_object_id
    monkeypatch.setattr(bench.app, "do_WhoIsRequest", None)
    monkeypatch.setattr(
        bench.app, "get_object_id", lambda key: find(key) or bench.app.device_object
    )
    assert {*RACKS} < {found.name for found in connect().discover()}


def test_a_device_behind_a_router_is_reached(bench, connect):
    port = free_port()

    def station(number, *ports, objects=()):
        identity = DeviceObject(objectIdentifier=("device", number), objectName=str(number))
        return Application.from_object_list([identity, *ports, *objects])

    def on_trunk(mac):
        return NetworkPortObject(
            objectIdentifier=("network-port", 2),
            objectName="trunk",
            networkType="virtual",
            networkInterfaceName="trunk",
            protocolLevel="bacnet-application",
            networkNumber=2001,
            networkNumberQuality="configured",
            macAddress=bytes([mac]),
        )

    async def build():
        VirtualNetwork("trunk")
        keys = {"objectIdentifier": ("network-port", 1), "objectName": "ip", "networkNumber": 1}
        ip = NetworkPortObject(f"127.0.0.1/32:{port}", networkNumberQuality="configured", **keys)
        sensor = AnalogInputObject(
            objectIdentifier="analog-input,1", objectName="t", presentValue=5
        )
        return station(1, ip, on_trunk(1)), station(2, on_trunk(9), objects=[sensor])

    router, _ = bench.do(build())
    try:
        [sample] = connect(port=port, network=2001, mac=9, timeout=20).read({"object": "AI1"})
    finally:
        bench.do(close(router))
    assert sample.value == 5


async def close(router):
    for link in router.link_layers.values():
        if hasattr(link, "server"):
            link.close()
