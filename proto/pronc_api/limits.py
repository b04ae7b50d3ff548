"""The limits of the wire contract, and the rules that both ends must agree on."""

import ipaddress

DEFAULT_ADDRESS = "127.0.0.1:50051"
MAX_MESSAGE_BYTES = 4 * 2**20
MAX_STEPS_PER_MESSAGE = 1000
MAX_COMPARATORS = 4

KEEPALIVE_MS = 2000
"""How often a client may ping a quiet connection."""


def is_loopback(host: str) -> bool:
    """Whether traffic to a host stays on this machine, and so may go without TLS."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
