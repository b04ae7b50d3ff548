"""A real MQTT broker on loopback."""

import socket
import subprocess
from contextlib import contextmanager

from benchmarks.rig import free_port, wait_until


@contextmanager
def mosquitto(program, folder):
    """Yield the port of a broker that lets anyone in."""
    port, config = free_port(), folder / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n")
    with running(program, config, port):
        yield port


@contextmanager
def running(program, config, port):
    """Yield a broker's process, once it listens."""

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL) as broker:
        try:
            wait_until(listens)
            yield broker
        finally:
            broker.kill()
