"""The limits of the wire contract, and the channel settings that both ends must agree on."""

import ipaddress

DEFAULT_ADDRESS = "127.0.0.1:50051"
MAX_MESSAGE_BYTES = 4 * 2**20
MAX_STEPS_PER_MESSAGE = 1000
MAX_COMPARATORS = 4

KEEPALIVE_MS = 2000
KEEPALIVE_OPTIONS = [
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),  # or a half-open connection lasts a minute
    ("grpc.http2.max_pings_without_data", 0),  # a plant may be quiet for as long as it likes
    ("grpc.keepalive_permit_without_calls", 1),
]


def is_loopback(host: str) -> bool:
    """Whether traffic to a host stays on this machine, and so may go without TLS."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
