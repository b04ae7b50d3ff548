"""The `pronc` command's entry point."""

import sys

import typer

from pronc import Error
from pronc_cli import (
    bridge,
    credentials,
    demo,
    experiments,
    identify,
    savings,
    serve,
    sessions,
    simulate,
    store,
    trial,
)
from pronc_control.settings import InvalidInputError

app = typer.Typer(
    help="Control that learns to lower a plant's cost, from the cost alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(simulate.simulate)
app.command()(identify.identify)
app.command()(bridge.bridge)
app.command()(experiments.experiments)
app.command()(savings.savings)
app.add_typer(sessions.app, name="sessions")
app.add_typer(trial.app, name="trial")
app.add_typer(credentials.app, name="credentials")
app.add_typer(store.app, name="store")


def main() -> None:
    try:
        app(prog_name="pronc")
    except (Error, InvalidInputError, OSError) as error:
        sys.exit(f"pronc: {error}")
