import pytest

import pronc
from benchmarks.rig import REPOSITORY
from pronc.bridge.file import load_bridge
from pronc.extras import require

EXAMPLE = (REPOSITORY / "examples/oven.toml").read_text().replace("warm_start", "# warm_start")
SQUARED = 'kind = "squared"\nsignal = "temperature"'
COMMAND = 'heater = { address = 0, type = "float32" }'
METER = 'kind = "counter"\naddress = 300'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "oven.toml").write_text(text)
        return load_bridge(tmp_path / "oven.toml")

    return load


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("period = 0.05", "", "period: Field required"),
        ("period = 0.05", 'period = 0.05\nmode = "learning"', "mode: Input should be 'shadow'"),
        ("heartbeat = { address = 100 }", "", "bridge.heartbeat: Field required"),
        ("{ address = 100 }", "false", 'heartbeat: must be a point, .* or "none"'),
        ("claim =", "watchdog = 0.05\nclaim =", "bridge.watchdog: 0.05 s is within a period"),
        ("[[inputs]]", "[inputs]", "inputs: must be a list: .*double brackets"),
        ('kind = "squared"', "", r"cost\[0\]: needs the key 'kind'"),
        ("port = 5020", "prot = 5020", "bridge.prot: unknown key"),
        ("temperature = {", "temprature = {", "bridge.read.temprature: is not one of"),
        ('heater = { table = "input"', "# ", "bridge.read: 'heater' has no register"),
        (COMMAND, "", "bridge.write: 'heater' has no register"),
        (COMMAND, 'heater = { address = 0, table = "input" }', "cannot be written"),
        (COMMAND, "heater = { address = 0, scale = 0.001 }", "100000 raw, which does not fit"),
        (COMMAND, "heater = { address = 0, scale = 1000 }", "the same raw value"),
        (COMMAND, "heater = { address = 400001 }", "bridge.write.heater.address"),
        (COMMAND, 'heater = { address = 99, type = "float32" }', "would overwrite heartbeat"),
        ('{ table = "input", address = 0,', "{ address = 1,", "would overwrite read.temperature"),
        ('table = "input", address = 200', "address = 99", "would overwrite read.heater"),
        (SQUARED, 'kind = "python"\ncode = "1"', r"bridge.cost\[0\].*'python'"),
        (SQUARED, 'kind = "squared"\nsignal = "temperature**2"', "signal: .* is not one of"),
        (SQUARED, 'kind = "squared"\nsignal = "heater"', "needs a target"),
        (SQUARED, SQUARED + "\nweight = -1", "weight: Input should be greater than 0"),
        ("price = 0.002", 'price = "0,002"', "price: '0,002' is not a number"),
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_key(load, old, new, cause):
    assert old in EXAMPLE
    with pytest.raises(pronc.InvalidArgumentError, match=cause):
        load(EXAMPLE.replace(old, new))


@pytest.mark.parametrize("term", [METER, 'kind = "squared"\nsignal = "heater"\ntarget = 0'])
def test_a_cost_of_energy_alone_needs_output_limits(load, term):
    energy_alone = EXAMPLE.replace(SQUARED, term)
    load(energy_alone)
    with pytest.raises(pronc.InvalidArgumentError, match="switch the plant off"):
        load(energy_alone.replace("low = 140\nhigh = 220", ""))


def test_a_command_may_be_its_own_readback(load):
    config, _ = load(EXAMPLE.replace('table = "input", address = 200', "address = 0"))
    assert config.bridge.read["heater"] == config.bridge.write["heater"]


def test_a_warm_start_is_priced_by_the_bridges_own_terms(load, tmp_path):
    (tmp_path / "log.csv").write_text("t,heater,temperature\n0,50,180\n0.05,70,183\n0.1,70,180\n")
    _, history = load('warm_start = "log.csv"\n' + EXAMPLE)
    assert [reading.cost for reading in history[1:]] == pytest.approx([9.1, 0.14])


def test_a_missing_extra_gets_the_command_that_installs_it():
    with pytest.raises(pronc.Error, match=r'pip install ".\[modbus\]"'):
        require("a_module_that_is_not_installed", "modbus")


SUPPLY = 'supply = { object = "analog-output,0" }'
BROKER = "port = 1883"
OPCUA = '[bridge.devices.plc]\nprotocol = "opcua"\nurl = "opc.tcp://{}plc:4840"\n[bridge.read]'
OTHER = '[bridge.devices.other]\nprotocol = "bacnet"\nhost = "other"\n[bridge.read]'


@pytest.mark.parametrize(
    ("example", "old", "new", "cause"),
    [
        ("hall", "priority = 10", "priority = 1", "priority: must be 7 to 16, so that life safety"),
        ("hall", 'heartbeat = { object = "analog-value,0" }', "", "heartbeat: Field required"),
        ("hall", SUPPLY, 'supply = { object = "AI:7" }', "analog-input,7 cannot be written"),
        ("hall", SUPPLY, 'supply = { object = "AO 1" }', "would overwrite write.fan"),
        ("hall", SUPPLY, 'supply = { object = "BO:7" }', "16 to 25 raw, but .* takes 0 to 1"),
        ("hall", SUPPLY, 'supply = { object = "life-safety-point,1" }', "not a type and an inst"),
        ("hall", SUPPLY, 'supply = "analog-output,0"', "write.supply: must be a table with one"),
        ("hall", SUPPLY, "supply = { address = 1 }", "needs a device with protocol = 'modbus'"),
        ("hall", "[bridge.read]", OTHER, r"device must be one of \['cooling', 'other'\]"),
        ("hall", '"127.0.0.1"', '"127.0.0.1:47808"', "host: must be a name or an address alone"),
        ("hall", 'fan = { object = "analog-input,401" }', "", "baseline: 'fan' has no register"),
        ("hall", '{ object = "analog-input,0" }', "{ mean = [] }", "at least one point"),
        ("hall", '{ object = "analog-input,0" }', '{ file = "a.csv" }', "must be measured"),
        ("hall", "[bridge.read]", OPCUA.format(""), "needs certificate, key and server_cert"),
        ("house", "heat/set", "+/set", "has a wildcard"),
        ("house", "heat/set", "state", "would overwrite read.air"),
        ("house", 'timezone = "UTC"', "", "schedule.timezone: Field required"),
        ("house", "value = 21 ", "value = 210 ", "setpoints.air.schedule: 210 is above the high"),
        ("house", "value = 0.45", "value = inf", "read.price.schedule: cannot be inf"),
        ("house", BROKER, 'username = "me"\npassword = "hunter2"', "must not be in this file"),
        ("house", '"127.0.0.1"', '"mqtt://me:hunter2@broker"', "no scheme, user"),
        ("house", "[bridge.read]", OPCUA.format("me:hunter2@"), "no user or password in it"),
    ],
)
def test_a_mistake_in_a_protocols_keys_is_named_and_no_secret_is(load, example, old, new, cause):
    text = (REPOSITORY / f"examples/{example}.toml").read_text()
    assert old in text
    with pytest.raises(pronc.InvalidArgumentError, match=cause) as refusal:
        load(text.replace(old, new))
    assert "hunter2" not in str(refusal.value)
