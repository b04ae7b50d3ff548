"""Takes the server's two addresses, and room for its connections, before any worker starts."""

import errno
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pronc_server.options import Address, StartupError


def allow_many_connections() -> None:
    """Each is an open file, and the usual soft limit of those is 1,024."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # macOS has a hard limit that it does not grant
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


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
