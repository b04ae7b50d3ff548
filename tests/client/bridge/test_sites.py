"""A site costs less than under its own controller, connected by the example's file alone."""

import asyncio
import math
import subprocess

import pytest

from benchmarks.broker import mosquitto
from benchmarks.rig import PRONC, REPOSITORY, free_port
from pronc.bridge.file import load_bridge
from pronc_simulators.catalogue import make_plant
from pronc_simulators.devices.bacnet import serve_bacnet
from pronc_simulators.devices.mqtt import serve_mqtt
from pronc_simulators.devices.plc import PLC


@pytest.fixture
def run(tmp_path, shared_server, client, name):
    """Puts a site in learning from its first step. Gives its figures, and its own controller's."""

    def run(site, days, serve, usual_port, port):
        text = (REPOSITORY / f"examples/{site}.toml").read_text()
        text = text.replace(f"port = {usual_port}", f"port = {port}\ntimeout = 30")
        path = tmp_path / f"{site}.toml"
        path.write_text(text.replace(f'session = "{site}"', f'session = "{name}"'))
        config, _ = load_bridge(path)
        client.open(name, config.for_session()).set_mode("learning")
        steps = days * 86_400 / config.period
        plc = PLC(make_plant(site, None, 0), watchdog=math.inf, steps=steps)

        async def follow():
            command = [*PRONC, "bridge", path, "--resume", "--server", shared_server.address]
            async with serve(plc):
                with subprocess.Popen(command) as bridge:
                    try:
                        while plc.run.steps < steps and bridge.poll() is None:
                            await asyncio.sleep(0.1)
                    finally:
                        bridge.kill()

        asyncio.run(follow())
        assert plc.run.steps == steps
        return plc.run.figures(), plc.baseline_run.figures()

    return run


def assert_cheaper(ours, conventional):
    # A learner that only copied the conventional controller would come within 0.3% of it.
    assert ours["mean_cost"] < 0.99 * conventional["mean_cost"]
    # Its margins are still settling in these few days.
    assert ours["out_of_range"] <= conventional["out_of_range"] + 0.045


def test_the_hall_over_bacnet_costs_less_than_under_its_own_controller(run):
    port = free_port()
    assert_cheaper(*run("hall", 4, lambda plc: serve_bacnet(plc, port), 47808, port))


def test_the_house_over_mqtt_costs_less_than_under_its_own_controller(run, program, tmp_path):
    with mosquitto(program("mosquitto"), tmp_path) as port:
        figures = run("house", 10, lambda plc: serve_mqtt(plc, f"127.0.0.1:{port}"), 1883, port)
    assert_cheaper(*figures)
