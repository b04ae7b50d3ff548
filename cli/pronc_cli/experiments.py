"""`pronc experiments`: the papers' experiments, as a report and a table."""

import os
from pathlib import Path
from typing import Annotated

import typer


def experiments(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="costs, disturbances, nonlinear, time, meta, curvature, rates, tuning or regret. "
            "Default: all.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Runs too short to learn from, to check that all works.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder, by default experiments-full or -quick. Its other runs stay."),
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="REGEX", help="Run only these contenders, such as '^auto$'.")
    ] = "",
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the runs that the folder already has.")
    ] = False,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = os.cpu_count() or 1,
) -> None:
    """Run the papers' experiments, and write report.html, summary.csv and runs.csv."""
    from rich.console import Console
    from rich.progress import Progress

    from pronc_simulators.experiments.plan import EXPERIMENTS, FULL, QUICK
    from pronc_simulators.experiments.report import write_report
    from pronc_simulators.experiments.runs import Campaign

    scale = QUICK if quick else FULL
    folder = out or Path(f"experiments-{scale.name}")
    campaign = Campaign(names or list(EXPERIMENTS), scale, folder, only, resume)
    console, total = Console(stderr=True), sum(case.scenario.steps for case in campaign.cases)
    try:
        with Progress(console=console, disable=not console.is_terminal) as progress:
            task = progress.add_task(f"{len(campaign.cases):,} runs", total=total)
            done = 0
            for case in campaign.run(jobs):
                before, done = done, done + case.scenario.steps
                progress.update(task, completed=done)
                if progress.disable and 20 * done // total > 20 * before // total:
                    console.print(f"{done / total:.0%} of {total:,} steps")
    finally:
        runs = campaign.save()  # also after Ctrl-C: a finished run is too costly to lose
    print(write_report(runs, folder))
