"""Where a server is, and how to be let in."""

import os
import ssl
from pathlib import Path

import grpc

from pronc.errors import InvalidArgumentError
from pronc_api.limits import KEEPALIVE_MS, MAX_MESSAGE_BYTES, is_loopback

CHANNEL_OPTIONS = [
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),  # or a half-open connection lasts a minute
    ("grpc.http2.max_pings_without_data", 0),  # a plant may be quiet for as long as it likes
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.enable_http_proxy", 0),  # a web proxy in the environment is not meant for a plant
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", 8 * MAX_MESSAGE_BYTES),
]
ADVICE = {
    "CERTIFICATE_VERIFY_FAILED": "`ca` must be this server's certificate, and not have expired",
    "Hostname Verification": "Call the server by a name or address that its certificate has",
    "WRONG_VERSION_NUMBER": "This server has no TLS: leave out `ca`, or give it --credentials",
    **dict.fromkeys(("ALPN", "http1.x"), "This port does not speak gRPC. It may be the page's"),
}
"""By gRPC's words for why it could not connect."""
NO_SERVER = (
    "Start a server with `pronc serve`, or check the address. "
    "One that has credentials needs `ca` and `token`"
)


def advice(trouble: str) -> str:
    return next((text for words, text in ADVICE.items() if words in trouble), NO_SERVER)


class Target:
    """Off loopback a channel always uses TLS, so a token never crosses a network in the clear."""

    def __init__(self, address: str, token: str | None, ca: str | os.PathLike[str] | None) -> None:
        host, _, port = str(address).rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535 or "/" in host:
            raise InvalidArgumentError(f"address: {address!r} is not of the form HOST:PORT")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidArgumentError("token: has characters that no token has")
        roots = None if ca is None else _certificates(Path(ca))
        self.address = address
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        plain = ca is None and is_loopback(host)
        self._tls = None if plain else grpc.ssl_channel_credentials(roots)

    def channel(self) -> grpc.Channel:
        if self._tls is None:
            return grpc.insecure_channel(self.address, CHANNEL_OPTIONS)
        return grpc.secure_channel(self.address, self._tls, CHANNEL_OPTIONS)

    def async_channel(self) -> grpc.aio.Channel:
        if self._tls is None:
            return grpc.aio.insecure_channel(self.address, CHANNEL_OPTIONS)
        return grpc.aio.secure_channel(self.address, self._tls, CHANNEL_OPTIONS)


def _certificates(path: Path) -> bytes:
    try:
        text = path.read_text("ascii", errors="ignore")  # an editor may have added a BOM
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise InvalidArgumentError(f"ca: {path} is not a PEM certificate") from None
    except OSError as error:
        raise InvalidArgumentError(f"ca: cannot read {path}: {error.strerror}") from None
    return text.encode()
