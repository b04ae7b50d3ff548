"""A real server of each protocol on loopback, with the same points and no plant behind them."""

import asyncio
import json
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack

import aiomqtt
import asyncua
from asyncua import ua
from asyncua.common.callback import CallbackType
from bacpypes3.basetypes import PriorityValue
from bacpypes3.errors import ExecutionError
from bacpypes3.ipv4.app import NormalApplication
from bacpypes3.local.analog import AnalogInputObject, AnalogOutputObject, AnalogValueObject
from bacpypes3.local.device import DeviceObject
from bacpypes3.pdu import IPv4Address
from bacpypes3.primitivedata import Real
from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from benchmarks.broker import running
from benchmarks.rig import find_program, free_port, wait_until

RACKS = [f"rack{n}" for n in range(24)]
START = {"temperature": 44, "heater": 30, "position": 30, "heartbeat": 0, "claim": 0, "manual": 0}
START |= {"setpoint": 45, "fan": 0} | {rack: 20 + n for n, rack in enumerate(RACKS)}
WRITTEN = ("heater", "fan", "heartbeat", "claim")


def toml(table):
    """An inline table."""
    if isinstance(table, dict):
        return "{ " + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in table.items()) + " }"
    if isinstance(table, list):
        return f"[{', '.join(map(toml, table))}]"
    return json.dumps(table)


class Bench:
    """Subclasses give `device`, `point`, `_start`, `_stop`, `_set` and `_spoil`."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.values, self.writes, self.refusing = dict(START), [], set()
        self.requests = 0
        """Those that read."""
        self.running = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    def start(self):
        self.do(self._start())
        self.running = True
        for name, value in self.values.copy().items():
            self.set(name, value)

    def stop(self):
        self.running = False
        self.do(self._stop())

    def close(self):
        if self.running:
            self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def reset(self):
        self.refuse()
        if not self.running:
            self.start()
        for name, value in START.items():
            self.set(name, value)
        self.writes.clear()

    def set(self, name, value):
        self.values[name] = value
        self.do(self._set(name, value))

    def spoil(self, name):
        """Mark a reading as bad, in the protocol's own way, until it is next set."""
        self.do(self._spoil(name))

    def refuse(self, *names):
        self.refusing = set(names)

    def override(self, on):
        """Take the heater over, in the protocol's own way."""
        self.set("manual", int(on))

    def written(self, name):
        return [value for where, value in self.writes if where == name]

    def is_released(self):
        return self.values["claim"] == 0

    async def _took(self, name, value):
        self.values[name] = value
        if name == "heater":
            self.values["position"] = value
            await self._set("position", value)
        self.writes.append((name, value))


class ModbusBench(Bench):
    TENTHS = ("temperature", "heater", "position", "setpoint")

    def device(self):
        return {"protocol": "modbus", "host": "127.0.0.1", "port": self.port, "timeout": 20}

    def point(self, name):
        keys = {"scale": 0.1, "valid": [0, 150]} if name in self.TENTHS else {}
        return {"address": [*START].index(name)} | keys

    async def _start(self):
        self._words = [0] * len(START)
        block = SimData(0, count=len(START), datatype=DataType.REGISTERS)
        device = SimDevice(1, block, action=self._on_request)
        self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port))
        for name, value in self.values.items():
            await self._set(name, value)
        assert await self._server.listen()

    async def _stop(self):
        await self._server.shutdown()

    async def _set(self, name, value):
        self._words[[*START].index(name)] = round(value * (10 if name in self.TENTHS else 1))

    async def _spoil(self, name):
        self._words[[*START].index(name)] = 32_767

    async def _on_request(self, function, start, address, count, registers, values):
        name = [*START][address]
        if not values:
            self.requests += function == 3
            registers[: len(self._words)] = self._words
        elif name in self.refusing:
            return ExcCodes.DEVICE_FAILURE
        else:
            self._words[address] = values[0]
            await self._took(name, values[0] / (10 if name in self.TENTHS else 1))
        return None


