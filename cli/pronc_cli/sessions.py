"""`pronc sessions`: operations on a running server's sessions."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import grpc
import typer
from google.protobuf.json_format import MessageToJson

from pronc import errors
from pronc.target import ADVICE, Target
from pronc_api import convert
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_api.v1 import sessions_pb2 as wire
from pronc_api.v1.sessions_pb2_grpc import SessionServiceStub
from pronc_cli import session_views
from pronc_cli.export import write_csv
from pronc_cli.options import Ca, Json, Server, Token
from pronc_control.config import Mode

app = typer.Typer(help="List, inspect and manage a server's sessions.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="SESSION")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask first.")]


@contextmanager
def _service(target: Target) -> Iterator[SessionServiceStub]:
    try:
        with target.channel() as channel:
            yield SessionServiceStub(channel)
    except grpc.RpcError as error:
        message = error.details() or error.code().name
        if "failed to connect" in message:
            message = f"no answer from a pronc server at {target.address} ({message}). {ADVICE}"
        raise errors.from_code(error.code().value[0], message) from None


def _confirm(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True)


@app.command("list")
def list_sessions(
    server: Server = DEFAULT_ADDRESS, token: Token = None, ca: Ca = None, json: Json = False
) -> None:
    """List the sessions."""
    with _service(target := Target(server, token, ca)) as service:
        reply = service.ListSessions(wire.ListSessionsRequest(), metadata=target.metadata)
    if json:
        print(MessageToJson(reply, always_print_fields_with_no_presence=True))
    else:
        session_views.print_list(reply)


@app.command()
def show(
    name: Name,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
    json: Json = False,
) -> None:
    """Show a session's standing, signals, snapshots and latest events."""
    with _service(target := Target(server, token, ca)) as service:
        reply = service.GetSession(wire.GetSessionRequest(session=name), metadata=target.metadata)
    if json:
        print(MessageToJson(reply, always_print_fields_with_no_presence=True))
    else:
        session_views.print_session(reply)


@app.command()
def mode(
    name: Name,
    mode: Mode,
    u: Annotated[
        list[float] | None, typer.Option("--u", help="For manual: one for each input, in order.")
    ] = None,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Change a session's mode, from its next step on."""
    request = wire.SetModeRequest(session=name, mode=convert.MODE_CODES[mode], u=u)
    with _service(target := Target(server, token, ca)) as service:
        service.SetMode(request, metadata=target.metadata)
    print(f"{name} is in mode {mode}.")


@app.command()
def export(
    name: Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Write every stored step as CSV, with names and units."""
    with _service(target := Target(server, token, ca)) as service:
        reply = service.GetSession(wire.GetSessionRequest(session=name), metadata=target.metadata)
        request = wire.ExportHistoryRequest(session=name)
        pages = service.ExportHistory(request, metadata=target.metadata)
        rows = (row for page in pages for row in page.rows)
        with (
            output.open("w", encoding="utf-8", newline="") if output else nullcontext(sys.stdout)
        ) as file:
            write_csv(file, convert.config_from_wire(reply.config), rows)


@app.command()
def rollback(
    name: Name,
    step: Annotated[
        int, typer.Option(min=0, max=2**62, help="Use the latest snapshot at or before this step.")
    ],
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Put the learner back to an earlier snapshot. `show` lists them."""
    request = wire.RollbackRequest(session=name, step=step)
    with _service(target := Target(server, token, ca)) as service:
        reply = service.Rollback(request, metadata=target.metadata)
    print(f"The learner of {name} is back at step {reply.step}.")


@app.command()
def prune(
    name: Name,
    keep_days: Annotated[float, typer.Option(min=0, help="Keep this much of the history.")],
    yes: Yes = False,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Delete a session's old history and snapshots. It keeps what it has learned."""
    _confirm(f"Delete the history of {name} that is older than {keep_days:g} days?", yes)
    request = wire.PruneRequest(session=name, before=time.time() - 86_400 * keep_days)
    with _service(target := Target(server, token, ca)) as service:
        reply = service.Prune(request, metadata=target.metadata)
    print(f"Deleted {reply.steps:,} steps of {name}.")


@app.command()
def delete(
    name: Name,
    force: Annotated[bool, typer.Option("--force", help="Even if its plant is running.")] = False,
    yes: Yes = False,
    server: Server = DEFAULT_ADDRESS,
    token: Token = None,
    ca: Ca = None,
) -> None:
    """Delete a session, with its history and all that it has learned."""
    _confirm(f"Delete {name} and all that it has learned?", yes)
    request = wire.DeleteSessionRequest(session=name, force=force)
    with _service(target := Target(server, token, ca)) as service:
        service.DeleteSession(request, metadata=target.metadata)
    print(f"Deleted {name}.")
