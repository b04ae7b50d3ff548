"""`pronc serve`."""

from pathlib import Path
from typing import Annotated

import typer

from pronc import Error
from pronc_cli.options import Store
from pronc_server.options import ServerOptions, StartupError


def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where plants connect, by gRPC.")
    ] = ServerOptions.listen,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The live page, /metrics and /healthz.")
    ] = ServerOptions.http,
    store: Store = ServerOptions.store,
    credentials: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="TLS and tokens. Required off loopback."),
    ] = ServerOptions.credentials,
    max_sessions: Annotated[
        int, typer.Option(min=1, help="Refuse to create more sessions than this.")
    ] = ServerOptions.max_sessions,
    retention_days: Annotated[
        float | None, typer.Option(min=0.001, help="Delete older history. Default: keep it all.")
    ] = ServerOptions.retention_days,
    idle_seconds: Annotated[
        float, typer.Option(min=1, help="Drop a session from memory after this long unused.")
    ] = ServerOptions.idle_seconds,
    metric_sessions: Annotated[
        int, typer.Option(min=0, help="How many sessions get their own metrics, trouble first.")
    ] = ServerOptions.metric_sessions,
    max_streams: Annotated[
        int, typer.Option(min=1, help="Refuse more open streams from plants than this.")
    ] = ServerOptions.max_streams,
    workers: Annotated[
        int,
        typer.Option(
            min=1, max=64, envvar="PRONC_WORKERS", help="How many processes share the sessions."
        ),
    ] = ServerOptions.workers,
) -> None:
    """Run the service."""
    from pronc_server import server
    from pronc_server.logs import configure_logging

    def announce(endpoints: server.Endpoints) -> None:
        print(
            f"pronc serves plants at {endpoints.grpc} and its page at {endpoints.http}", flush=True
        )

    options = ServerOptions(
        listen=listen,
        http=http,
        store=store,
        credentials=credentials,
        max_sessions=max_sessions,
        retention_days=retention_days,
        idle_seconds=idle_seconds,
        metric_sessions=metric_sessions,
        max_streams=max_streams,
        workers=workers,
    )
    configure_logging()
    try:
        server.serve(options, announce)
    except StartupError as error:
        raise Error(str(error)) from None