class BacnetBench(Bench):
    reads_many = True

    def device(self):
        return {"protocol": "bacnet", "host": "127.0.0.1", "port": self.port, "timeout": 2}

    def point(self, name):
        kind = "output" if name in WRITTEN[:2] else "value" if name in WRITTEN else "input"
        return {"object": f"analog-{kind},{[*START].index(name)}"}

    def override(self, on):
        self.command("heater", 8, 20 if on else None)

    def command(self, name, priority, value):
        async def command():
            slot = PriorityValue(null=()) if value is None else PriorityValue(Real(value))
            self.objects[name].priorityArray[priority - 1] = slot

        self.do(command())

    def priorities(self, name):
        slots = self.objects[name].priorityArray
        return [priority for priority, slot in enumerate(slots, 1) if slot.null is None]

    def is_released(self):
        return super().is_released() and 10 not in self.priorities("heater")

    def reset(self):
        super().reset()
        for name in WRITTEN[:2]:
            for priority in self.priorities(name):
                self.command(name, priority, None)

    async def _start(self):
        bench = self

        class Application(NormalApplication):
            async def indication(self, apdu):
                bench.requests += type(apdu).__name__.startswith("Read")
                if not bench.reads_many:
                    self.do_ReadPropertyMultipleRequest = None
                await super().indication(apdu)

            async def do_WritePropertyRequest(self, apdu):
                name = [*START][apdu.objectIdentifier[1]]
                value = apdu.propertyValue.tagList[1].app_to_object()
                if name in bench.refusing and isinstance(value, float):
                    raise ExecutionError("property", "writeAccessDenied")
                await super().do_WritePropertyRequest(apdu)
                if isinstance(value, float):
                    await bench._took(name, float(value))

        identity = DeviceObject(objectIdentifier=("device", 7), objectName="bench")
        self.app = Application(identity, IPv4Address(f"127.0.0.1/32:{self.port}"))
        kinds = {
            "input": AnalogInputObject,
            "output": AnalogOutputObject,
            "value": AnalogValueObject,
        }
        self.objects = getattr(self, "objects", None) or {
            name: kinds[self.point(name)["object"].split(",")[0].removeprefix("analog-")](
                objectIdentifier=self.point(name)["object"],
                objectName=name,
                presentValue=float(value),
                units="degrees-celsius",
            )
            for name, value in self.values.items()
        }
        for item in self.objects.values():
            self.app.add_object(item)
        await self.app.normal.server._local_transport_ready.wait()

    async def _stop(self):
        for item in self.objects.values():
            self.app.delete_object(item)
        self.app.close()

    async def _set(self, name, value):
        if name not in WRITTEN[:2]:
            self.objects[name].presentValue = float(value)
        self.objects[name].reliability = "no-fault-detected"
        self.objects[name].outOfService = False

    async def _spoil(self, name):
        self.objects[name].reliability = "open-loop"


class MqttBench(Bench):
    PASSWORD = "correct horse"

    def __init__(self, folder, more=""):
        super().__init__(folder)
        (folder / "password").write_text(self.PASSWORD + "\r\n")
        (folder / "users").write_text(f"pronc:{self.PASSWORD}\n")
        (folder / "users").chmod(0o600)
        subprocess.run([find_program("mosquitto_passwd"), "-U", folder / "users"], check=True)
        (folder / "mosquitto.conf").write_text(
            f"user root\nallow_anonymous true\nset_tcp_nodelay true\nlog_dest file {folder}/log\n"
            f"password_file {folder}/users\nacl_file {folder}/acl\n"
            f"listener {self.port} 127.0.0.1\n{more}"
        )
        self._write_rights()

    def device(self):
        keys = {"username": "pronc", "password": {"file": str(self.folder / "password")}}
        return {"protocol": "mqtt", "host": "127.0.0.1", "port": self.port, "timeout": 20} | keys

    def point(self, name):
        if name in WRITTEN:
            return {"topic": f"bench/{name}/set"}
        return {"topic": f"bench/{name}", "on_change": True}

    def publish(self, topic, payload, retain=False):
        self.do(self._client.publish(topic, payload, qos=1, retain=retain))

    def refuse(self, *names):
        if set(names) != self.refusing:
            super().refuse(*names)
            self._write_rights()
            log = self.folder / "log"
            reloads = log.read_text().count("Reloading")
            self._broker.send_signal(signal.SIGHUP)
            wait_until(lambda: log.read_text().count("Reloading") > reloads)
            self.publish("bench/ping", "")

    def _write_rights(self):
        allowed = "".join(f"topic write bench/{n}/set\n" for n in WRITTEN if n not in self.refusing)
        (self.folder / "acl").write_text(f"topic readwrite #\nuser pronc\ntopic read #\n{allowed}")

    async def _start(self):
        self._stack, config = ExitStack(), self.folder / "mosquitto.conf"
        broker = running(find_program("mosquitto"), config, self.port)
        self._broker = self._stack.enter_context(broker)
        no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
        self._client = aiomqtt.Client("127.0.0.1", self.port, socket_options=no_delay)
        await self._client.__aenter__()
        await self._client.subscribe("bench/+/set", qos=1)
        self._listener = asyncio.create_task(self._listen())

    async def _listen(self):
        async for message in self._client.messages:
            await self._took(message.topic.value.split("/")[1], float(message.payload))

    async def _stop(self):
        self._listener.cancel()
        await self._client.__aexit__(None, None, None)
        self._stack.close()

    async def _set(self, name, value):
        await self._client.publish(f"bench/{name}", value, qos=1, retain=True)

    async def _spoil(self, name):
        await self._set(name, "unavailable")


