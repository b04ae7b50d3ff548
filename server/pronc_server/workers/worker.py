"""Starts a worker's parts, and stops them in the order that loses nothing."""

import asyncio
import logging
import signal
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, NamedTuple, cast

import grpc
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pronc_api.limits import KEEPALIVE_MS, MAX_MESSAGE_BYTES
from pronc_api.v1 import control_pb2_grpc, sessions_pb2_grpc, trials_pb2_grpc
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
from pronc_server.store.store import Store
from pronc_server.trials.bookkeeper import Bookkeeper
from pronc_server.trials.service import TrialService
from pronc_server.web.app import build_app
from pronc_server.workers.crew import Crew
from pronc_server.workers.lifeline import Lifeline

log = logging.getLogger(__name__)

SERVICES = tuple(f"pronc_api.v1.{name}Service" for name in ("Control", "Session", "Trial"))
DRAIN_SECONDS = 1.0
GRPC_OPTIONS = [
    ("grpc.keepalive_time_ms", 20_000),  # frees the streams of clients that have vanished
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 4),
    ("grpc.http2.bdp_probe", 0),  # or a slow plant's steps each set off a ping to size the link
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]

Chore = tuple[float, Callable[[], Awaitable[None]]]
"""The seconds between its rounds, and what it does in each."""


class Tls(NamedTuple):
    context: ssl.SSLContext
    key_and_certificate: tuple[bytes, bytes]
    expiry: float


class Setup(NamedTuple):
    """What every worker of a server is given."""

    options: ServerOptions
    listen: Address
    pages: list[socket.socket]
    access: Access
    tls: Tls | None
    write_lock: AbstractContextManager[None]


def work(
    setup: Setup, lifeline: Lifeline | None = None, *, ready: Callable[[], None] = lambda: None
) -> None:
    """Run until SIGTERM or SIGINT. Without a lifeline, this is the only worker."""
    idle_work = IdleWork()

    async def until_stopped() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.is_set() or loop.call_soon_threadsafe(stop.set))
        async with AsyncExitStack() as stack:
            await _start(stack, setup, lifeline, idle_work)
            ready()
            await stop.wait()
            log.info("stopping")

    sys.setswitchinterval(0.0005)  # how long a reader's thread can keep a step waiting
    with asyncio.Runner(loop_factory=partial(asyncio.SelectorEventLoop, idle_work)) as runner:
        runner.run(until_stopped())


async def _start(
    stack: AsyncExitStack, setup: Setup, lifeline: Lifeline | None, idle_work: IdleWork
) -> None:
    options = setup.options
    try:
        store = Store(options.store, setup.write_lock)
    except StoreError as error:
        raise StartupError(f"cannot open the store: {error}") from None
    stack.callback(store.close)
    fleet = Fleet(store, idle_work, options.max_sessions)
    crew = Crew(fleet, lifeline.worker if lifeline else 0, options.workers)
    stack.push_async_callback(upkeep.checkpoint_all, fleet)
    for chore in _chores(crew, setup.access, options):
        stack.callback(asyncio.create_task(upkeep.repeat(*chore)).cancel)
    stack.push_async_callback(crew.part, DRAIN_SECONDS)
    if lifeline:
        lifeline.hold(crew)
    await stack.enter_async_context(_grpc(crew, setup))
    await stack.enter_async_context(_http(crew, setup))
    if lifeline:  # it beats on through the last checkpoints, which may take long
        lifeline.keep_beating()


def _chores(crew: Crew, access: Access, options: ServerOptions) -> list[Chore]:
    async def reload_tokens() -> None:
        access.reload()

    fleet = crew.fleet
    # With no other replica to show it, a stored status matters only after a crash.
    sweep_seconds = 2.0 if fleet.store.shared else min(options.idle_seconds, 15.0)
    sweep = partial(upkeep.sweep, fleet, options.idle_seconds, spread=sweep_seconds / 2)
    collector = Collector(fleet.resident)
    chores: list[Chore] = [
        (0.05, collector.collect_young),
        (0.5, collector.collect_all_if_due),
        (0.5, fleet.store.tidy),
        (sweep_seconds / 2, sweep),
        (1.0, reload_tokens),
        (0.25, Bookkeeper(fleet).catch_up),
    ]
    if options.retention_days is not None and crew.index == 0:
        chores.append((3600.0, partial(upkeep.retain, fleet, options.retention_days * 86_400)))
    return chores


@asynccontextmanager
async def _grpc(crew: Crew, setup: Setup) -> AsyncIterator[None]:
    server = grpc.aio.server(options=[*GRPC_OPTIONS, ("grpc.so_reuseport", int(crew.size > 1))])
    access, address = setup.access, str(setup.listen)
    control = ControlService(crew, access, setup.options.max_streams)
    healthy = health.aio.HealthServicer()
    # The generated base classes cannot express handlers that write to their context.
    control_pb2_grpc.add_ControlServiceServicer_to_server(cast(Any, control), server)
    sessions = SessionService(crew, access)
    sessions_pb2_grpc.add_SessionServiceServicer_to_server(cast(Any, sessions), server)
    trials = TrialService(crew, access)
    trials_pb2_grpc.add_TrialServiceServicer_to_server(cast(Any, trials), server)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    ReflectionService([*SERVICES, health.SERVICE_NAME], access).add_to(server)
    for service in SERVICES:
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    try:
        if setup.tls is None:
            server.add_insecure_port(address)
        else:
            credentials = grpc.ssl_server_credentials([setup.tls.key_and_certificate])
            server.add_secure_port(address, credentials)
    except RuntimeError:
        raise StartupError(f"--listen: {address} is in use, or is not this machine's") from None
    await server.start()
    try:
        yield
    finally:
        control.draining = True
        await healthy.enter_graceful_shutdown()
        await server.stop(DRAIN_SECONDS)


@asynccontextmanager
async def _http(crew: Crew, setup: Setup) -> AsyncIterator[None]:
    tls = setup.tls
    app = build_app(crew, setup.access, setup.options.metric_sessions, tls.expiry if tls else None)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        for page in setup.pages:
            try:
                await web.SockSite(runner, page, ssl_context=tls.context if tls else None).start()
            except OSError as error:
                where = setup.options.http
                raise StartupError(f"--http: cannot listen on {where}: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()
