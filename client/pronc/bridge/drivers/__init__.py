"""One driver for each protocol. Each imports its library only when a file asks for it."""

from pronc.bridge.drivers.contract import Driver, Duty
from pronc.bridge.network import BacnetDevice, Device, ModbusDevice, MqttDevice, OpcuaDevice
from pronc.extras import require


def driver_for(device: Device, duty: Duty) -> Driver:
    """Return a driver that has not yet connected."""
    match device:
        case ModbusDevice():
            require("pymodbus", "modbus")
            from pronc.bridge.drivers.modbus import ModbusDriver

            return ModbusDriver(device)
        case BacnetDevice():
            require("bacpypes3", "bacnet")
            from pronc.bridge.drivers.bacnet import BacnetDriver

            return BacnetDriver(device, duty)
        case MqttDevice():
            require("aiomqtt", "mqtt")
            from pronc.bridge.drivers.mqtt import MqttDriver

            return MqttDriver(device, duty)
        case OpcuaDevice():
            require("asyncua", "opcua")
            from pronc.bridge.drivers.opcua import OpcuaDriver

            return OpcuaDriver(device)
