"""Starts the service's parts, and stops them in the order that loses nothing."""

import asyncio
import logging
import signal
import ssl
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import grpc
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pronc_api.limits import KEEPALIVE_MS, MAX_MESSAGE_BYTES, is_loopback
from pronc_api.v1 import control_pb2_grpc, sessions_pb2_grpc, trials_pb2_grpc
from pronc_server import metrics
from pronc_server.access.grants import Access
from pronc_server.fleet import upkeep
from pronc_server.fleet.fleet import Fleet
from pronc_server.loop.garbage import Collector
from pronc_server.loop.idle import IdleWork
from pronc_server.options import Address, ServerOptions, StartupError
from pronc_server.rpc.control_service import ControlService
from pronc_server.rpc.reflection import ReflectionService
from pronc_server.rpc.session_service import SessionService
from pronc_server.store.records import StoreError
from pronc_server.store.store import Store, is_url
from pronc_server.trials.bookkeeper import Bookkeeper
from pronc_server.trials.service import TrialService
from pronc_server.web.app import build_app

log = logging.getLogger(__name__)

SERVICES = tuple(f"pronc_api.v1.{name}Service" for name in ("Control", "Session", "Trial"))
DRAIN_SECONDS = 1.0
GRPC_OPTIONS = [
    ("grpc.keepalive_time_ms", 20_000),  # frees the streams of clients that have vanished
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 4),
    ("grpc.http2.bdp_probe", 0),  # or a slow plant's steps each set off a ping to size the link
    ("grpc.so_reuseport", 0),  # or a second server would share the port, and split the sessions
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


class Endpoints(NamedTuple):
    grpc: str
    http: str


def serve(options: ServerOptions, announce: Callable[[Endpoints], None]) -> None:
    """Run until SIGTERM or SIGINT."""
    idle_work = IdleWork()
    with asyncio.Runner(loop_factory=partial(asyncio.SelectorEventLoop, idle_work)) as runner:
        runner.run(_serve(options, idle_work, announce))


async def _serve(
    options: ServerOptions, idle_work: IdleWork, announce: Callable[[Endpoints], None]
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    sys.setswitchinterval(0.0005)  # how long a reader's thread can keep a step waiting
    async with _running(options, idle_work) as endpoints:
        announce(endpoints)
        await stop.wait()
        log.info("stopping")


@asynccontextmanager
async def _running(options: ServerOptions, idle_work: IdleWork) -> AsyncIterator[Endpoints]:
    """Serve for the length of the block. Raises `StartupError`."""
    listen, http = Address.parse(options.listen, "--listen"), Address.parse(options.http, "--http")
    for address in (listen, http):
        if options.credentials is None and not is_loopback(address.host):
            raise StartupError(
                f"{address} is not a loopback address, so the server needs TLS and tokens: "
                "make them with `pronc credentials create FOLDER`, and pass --credentials FOLDER"
            )
    access, tls = _load_credentials(options.credentials)
    async with AsyncExitStack() as stack:
        store = _open_store(options.store)
        stack.callback(store.close)
        fleet = Fleet(store, idle_work, options.max_sessions)
        metrics.RESIDENT.set_function(lambda: len(fleet.resident))
        stack.push_async_callback(upkeep.checkpoint_all, fleet)
        for seconds, chore in _chores(fleet, access, options):
            stack.callback(asyncio.create_task(upkeep.repeat(seconds, chore)).cancel)
        listen = await stack.enter_async_context(_grpc(fleet, access, listen, options))
        app = build_app(fleet, access, options.metric_sessions, options.credentials)
        http = await stack.enter_async_context(_http(app, http, tls))
        yield Endpoints(str(listen), f"{'https' if tls else 'http'}://{http}")


def _chores(
    fleet: Fleet, access: Access, options: ServerOptions
) -> list[tuple[float, Callable[[], Awaitable[None]]]]:
    # With no other replica to show it, a stored status matters only after a crash.
    sweep_seconds = 2.0 if fleet.store.shared else min(options.idle_seconds, 15.0)
    sweep = partial(upkeep.sweep, fleet, options.idle_seconds, spread=sweep_seconds / 2)
    collector = Collector(fleet.resident)
    chores: list[tuple[float, Callable[[], Awaitable[None]]]] = [
        (0.05, collector.collect_young),
        (0.5, collector.collect_all_if_due),
        (0.5, fleet.store.tidy),
        (sweep_seconds / 2, sweep),
        (1.0, access.reload),
        (0.25, Bookkeeper(fleet).catch_up),
    ]
    if options.retention_days is not None:
        chores.append((3600.0, partial(upkeep.retain, fleet, options.retention_days * 86_400)))
    return chores


def _open_store(location: str) -> Store:
    try:
        return Store(location)
    except StoreError as error:
        shown = "the PostgreSQL store" if is_url(location) else f"the store {location}"
        raise StartupError(f"cannot open {shown}: {error}") from None


def _load_credentials(folder: Path | None) -> tuple[Access, ssl.SSLContext | None]:
    if folder is None:
        return Access(None), None
    try:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
        return Access(folder / "tokens.json"), tls
    except (OSError, ValueError) as error:
        message = f"--credentials: {folder} needs a valid cert.pem, key.pem and tokens.json"
        raise StartupError(f"{message}: {error}") from None


@asynccontextmanager
async def _grpc(
    fleet: Fleet, access: Access, address: Address, options: ServerOptions
) -> AsyncIterator[Address]:
    server, credentials = grpc.aio.server(options=GRPC_OPTIONS), options.credentials
    control = ControlService(fleet, access, options.max_streams)
    healthy = health.aio.HealthServicer()
    # The generated base classes cannot express handlers that write to their context.
    control_pb2_grpc.add_ControlServiceServicer_to_server(cast(Any, control), server)
    sessions = SessionService(fleet, access)
    sessions_pb2_grpc.add_SessionServiceServicer_to_server(cast(Any, sessions), server)
    trials_pb2_grpc.add_TrialServiceServicer_to_server(
        cast(Any, TrialService(fleet, access)), server
    )
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    ReflectionService([*SERVICES, health.SERVICE_NAME], access).add_to(server)
    for service in SERVICES:
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    try:
        if credentials is None:
            port = server.add_insecure_port(str(address))
        else:
            pair = (credentials / "key.pem").read_bytes(), (credentials / "cert.pem").read_bytes()
            port = server.add_secure_port(str(address), grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        raise StartupError(f"--listen: {address} is in use, or is not this machine's") from None
    await server.start()
    try:
        yield address._replace(port=port)
    finally:
        control.draining = True
        await healthy.enter_graceful_shutdown()
        await server.stop(DRAIN_SECONDS)


@asynccontextmanager
async def _http(
    app: web.Application, address: Address, tls: ssl.SSLContext | None
) -> AsyncIterator[Address]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address, ssl_context=tls).start()
        except OSError as error:
            raise StartupError(f"--http: cannot listen on {address}: {error.strerror}") from None
        yield address._replace(port=runner.addresses[0][1])
    finally:
        await runner.cleanup()
