"""Devices that keep less of the protocol than pymodbus's server does."""

import asyncio
import socketserver
import struct
import threading

import pytest

from pronc.bridge.drivers.contract import DeviceError
from pronc.bridge.drivers.modbus import ModbusDriver
from pronc.bridge.network import ModbusDevice
from pronc.bridge.registers import Register


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        while len(head := self.rfile.read(7)) == 7:
            reply = self.server.answer(self.rfile.read(head[5] - 1))
            if reply:
                self.wfile.write(head[:4] + struct.pack(">HB", len(reply) + 1, head[6]) + reply)
            if not reply or self.server.hangs_up:
                return


class Frugal(socketserver.ThreadingTCPServer):
    """Each register holds its own address."""

    daemon_threads = True
    functions, addresses, most = (3, 5, 6, 15, 16), range(1000), 125
    refuses_politely, hangs_up = True, False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.words = [], list(range(1000))

    def answer(self, body):
        function, address, count = struct.unpack(">BHH", body[:5])
        self.requests.append(function)
        span = range(address, address + (count if function == 3 else 1))
        if function not in self.functions:
            return self.refuses_politely and bytes([function | 0x80, 1])
        if len(span) > self.most or not all(at in self.addresses for at in span):
            return self.refuses_politely and bytes([function | 0x80, 2])
        if function == 3:
            return struct.pack(f">BB{count}H", 3, 2 * count, *(self.words[at] for at in span))
        self.words[address] = body[-1]
        return body[:5]


@pytest.fixture
def device():
    with Frugal() as device:
        threading.Thread(target=device.serve_forever, args=[0.01], daemon=True).start()
        yield device
        device.shutdown()


@pytest.fixture
def driver(device):
    driver = ModbusDriver(ModbusDevice(host="127.0.0.1", port=device.server_address[1], timeout=20))
    yield driver
    asyncio.run(driver.close())


def read(driver, *addresses):
    samples = asyncio.run(driver.read([Register(address=at) for at in addresses]))
    return [sample.fault or sample.value for sample in samples]


def write(driver, value, **keys):
    asyncio.run(driver.write(Register(address=7, **keys), value, 0, 100))


def test_scattered_points_are_read_in_as_few_requests_as_span_them(device, driver):
    addresses = range(230, -1, -10)
    assert read(driver, *addresses) == [*addresses]
    assert len(device.requests) == 2


@pytest.mark.parametrize("politely", [True, False])
@pytest.mark.parametrize(
    ("limit", "requests"), [({"addresses": {*range(8), *range(40, 48)}}, 2), ({"most": 4}, 4)]
)
def test_a_request_that_is_too_much_is_split_and_not_made_again(
    device, driver, limit, requests, politely
):
    vars(device).update(limit, refuses_politely=politely)
    addresses = [*range(8), *range(40, 48)]
    assert read(driver, *addresses) == addresses
    device.requests.clear()
    assert read(driver, *addresses) == addresses
    assert len(device.requests) == requests


def test_a_refused_point_spoils_no_other_and_batching_returns_with_it(device, driver):
    device.addresses = {0, 1, 3}
    *good, fault = read(driver, 0, 1, 3, 2)
    assert good == [0, 1, 3]
    assert "refused to read holding 2: it has no such address" in fault
    device.addresses, device.requests = range(4), []
    assert (read(driver, 0, 1, 3, 2), device.requests) == ([0, 1, 3, 2], [3])


def test_a_device_that_drops_its_connections_loses_no_period(device, driver):
    device.hangs_up = True
    for value in range(3):
        write(driver, value)
        assert read(driver, 6, 7) == [6, value]


@pytest.mark.parametrize("politely", [True, False])
@pytest.mark.parametrize(("table", "tried"), [("holding", [6, 16, 16]), ("coil", [5, 15, 15])])
def test_a_device_that_only_takes_writes_of_many_is_given_those(
    device, driver, table, tried, politely
):
    device.functions, device.refuses_politely = (15, 16), politely
    write(driver, 0, table=table)
    write(driver, 1, table=table)
    assert (device.requests, device.words[7]) == (tried, 1)


def test_a_write_that_no_function_carries_is_refused_for_its_true_cause(device, driver):
    device.functions, device.addresses = (6,), ()
    with pytest.raises(DeviceError, match="no such address"):
        write(driver, 1)


def test_a_register_that_wears_is_written_only_when_it_holds_another_value(device, driver):
    for value in (7, 7.2, 9, 9):
        write(driver, value, on_change=True)
    assert device.requests.count(6) == 1
    device.words[7] = 0  # as after a power cut
    write(driver, 9, on_change=True)
    assert device.words[7] == 9


def test_a_register_that_cannot_be_read_back_is_spared_too(device, driver):
    device.functions = (6,)
    for value in (9, 9, 8):
        write(driver, value, on_change=True)
    assert device.requests.count(6) == 2
