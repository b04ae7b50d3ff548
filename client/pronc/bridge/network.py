"""The devices that a bridge's file names, and how each is reached."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from pronc.bridge.outside import NearbyPath, Secret
from pronc.bridge.points import Point
from pronc_control.config import Name
from pronc_control.settings import Settings

MAX_DEVICES = 32
HOST_NAME = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?"
UNNAMED = "device"
"""The name of the Modbus device that `[bridge]` itself describes."""


def _bare(host: str) -> str:
    if not re.fullmatch(rf"{HOST_NAME}|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*", host):
        raise ValueError("must be a name or an address alone, with no scheme, user, port or space")
    return host


Host = Annotated[str, Field(max_length=253), AfterValidator(_bare)]
Port = Annotated[int, Field(ge=1, le=65_535)]
UnitId = Annotated[int, Field(ge=0, le=255)]
Timeout = Annotated[float, Field(gt=0, le=60)]


class ModbusDevice(Settings):
    protocol: Literal["modbus"] = "modbus"
    host: Host
    port: Port = 502
    unit_id: UnitId = 1
    timeout: Timeout = 1.0
    batch: int = Field(125, ge=1, le=125)
    """The most addresses that one request spans. At 1, no address between two points is read."""


class BacnetDevice(Settings):
    protocol: Literal["bacnet"] = "bacnet"
    host: Host
    port: Port = 47_808
    timeout: Timeout = 3.0
    priority: int = 10
    network: int | None = Field(None, ge=1, le=65_534)
    mac: int | None = Field(None, ge=0, le=254)
    """With `network`, a device on an MS/TP trunk behind the router at `host`."""

    @field_validator("priority")
    @classmethod
    def _below_what_protects(cls, priority: int) -> int:
        if not 7 <= priority <= 16:
            raise ValueError(
                "must be 7 to 16, so that life safety (1 and 2), critical equipment (5) "
                "and minimum on and off times (6) outrank the bridge"
            )
        return priority

    @model_validator(mode="after")
    def _routed_or_not(self) -> Self:
        if (self.network is None) != (self.mac is None):
            raise ValueError("network and mac go together")
        return self


class SignIn(Settings):
    username: str | None = None
    password: Secret | None = None
    certificate: NearbyPath | None = None
    key: NearbyPath | None = None
    """The bridge's own certificate and private key."""

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key go together")
        return self


class MqttDevice(SignIn):
    protocol: Literal["mqtt"] = "mqtt"
    host: Host
    port: Port | None = None
    timeout: Timeout = 3.0
    tls: bool | None = None
    """By default, on unless the broker is on loopback and no certificate is named."""
    ca: NearbyPath | None = None

    @model_validator(mode="after")
    def _certificates_need_tls(self) -> Self:
        if self.tls is False and (self.ca or self.certificate):
            raise ValueError("tls is false, so ca and certificate would not be used")
        return self


class OpcuaDevice(SignIn):
    protocol: Literal["opcua"] = "opcua"
    url: str
    timeout: Timeout = 3.0
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"] = (
        "Basic256Sha256"
    )
    server_certificate: NearbyPath | None = None

    @field_validator("url")
    @classmethod
    def _endpoint(cls, url: str) -> str:
        match = re.fullmatch(
            rf"opc\.tcp://({HOST_NAME}|\[[\w:.%]+\]):(?P<port>[0-9]+)(/[\w./ -]*)?", url
        )
        if not (match and 0 < int(match["port"]) < 2**16):
            raise ValueError('must be like "opc.tcp://HOST:4840", with no user or password in it')
        return url

    @model_validator(mode="after")
    def _both_sides_are_known(self) -> Self:
        if self.security != "none" and not (self.certificate and self.server_certificate):
            raise ValueError(
                "a signed and encrypted session needs certificate, key and server_certificate. "
                'To go without, say security = "none"'
            )
        if self.security == "none" and (self.certificate or self.server_certificate):
            raise ValueError('security is "none", so the certificates would not be used')
        return self


Device = ModbusDevice | BacnetDevice | MqttDevice | OpcuaDevice


class Network(Settings):
    """The part of `[bridge]` that says where the devices are."""

    model_config = ConfigDict(extra="ignore")

    host: Host | None = None
    port: Port = 502
    unit_id: UnitId = 1
    timeout: Timeout = 1.0
    named: dict[Name, Annotated[Device, Field(discriminator="protocol")]] = Field(
        default_factory=dict, alias="devices", max_length=MAX_DEVICES
    )

    @property
    def devices(self) -> dict[str, Device]:
        if self.host is None:
            return self.named
        keys: dict[str, Any] = self.model_dump(include={"host", "port", "unit_id", "timeout"})
        return {UNNAMED: ModbusDevice(**keys), **self.named}

    def device_of(self, point: Point) -> str:
        """Return the name of a point's device, or raise `ValueError`."""
        fitting = [name for name, d in self.devices.items() if d.protocol == point.PROTOCOL]
        if point.device in fitting:
            return point.device
        if not fitting:
            raise ValueError(f"{point} needs a device with protocol = {point.PROTOCOL!r}")
        if point.device is None and (len(fitting) == 1 or UNNAMED in fitting):
            return fitting[0]
        raise ValueError(f"device must be one of {fitting}")

    @model_validator(mode="after")
    def _has_a_device(self) -> Self:
        if self.host is None:
            if not self.named:
                raise ValueError("needs a Modbus device's host, or a table of devices")
            if stray := self.model_fields_set & {"port", "unit_id", "timeout"}:
                raise ValueError(f"{min(stray)} goes with host, or in a device's own table")
        elif UNNAMED in self.named:
            raise ValueError(f"devices.{UNNAMED}: that is the name of the device at host")
        return self
