"""The server's settings and their defaults. Light enough for the command line to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from platformdirs import user_data_path

from pronc_api.limits import DEFAULT_ADDRESS


class StartupError(Exception):
    """The server cannot start. The message names the cause."""


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, option: str) -> Self:
        host, _, port = text.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise StartupError(f"{option}: {text!r} is not of the form HOST:PORT")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class ServerOptions:
    listen: str = DEFAULT_ADDRESS
    http: str = "127.0.0.1:9464"
    store: str = str(user_data_path("pronc") / "sessions.db")
    credentials: Path | None = None
    """A folder with cert.pem, key.pem and tokens.json. Required off loopback."""
    max_sessions: int = 10_000
    retention_days: float | None = None
    idle_seconds: float = 300.0
    """How long a session stays in memory without a request."""
    metric_sessions: int = 200
    """How many sessions get series of their own in /metrics."""
    max_streams: int = 5_000
    """How many control streams may be open at once."""
    workers: int = 1
    """How many processes share the sessions."""
