"""`pronc sessions`: operations on a running server's sessions."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from pronc_api import convert
from pronc_api.v1 import sessions_pb2 as wire
from pronc_cli import dates, session_views
from pronc_cli.connection import Service, connected
from pronc_cli.export import destination, write_csv
from pronc_cli.mode import mode
from pronc_cli.options import Json, Name

app = typer.Typer(help="List, inspect and manage a server's sessions.", no_args_is_help=True)

Yes = Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask first.")]


def _confirm(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True)


def _print_json(reply: Message) -> None:
    print(MessageToJson(reply, always_print_fields_with_no_presence=True))


@app.command("list")
@connected
def list_sessions(service: Service, as_json: Json = False) -> None:
    """List the sessions."""
    reply = service.ListSessions(wire.ListSessionsRequest())
    if as_json:
        _print_json(reply)
    else:
        session_views.print_list(reply)


@app.command()
@connected
def show(service: Service, name: Name, as_json: Json = False) -> None:
    """Show a session's standing, signals, snapshots and latest events."""
    reply = service.GetSession(wire.GetSessionRequest(session=name))
    if as_json:
        _print_json(reply)
    else:
        session_views.print_session(reply)


@app.command()
@connected
def plan(service: Service, name: Name, as_json: Json = False) -> None:
    """Show what the learner means to do next, what it expects, and what limits it."""
    reply = service.GetPlan(wire.GetPlanRequest(session=name))
    if as_json:
        _print_json(reply)
    else:
        session_views.print_plan(reply, service.GetSession(wire.GetSessionRequest(session=name)))


app.command()(mode)


@app.command()
@connected
def export(
    service: Service,
    name: Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file. Default: standard output.")
    ] = None,
    since: dates.From = None,
    until: dates.To = None,
) -> None:
    """Write the stored steps as CSV, with names and units."""
    dates.check_order(since, until)
    reply = service.GetSession(wire.GetSessionRequest(session=name))
    request = wire.ExportHistoryRequest(session=name, from_time=since, to_time=until)
    pages = service.ExportHistory(request)
    rows = (row for page in pages for row in page.rows)
    with destination(output) as file:
        write_csv(file, convert.config_from_wire(reply.config, stored=True), rows)


@app.command()
@connected
def rollback(
    service: Service,
    name: Name,
    step: Annotated[
        int, typer.Option(min=0, max=2**62, help="Use the latest snapshot at or before this step.")
    ],
) -> None:
    """Put the learner back to an earlier snapshot. `show` lists them."""
    reply = service.Rollback(wire.RollbackRequest(session=name, step=step))
    print(f"The learner of {name} is back at step {reply.step}.")


@app.command()
@connected
def prune(
    service: Service,
    name: Name,
    keep_days: Annotated[float, typer.Option(min=0, help="Keep this much of the history.")],
    yes: Yes = False,
) -> None:
    """Delete a session's old history and snapshots. It keeps what it has learned."""
    _confirm(f"Delete the history of {name} that is older than {keep_days:g} days?", yes)
    request = wire.PruneRequest(session=name, before=time.time() - 86_400 * keep_days)
    reply = service.Prune(request)
    print(f"Deleted {reply.steps:,} steps of {name}.")


@app.command()
@connected
def delete(
    service: Service,
    name: Name,
    force: Annotated[bool, typer.Option("--force", help="Even if its plant is running.")] = False,
    yes: Yes = False,
) -> None:
    """Delete a session, with its history and all that it has learned."""
    _confirm(f"Delete {name} and all that it has learned?", yes)
    service.DeleteSession(wire.DeleteSessionRequest(session=name, force=force))
    print(f"Deleted {name}.")
