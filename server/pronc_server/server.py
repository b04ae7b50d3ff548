"""Prepares all that can refuse a start. Then runs one worker here, or several under a foreman."""

import os
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pronc_api.limits import is_loopback
from pronc_server import metrics
from pronc_server.access.grants import Access
from pronc_server.options import Address, ServerOptions, StartupError
from pronc_server.ports import allow_many_connections, bound
from pronc_server.store.records import StoreError
from pronc_server.store.store import is_url, prepared
from pronc_server.workers import worker
from pronc_server.workers.foreman import Foreman


class Endpoints(NamedTuple):
    grpc: str
    http: str


def serve(options: ServerOptions, announce: Callable[[Endpoints], None]) -> None:
    """Run until SIGTERM or SIGINT. Raises `StartupError`."""
    listen, http = Address.parse(options.listen, "--listen"), Address.parse(options.http, "--http")
    for address in (listen, http):
        if options.credentials is None and not is_loopback(address.host):
            raise StartupError(
                f"{address} is not a loopback address, so the server needs TLS and tokens: "
                "make them with `pronc credentials create FOLDER`, and pass --credentials FOLDER"
            )
    if options.workers > 1 and not hasattr(os, "fork"):
        raise StartupError("--workers: this system cannot fork, so it can run only one")
    access, tls = _load_credentials(options.credentials)
    allow_many_connections()
    with ExitStack() as stack:
        try:
            write_lock = stack.enter_context(prepared(options.store, writers=options.workers))
        except StoreError as error:
            shown = "PostgreSQL store" if is_url(options.store) else f"store {options.store}"
            raise StartupError(f"cannot open the {shown}: {error}") from None
        pages = stack.enter_context(bound(http, f"--http: cannot listen on {http}"))
        http = http._replace(port=pages[0].getsockname()[1])
        # Workers share their port, so gRPC would not notice another server's workers on it.
        with bound(listen, f"--listen: {listen} is in use, or is not this machine's") as tried:
            listen = listen._replace(port=tried[0].getsockname()[1])
        metrics.TABLE.share(options.workers)
        setup = worker.Setup(options, listen, pages, access, tls, write_lock)
        ready = partial(announce, Endpoints(str(listen), f"{'https' if tls else 'http'}://{http}"))
        if options.workers == 1:
            worker.work(setup, ready=ready)
        else:
            # A worker that starts while the tokens file is damaged has the foreman's tokens.
            Foreman(options.workers, partial(worker.work, setup), access.reload).run(ready)


def _load_credentials(folder: Path | None) -> tuple[Access, worker.Tls | None]:
    if folder is None:
        return Access(None), None
    # Its libraries are slow to import.
    from pronc_server.access.credentials import CERTIFICATE, KEY, TOKENS, expiry

    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(folder / CERTIFICATE, folder / KEY)
        pair = (folder / KEY).read_bytes(), (folder / CERTIFICATE).read_bytes()
        return Access(folder / TOKENS), worker.Tls(context, pair, expiry(folder))
    except (OSError, ValueError) as error:
        message = f"--credentials: {folder} needs a valid {CERTIFICATE}, {KEY} and {TOKENS}"
        raise StartupError(f"{message}: {error}") from None