class OpcuaBench(Bench):
    TYPES = {"heater": "Float", "fan": "Byte", "heartbeat": "Int16", "claim": "Boolean"}  # noqa: RUF012

    def device(self):
        url = f"opc.tcp://127.0.0.1:{self.port}"
        return {"protocol": "opcua", "url": url, "security": "none", "timeout": 20}

    def point(self, name):
        return {"node": f"ns=2;s={name}"}

    def override(self, on):
        self.do(self._set("heater", self.values["heater"], "GoodLocalOverride" if on else "Good"))

    def refuse(self, *names):
        for name in self.refusing ^ set(names):
            self.do(self.nodes[name].set_writable(name not in names))
        super().refuse(*names)

    async def secure(self, server):
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])

    async def _start(self):
        if hasattr(self, "server"):
            await self.server.bserver.start()
            return
        server = self.server = asyncua.Server()
        await server.init()
        server.set_endpoint(self.device()["url"])
        await self.secure(server)
        await server.register_namespace("urn:bench")
        folder, self.nodes = await server.nodes.objects.add_object(2, "bench"), {}
        for name, value in self.values.items():
            node_id = self.point(name)["node"]
            self.nodes[name] = await folder.add_variable(
                node_id, f"2:{name}", self._as(name, value)
            )
            await self.nodes[name].set_writable(name in WRITTEN)
        units = ua.EUInformation(DisplayName=ua.LocalizedText("°C"))
        await self.nodes["temperature"].add_property(0, "EngineeringUnits", units)
        server.subscribe_server_callback(CallbackType.PostWrite, self._on_write)
        server.subscribe_server_callback(CallbackType.PreRead, self._on_read)
        await server.start()

    async def _stop(self):
        await self.server.bserver.stop()

    def close(self):
        self.do(self.server.stop())
        self.running = False
        super().close()

    def _as(self, name, value):
        kind = self.TYPES.get(name, "Double")
        cast = {"Boolean": bool, "Byte": int, "Int16": int}.get(kind, float)
        return ua.Variant(cast(value), ua.VariantType[kind])

    async def _on_read(self, event, _):
        self.requests += event.is_external

    async def _on_write(self, event, _):
        for write, status in zip(
            event.request_params.NodesToWrite, event.response_params, strict=True
        ):
            if event.is_external and status.is_good():
                await self._took(write.NodeId.Identifier, write.Value.Value.Value)

    async def _set(self, name, value, status="Good"):
        data = ua.DataValue(self._as(name, value), ua.StatusCode(getattr(ua.StatusCodes, status)))
        await self.server.write_attribute_value(self.nodes[name].nodeid, data)

    async def _spoil(self, name):
        await self._set(name, self.values[name], "UncertainLastUsableValue")


BENCHES = {"modbus": ModbusBench, "bacnet": BacnetBench, "mqtt": MqttBench, "opcua": OpcuaBench}
