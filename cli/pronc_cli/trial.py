"""`pronc trial`: random turns for the learner and the baseline, to measure the saving."""

from typing import Annotated

import typer

from pronc_api.v1 import trials_pb2 as wire
from pronc_api.v1.trials_pb2_grpc import TrialServiceStub
from pronc_cli import dates
from pronc_cli.connection import connected
from pronc_cli.options import Name
from pronc_server.trials import words

app = typer.Typer(
    help="Give the learner and the baseline random turns, to measure the saving.",
    no_args_is_help=True,
)


@app.command()
@connected
def start(
    service: TrialServiceStub,
    name: Name,
    block: Annotated[
        float | None,
        typer.Option(
            parser=dates.length,
            metavar="TIME",
            help="The length of a turn, such as 2d. Default: what the plant's memory needs.",
        ),
    ] = None,
    washout: Annotated[
        float | None,
        typer.Option(
            parser=dates.length,
            metavar="TIME",
            help="The start of each turn that is not measured, such as 1d. Default: as needed.",
        ),
    ] = None,
    baseline_share: Annotated[
        float,
        typer.Option(
            min=0.01, max=0.5, help="The baseline's share of the turns. 0.1 makes a running audit."
        ),
    ] = 0.5,
) -> None:
    """Start a trial, from the plant's next step. It runs until it is stopped."""
    reply = service.StartTrial(
        wire.StartTrialRequest(
            session=name, block=block, washout=washout, baseline_share=baseline_share
        )
    )
    print(f"{name} is on trial, with {words.turns(reply.schedule)}.")
    print(f"`pronc savings` can give a figure from it in {words.span(reply.wait)}.")
    for caution in reply.cautions:
        print(caution)


@app.command()
@connected
def stop(service: TrialServiceStub, name: Name) -> None:
    """Stop a trial. What it measured is kept."""
    service.StopTrial(wire.StopTrialRequest(session=name))
    print(f"The trial of {name} is stopped.")
