import asyncio
import json
import logging
import time
from types import SimpleNamespace

import pytest

import pronc
from benchmarks.rig import REPOSITORY, free_port, wait_until
from pronc.bridge.check import check
from pronc.bridge.drivers import payloads
from pronc.bridge.drivers.contract import DeviceError, NoAnswerError
from pronc.bridge.file import load_bridge
from pronc.bridge.points import Topic
from tests.client.bridge.benches import MqttBench
from tests.client.bridge.certificates import issue

on_the_broker = pytest.mark.parametrize("bench", ["mqtt"], indirect=True)


@pytest.mark.parametrize(
    ("payload", "keys", "value"),
    [
        (" 21.5\n", {}, 21.5),
        ('"21.5"', {"scale": 2}, 43),
        ("ON", {}, 1),
        ("false", {}, 0),
        ('{"ENERGY": {"Power": [3, "4"]}}', {"field": "ENERGY.Power.1"}, 4),
        ('{"mode": "Heat"}', {"field": "mode", "states": ["off", "cool", "heat"]}, 2),
    ],
)
def test_a_payload_is_plain_or_json(payload, keys, value):
    assert payloads.decode(Topic(topic="t", **keys), payload) == value


@pytest.mark.parametrize(
    ("payload", "field", "cause"),
    [
        ("unknown", "", "'unknown', which is not a number"),
        ("21,5", "", "not a number"),
        ("", "", "not a number"),
        ("\x1b[2J", "", r"'\\x1b\[2J'"),
        ('{"t": null}', "t", "None, which is not a number"),
        ('{"t": 1}', "", "name its field"),
        ('{"t": 1}', "t.u", "no field 't.u'"),
        ("1" + "0" * 400, "", "not a number"),
        ("[" * 10**5, "0", "no field"),
    ],
    ids=lambda text: text[:12],
)
def test_a_payload_that_is_no_number_is_named(payload, field, cause):
    with pytest.raises(ValueError, match=cause):
        payloads.decode(Topic(topic="t", field=field), payload)


@pytest.mark.parametrize(
    ("keys", "value", "payload"),
    [
        ({}, 1.0, "1"),
        ({"scale": 0.1}, 0.3, "3"),
        ({"field": "a.b"}, 0.5, '{"a": {"b": 0.5}}'),
        ({"states": ["OFF", "ON"]}, 0.8, "ON"),
    ],
)
def test_a_command_is_plain_or_json(keys, value, payload):
    assert payloads.encode(Topic(topic="t", **keys), value, 0, 1) == payload


@pytest.fixture
def skip_ahead(monkeypatch):
    ahead = [0]
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(ahead))
    monkeypatch.setattr("pronc.bridge.drivers.mqtt.time", clock)
    return ahead.append


@on_the_broker
def test_a_reading_grows_stale_unless_it_is_sent_on_change(bench, connect, skip_ahead, name):
    forms = [{}, {"max_age": 500}, {"on_change": True}, {"on_change": True, "max_age": 5000}]
    points, driver = [{"topic": name} | keys for keys in forms], connect(period=60)

    def stale():
        return [bool(sample.fault) for sample in driver.read(*points)]

    assert "nothing has come" in driver.read(points[2])[0].fault
    bench.publish(name, 1)
    wait_until(lambda: not any(stale()))
    for seconds, expected in ((200, [1, 0, 0, 0]), (400, [1, 1, 0, 0]), (5000, [1, 1, 0, 1])):
        skip_ahead(seconds)
        assert stale() == expected


@on_the_broker
def test_a_retained_value_is_believed_only_if_it_is_sent_on_change(bench, connect):
    driver, point = connect(), bench.point("temperature")
    assert driver.read(point)[0].value == 44
    assert "of unknown age" in driver.read({"topic": point["topic"]})[0].fault


@on_the_broker
def test_a_value_is_no_younger_for_being_given_again_after_a_loss(bench, connect, skip_ahead):
    driver, point = connect(), bench.point("temperature") | {"max_age": 100}
    assert not driver.read(point)[0].fault
    skip_ahead(200)
    bench.stop()
    with pytest.raises(NoAnswerError):
        wait_until(lambda: not driver.read(point))
    bench.start()
    assert "for over 100 s" in driver.read(point)[0].fault


