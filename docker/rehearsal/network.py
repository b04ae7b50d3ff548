"""A private network with a host for each service. It has no route to anything else."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL
from typing import Self


class Network:
    def __init__(self, hosts: Iterable[str]) -> None:
        self.addresses = {host: f"10.0.0.{number}" for number, host in enumerate(hosts, start=2)}

    def __enter__(self) -> Self:
        switch = _namespace("switch")
        _ip(f"netns add {switch}")
        _ip(f"-n {switch} link add bridge0 up type bridge")
        for port, (host, address) in enumerate(self.addresses.items()):
            own = _namespace(host)
            _ip(f"netns add {own}")
            _ip(f"-n {switch} link add port{port} type veth peer name eth0 netns {own}")
            _ip(f"-n {switch} link set port{port} up master bridge0")
            _ip(f"-n {own} address add {address}/24 dev eth0")
            _ip(f"-n {own} link set eth0 up")
            _ip(f"-n {own} link set lo up")
        return self

    def __exit__(self, *_: object) -> None:
        for host in [*self.addresses, "switch"]:
            for process in self.processes(host):
                with suppress(ProcessLookupError):
                    os.kill(process, SIGKILL)
            _ip(f"netns delete {_namespace(host)}")

    def on(self, host: str) -> list[str]:
        """Return what to put before a command, to run it on a host."""
        return ["nsenter", f"--net={Path('/run/netns', _namespace(host))}"]

    def processes(self, host: str) -> list[int]:
        return [int(word) for word in _ip(f"netns pids {_namespace(host)}").split()]


def _namespace(host: str) -> str:
    return f"pronc-{os.getpid()}-{host}"


def _ip(arguments: str) -> str:
    return subprocess.check_output(["ip", *arguments.split()], text=True)
