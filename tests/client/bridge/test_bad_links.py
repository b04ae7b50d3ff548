"""A link that breaks in the middle of a request is a lost device, and never the bridge's end."""

import asyncio
from contextlib import suppress

import pytest

from benchmarks.rig import wait_until
from pronc.bridge.drivers.contract import NoAnswerError


class FaultyRelay:
    """Passes TCP on to a bench, until it is told to do something else with the answers."""

    def __init__(self, bench):
        self.bench, self.fault = bench, None

    async def listen(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return self.server.sockets[0].getsockname()[1]

    async def close(self):
        self.server.close()

    async def _serve(self, requests, to_bridge):
        answers, to_bench = await asyncio.open_connection("127.0.0.1", self.bench.port)
        await asyncio.gather(self._pass(requests, to_bench), self._pass(answers, to_bridge, True))

    async def _pass(self, reader, writer, faulty=False):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not (faulty and self.fault == "cut"):
                instead = {"silence": b"", "garbage": b"HTTP/1.1 400 Bad Request\r\n\r\n" * 9}
                writer.write(instead.get(self.fault, data) if faulty else data)
        writer.close()


@pytest.mark.parametrize("fault", ["cut", "silence", "garbage"])
@pytest.mark.parametrize("bench", ["modbus", "mqtt", "opcua"], indirect=True)
def test_a_broken_link_is_reported_as_such_and_mends_by_itself(bench, connect, fault):
    relay = FaultyRelay(bench)
    port = bench.do(relay.listen())
    place = {"url": f"opc.tcp://127.0.0.1:{port}"} if "url" in bench.device() else {"port": port}
    driver = connect(timeout=0.2, **place)

    def works():
        with suppress(NoAnswerError):
            driver.write(bench.point("heater"), 50)
            return driver.read(bench.point("temperature"))[0].value == 44

    wait_until(works)
    relay.fault = fault
    for _ in ("on an open connection", "on a new one"):
        with pytest.raises(NoAnswerError):
            driver.write(bench.point("heater"), 50)
    relay.fault = None
    wait_until(works)
    bench.do(relay.close())
