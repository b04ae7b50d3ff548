"""Takes the server's two addresses, before any worker starts."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pronc_server.options import Address, StartupError


@contextmanager
def bound(address: Address, refusal: str) -> Iterator[list[socket.socket]]:
    """Bind a socket, all on one port, to each of a host's addresses that this machine has."""
    with ExitStack() as stack:
        try:
            sockets = _bind_each(address, stack)
        except OSError as error:
            raise StartupError(f"{refusal}: {error.strerror}") from None
        yield sockets


def _bind_each(address: Address, stack: ExitStack) -> list[socket.socket]:
    sockets, port, lacking = [], address.port, OSError()
    found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    for family, kind, protocol, _, (host, _, *scope) in dict.fromkeys(found):
        try:
            held = stack.enter_context(socket.socket(family, kind, protocol))
            if os.name == "posix":  # on Windows this would let two servers share the port
                held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
            if family == socket.AF_INET6:
                held.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, True)
            held.bind((host, port, *scope))
        except OSError as error:
            if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                raise
            lacking = error
        else:
            sockets.append(held)
            port = held.getsockname()[1]
    if not sockets:
        raise lacking
    return sockets
