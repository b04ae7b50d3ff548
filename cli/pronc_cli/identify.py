"""`pronc identify`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pronc_cli.options import Json

if TYPE_CHECKING:
    from pronc_cli.identification.summary import Summary


def identify(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="CSV files or workbooks.")],
    inputs: Annotated[
        str,
        typer.Option(metavar="A,B", help="The actuators: columns' names, tags, or numbers from 1."),
    ],
    outputs: Annotated[str, typer.Option(metavar="C,D", help="The sensors.")],
    context: Annotated[str, typer.Option(metavar="E,F", help="Measured disturbances.")] = "",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="For the report and the starter config. Default: identified, or none with --json.",
        ),
    ] = None,
    period: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Resample. Default: the log's own.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The time column, if it is not found.")
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="For dates like 03/04/2024.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="For numbers like 1,234.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of local times, such as Europe/Berlin.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit a model to logged data, say how far to trust it, and write a starter config."""
    from pronc.logs import Spelling
    from pronc_cli.identification.job import Job, Roles, choose_folder

    roles = Roles(*map(_names, (inputs, outputs, context)))
    folder = None if as_json and out is None else choose_folder(out)
    spelling = {"time": time, "dates": dates, "decimal": decimal, "timezone": timezone}
    job = Job(logs, roles, period, Spelling.parse(spelling))
    files = job.save(folder) if folder else []
    if as_json:
        print(json.dumps(job.summary.as_json(), indent=2))
    else:
        _show(job.summary)
        print(f"\nWrote {', '.join(map(str, files))}")
    if not job.summary.result.pairs:
        causes = dict.fromkeys(finding.cause for finding in job.summary.result.findings)
        raise SystemExit(f"pronc: this log cannot support a model: {', '.join(causes)}")


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def _show(summary: "Summary") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from pronc_cli.identification.summary import HEADINGS

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(summary.extent)
    for note in summary.notes:
        console.print(note, style="dim")
    if summary.result.pairs:
        table = Table(*(Column(h, overflow="fold") for h in HEADINGS), box=None, pad_edge=False)
        for pair in summary.result.pairs:
            table.add_row(*summary.cells(pair))
        console.line()
        # A pipe has no width, and folded cells would be harder to read there than long lines.
        wide = console if console.is_terminal else Console(markup=False, emoji=False, width=400)
        wide.print(table)
    if summary.result.is_tested:
        console.print("\nThe fit is of a free run over the last 30%, which the model has not seen.")
    for finding in summary.result.findings:
        console.print(f"\n{finding.message}", style="yellow")
