import pytest
from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole

import pronc
from pronc.bridge.drivers.contract import DeviceError, NoAnswerError
from tests.client.bridge.benches import OpcuaBench
from tests.client.bridge.certificates import issue

pytestmark = pytest.mark.parametrize("bench", ["opcua"], indirect=True)


def test_a_value_is_written_in_the_type_of_its_node(bench, connect):
    driver = connect()
    for name, value in (("heater", 0.5), ("fan", 6.6), ("claim", 1)):
        driver.write(bench.point(name), value)
    assert [*map(repr, bench.writes)] == ["('heater', 0.5)", "('fan', 7)", "('claim', True)"]
    with pytest.raises(DeviceError, match="300 raw, which does not fit the Byte"):
        driver.write(bench.point("fan"), 300)
    with pytest.raises(DeviceError, match="BadNodeIdUnknown"):
        driver.write({"node": "ns=2;s=nothing"}, 1)


def test_only_a_good_status_and_a_number_are_believed(bench, connect):
    bench.do(bench._set("rack0", 1, "BadSensorFailure"))
    bench.do(bench._set("rack1", 2, "GoodClamped"))
    nodes = [bench.point("rack0"), {"node": "ns=2;s=nothing"}, {"node": "i=2258"}]
    bad, unknown, a_date, good = connect().read(*nodes, bench.point("rack1"))
    assert bad.fault.endswith("BadSensorFailure")
    assert unknown.fault.endswith("BadNodeIdUnknown")
    assert a_date.fault.endswith("which is not a number")
    assert (good.value, good.fault) == (2, "")


def test_a_server_that_restarted_between_two_reads_loses_no_period(bench, connect):
    driver = connect()
    driver.read(bench.point("temperature"))
    bench.stop()
    bench.start()
    assert driver.read(bench.point("temperature"))[0].value == 44


def test_a_secure_session_is_with_the_named_server_alone(bench, connect, tmp_path, monkeypatch):
    (theirs, their_key), (ours, our_key) = issue(tmp_path, "plc"), issue(tmp_path, "bridge")

    class Secure(OpcuaBench):
        async def secure(self, server):
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
            server.iserver.set_user_manager(self)
            await server.load_certificate(theirs)
            await server.load_private_key(their_key)

        def get_user(self, iserver, username=None, password=None, certificate=None):
            return User(UserRole.User) if (username, password) == ("pronc", "sesame") else None

    secure = Secure(tmp_path)
    secure.start()
    point, url = secure.point("temperature"), secure.device()["url"]
    keys = {"url": url, "security": None, "certificate": ours, "key": our_key}
    keys |= {"server_certificate": theirs, "username": "pronc", "password": {"env": "BENCH"}}
    try:
        monkeypatch.setenv("BENCH", "sesame")
        assert connect(**keys).read(point)[0].value == 44
        with pytest.raises(NoAnswerError):
            connect(**keys | {"server_certificate": ours, "timeout": 0.5}).read(point)
        with pytest.raises(NoAnswerError, match=r"No matching endpoints|refused"):
            connect(url=url).read(point)
        monkeypatch.setenv("BENCH", "barley")
        with pytest.raises(NoAnswerError, match="BadUserAccessDenied"):
            connect(**keys).read(point)
    finally:
        secure.close()
    with pytest.raises(pronc.InvalidArgumentError, match="is not the key of"):
        connect(**keys | {"key": their_key})