@on_the_broker
def test_a_senders_last_will_takes_its_readings_with_it(bench, connect, name):
    driver, point = connect(), bench.point("temperature") | {"availability": name}
    for word, alive in (("Online", True), ("offline", False), ('{"state": "online"}', True)):
        bench.publish(name, word, retain=True)
        wait_until(lambda alive=alive: alive != bool(driver.read(point)[0].fault))


@on_the_broker
def test_a_command_is_never_retained_and_one_that_nobody_hears_is_refused(bench, connect):
    heater = bench.point("heater")
    connect().write(heater, 50)
    assert "nothing has come" in connect().read(heater | {"on_change": True})[0].fault
    with pytest.raises(DeviceError, match="listens to nowhere"):
        connect(username=None, password=None).write({"topic": "nowhere"}, 1)


@on_the_broker
def test_a_password_comes_from_the_environment_and_reaches_no_log(
    bench, connect, monkeypatch, caplog
):
    with pytest.raises(pronc.Error, match="no password in the environment variable BENCH"):
        connect(password={"env": "BENCH"})
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("BENCH", bench.PASSWORD)
    assert connect(password={"env": "BENCH"}).read(bench.point("temperature"))[0].value == 44
    monkeypatch.setenv("BENCH", "wrong horse")
    with pytest.raises(NoAnswerError, match=r"refused to let us in: .*authorized") as refusal:
        connect(password={"env": "BENCH"}).read(bench.point("temperature"))
    assert "horse" not in caplog.text + str(refusal.value)


@on_the_broker
def test_tls_trusts_only_the_named_certificate_and_can_show_its_own(bench, connect, tmp_path):
    (theirs, their_key), (ours, our_key) = issue(tmp_path, "broker"), issue(tmp_path, "bridge")
    listener = f"listener {(port := free_port())} 127.0.0.1\nrequire_certificate true\n"
    secure = MqttBench(tmp_path, f"{listener}certfile {theirs}\nkeyfile {their_key}\ncafile {ours}")
    secure.start()
    point, keys = secure.point("temperature"), {"port": port, "certificate": ours, "key": our_key}
    try:
        assert connect(ca=theirs, **keys).read(point)[0].value == 44
        with pytest.raises(NoAnswerError, match="certificate verify failed"):
            connect(ca=ours, **keys).read(point)
    finally:
        secure.close()


@on_the_broker
def test_the_home_assistant_example_reads_what_statestream_sends(bench, tmp_path, monkeypatch):
    states = {
        "sensor/living_room/state": "20.7",
        "sensor/outdoor/state": "-3",
        "sensor/heat_pump_energy/state": "1234.56",
        "climate/heat_pump/temperature": json.dumps(21.0),
        "input_boolean/pronc_manual/state": "off",
    }
    for topic, payload in states.items():
        bench.publish(f"ha/{topic}", payload, retain=True)
    monkeypatch.setenv("MQTT_PASSWORD", bench.PASSWORD)
    text = (REPOSITORY / "examples/home_assistant.toml").read_text()
    path = tmp_path / "home.toml"
    path.write_text(text.replace('"homeassistant.local"', f'"127.0.0.1"\nport = {bench.port}'))
    hours = (time.gmtime(time.time() + 3600 * hour) for hour in range(-1, 3))
    rows = (time.strftime("%Y-%m-%dT%H:%M:%SZ,0.3\n", hour) for hour in hours)
    (tmp_path / "prices.csv").write_text("time,price\n" + "".join(rows))
    lines = {line.signal: line for line in asyncio.run(check(load_bridge(path)[0]))}
    assert not any(line.problem for line in lines.values())
    shown = [lines[signal].value for signal in ("room", "target", "price", "manual")]
    assert shown == ["20.7 degC", "21 degC", "0.3 EUR/kWh", "0"]
