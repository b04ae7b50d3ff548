"""The simulated PLC, as each protocol's own client sees it."""

import asyncio
import json
import math
import re
from contextlib import asynccontextmanager

import aiomqtt
import asyncua
import numpy as np
import pytest
from bacpypes3.ipv4.app import NormalApplication
from bacpypes3.local.device import DeviceObject
from bacpypes3.pdu import IPv4Address
from bacpypes3.primitivedata import Null
from pymodbus.client import AsyncModbusTcpClient
from typer.testing import CliRunner

from benchmarks.broker import mosquitto
from benchmarks.rig import free_port
from pronc.bridge.registers import Register
from pronc.schedules import Feed, FeedSettings
from pronc_cli.main import app
from pronc_control.settings import InvalidInputError
from pronc_simulators.catalogue import make_plant
from pronc_simulators.devices.bacnet import serve_bacnet
from pronc_simulators.devices.forecasts import keep_in_file
from pronc_simulators.devices.modbus import serve_modbus
from pronc_simulators.devices.mqtt import serve_mqtt
from pronc_simulators.devices.opcua import serve_opcua
from pronc_simulators.devices.plc import PLC
from pronc_simulators.sites.site import START

FLOAT, WHOLE = Register(address=0, type="float32"), Register(address=0, type="uint32")


@asynccontextmanager
async def over_modbus(plc, port):
    async with serve_modbus(plc, port), AsyncModbusTcpClient("127.0.0.1", port=port) as client:

        async def read(name):
            address, kind = {"heat": (200, FLOAT), "clock": (500, WHOLE)}[name]
            return kind.decode((await client.read_input_registers(address, count=2)).registers)

        async def write(name, value):
            if name == "manual":
                await client.write_coil(0, bool(value))
            elif name == "heat":
                await client.write_registers(0, FLOAT.encode(value))
            else:
                await client.write_register({"heartbeat": 100, "claim": 101}[name], value)

        yield read, write


@asynccontextmanager
async def over_bacnet(plc, port):
    identity = DeviceObject(objectIdentifier=("device", 2), objectName="test")
    client, device = NormalApplication(identity, IPv4Address(("127.0.0.1", 0))), f"127.0.0.1:{port}"
    written = {"heat": "analog-output,0", "heartbeat": "analog-value,0", "manual": "binary-value,0"}

    async def read(name):
        place = {"heat": "analog-input,200", "clock": "large-analog-value,0"}[name]
        return await client.read_property(device, place, "present-value")

    async def write(name, value):
        if (name, value) == ("claim", 0):
            name, value = "heat", Null(())
        if name != "claim":
            await client.write_property(device, written[name], "present-value", value, priority=9)

    async with serve_bacnet(plc, port):
        yield read, write
    client.close()


@asynccontextmanager
async def over_mqtt(plc, port):
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.publish("pronc/house/heartbeat/set", 77, qos=1, retain=True)

        async def read(name):
            async for message in client.messages:
                if (state := json.loads(message.payload))["clock"] == plc.values["clock"] > START:
                    return state[name]
            return None

        async def write(name, value):
            await client.publish(f"pronc/house/{name}/set", value)

        await client.subscribe("pronc/house/state")
        async with serve_mqtt(plc, f"127.0.0.1:{port}"):
            yield read, write


@asynccontextmanager
async def over_opcua(plc, port):
    async with serve_opcua(plc, port), asyncua.Client(f"opc.tcp://127.0.0.1:{port}", 30) as client:

        async def read(name):
            return await client.get_node(f"ns=2;s={name}").read_value()

        async def write(name, value):
            node = client.get_node("ns=2;s=" + ("heat_command" if name == "heat" else name))
            await node.write_value(value, await node.read_data_type_as_variant_type())

        yield read, write


@pytest.fixture
def broker(program, tmp_path):
    with mosquitto(program("mosquitto"), tmp_path) as port:
        yield port


def house(**settings):
    return PLC(make_plant("house"), **{"watchdog": math.inf} | settings)


@pytest.mark.parametrize("over", [over_modbus, over_bacnet, over_mqtt, over_opcua])
def test_the_plc_steps_at_each_beat_and_obeys_only_when_claimed_and_not_in_manual(over, request):
    plc = house()
    port = request.getfixturevalue("broker") if over is over_mqtt else free_port()

    async def rehearse():
        async with over(plc, port) as (read, write):

            async def applied_after(**values):
                beat = plc.run.steps + 1
                for name, value in (values | {"heartbeat": beat}).items():
                    await write(name, value)
                while plc.run.steps < beat:
                    await asyncio.sleep(0.001)
                return await read("heat")

            assert await applied_after(heat=9.5, claim=0) == 0  # the night's setback
            assert await applied_after(heat=9.5, claim=1) == 9.5
            assert await applied_after(heat=99.0) == 12
            assert await applied_after(manual=1) == 0
            assert await read("clock") == START + 4 * 900

    asyncio.run(rehearse())


@pytest.mark.parametrize("serve", [serve_modbus, serve_bacnet])
def test_a_port_that_is_in_use_is_refused(serve):
    async def twice(port):
        async with serve(house(), port), serve(house(), port):
            pass

    with pytest.raises(InvalidInputError, match="cannot listen on port"):
        asyncio.run(twice(free_port()))


def test_a_broker_that_is_not_there_is_named():
    async def connect(broker):
        async with serve_mqtt(house(), broker):
            pass

    with pytest.raises(InvalidInputError, match=r"no link to a broker at 127\.0\.0\.1"):
        asyncio.run(connect(f"127.0.0.1:{free_port()}"))
    with pytest.raises(InvalidInputError, match="HOST:PORT"):
        asyncio.run(connect("1883"))


def test_left_to_itself_the_plc_is_the_sites_conventional_controller():
    plc = house()
    for beat in range(1, 200):
        plc.write("heartbeat", beat)
    assert plc.run.figures() == plc.baseline_run.figures()


def test_with_no_heartbeat_the_plc_takes_control_back_and_runs_to_its_last_step():
    plc = house(watchdog=0.01, steps=3)
    for name, value in {"heat_command": 9, "claim": 1, "heartbeat": 1}.items():
        plc.write(name, value)
    assert plc.obeys
    asyncio.run(plc.keep_running())
    assert (plc.obeys, plc.run.steps) == (False, 3)


def test_the_forecast_file_is_one_that_a_feed_reads_and_replaces_no_other(tmp_path):
    plc, path = house(), tmp_path / "forecast.csv"
    keep_in_file(plc, path)
    for beat in range(1, 101):
        plc.write("heartbeat", beat)
    prices = Feed(FeedSettings(column="price"), path).ahead(plc.values["clock"], 900, 80)
    assert np.array_equal(prices, plc.run.plant.site.context[101:181, 2])
    path.write_text("my,own,data\n")
    with pytest.raises(InvalidInputError, match="holds something else"):
        keep_in_file(house(), path)


def test_the_command_lists_the_points_and_ends_with_the_runs_figures():
    words = f"simulate hall --bacnet {free_port()} --steps 2 --json"
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert re.search(r"analog-output,1 +fan command", result.stderr)
    figures = json.loads(result.stdout)
    assert (figures["steps"], figures["mean_cost"]) == (2, figures["baseline"]["mean_cost"])
