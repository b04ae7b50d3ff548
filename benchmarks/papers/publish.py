"""Rewrite the plots and tables of docs/results.md from a folder of `pronc experiments`.

python -m benchmarks.papers.publish FOLDER

A table on that page follows a comment with its name, such as `<!-- claims -->`. The page has
the tables in brief; the folder's report has them in full, and `auto`, which the scorecard measures.
"""

import re
import sys
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import sync_playwright

from benchmarks.rig import REPOSITORY, find_program
from pronc_simulators.experiments import findings
from pronc_simulators.experiments.claims import verdicts
from pronc_simulators.experiments.plan import PRONC_KINDS, label
from pronc_simulators.experiments.report import exhibits
from pronc_simulators.experiments.runs import KEY

PAGE = REPOSITORY / "docs/results.md"
PLOTS = {
    "costs": ("costs", "costs-theory", "plants"),
    "disturbances": ("disturbances",),
    "meta": ("meta",),
    "rates": ("rates",),
    "regret": ("regret",),
}
"""File names for each experiment's first plots; the others are in the report only."""


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else str(cell))
    rows = [list(table.columns), *cells.replace("nan", "").to_numpy()]
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|" + "---|" * table.shape[1], *body])


def claims(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each claim, with both views of it under both tunings."""
    rows: dict[str, dict[str, str]] = {}
    for verdict in verdicts(runs):
        claim = verdict.claim
        name = f"{claim.cheaper} < {claim.dearer}"
        cell = f"{verdict.tally}, {verdict.across_plants.percent()}"
        if claim.panels:
            name += f" ({claim.panels} costs)"
        if claim.plant == "panel":  # three unlike plants are no sample of anything
            name, cell = f"{name} (nonlinear)", verdict.tally
        rows.setdefault(name, {"claim": name})[verdict.tuning] = cell
    return pd.DataFrame(rows.values(), columns=["claim", "theory", "practical"])


def nonlinear(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each plant's mean costs, as "theory / practical"."""
    costs = findings.by_plant(runs, "nonlinear").droplevel("seed").map("{:.2f}".format)
    cells = {kind: costs[label(kind, "theory")] + " / " + costs[kind] for kind in PRONC_KINDS}
    return pd.DataFrame(cells).rename_axis("plant").reset_index()


def rates(runs: pd.DataFrame) -> pd.DataFrame:
    """The plot shows the regrets themselves, and that the printed constants' are linear."""
    slopes = findings.scalar_slopes(runs[~runs.contender.str.endswith("(theory)")])
    return slopes.drop(columns="last regret")


def regret(runs: pd.DataFrame) -> pd.DataFrame:
    """The two bounds are equal, for a path length that does not grow, so one is shown."""
    slopes = findings.slopes(runs).rename(columns={"static bound": "bound"})
    return slopes[["contender", "static slope", "dynamic slope", "bound"]]


def effort(runs: pd.DataFrame) -> str:
    """Say how long the runs took. One that serves several panels counts once."""
    distinct = runs.groupby(KEY).last().drop_duplicates(["cumulative_cost", "seconds"])
    minutes = distinct.seconds.sum() / 60
    return f"The {len(distinct):,} runs on this page took {minutes:.0f} minutes of processor time."


def fill(page: str, blocks: dict[str, str]) -> str:
    """Replace the lines between each block's comment and the next blank line."""
    for name, block in blocks.items():
        old = re.search(f"<!-- {name} -->\\n((?:.+\\n)*)", page)
        if old is None:
            raise ValueError(f"the page has no place for {name}")
        page = f"{page[: old.start(1)]}{block}\n{page[old.end(1) :]}"
    return page


def draw(plots: dict[str, go.Figure]) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1000})
        for name, plot in plots.items():
            page.set_content(plot.to_html(config={"displayModeBar": False}))
            path = PAGE.parent / f"images/papers-{name}.png"
            page.locator(".plotly-graph-div").screenshot(path=path)


def main(folder: str) -> None:
    runs = pd.read_csv(Path(folder, "runs.csv"))
    runs = runs[runs.contender != "auto"]
    tables = {
        "claims": claims(runs),
        "nonlinear": nonlinear(runs),
        "rates": rates(runs),
        "regret": regret(runs),
    }
    blocks = {name: markdown(table) for name, table in tables.items()} | {"effort": effort(runs)}
    plots: dict[str, go.Figure] = {}
    for name, files in PLOTS.items():
        shown = exhibits(name, runs[runs.experiment == name])
        plots |= zip(files, (plot for plot in shown if isinstance(plot, go.Figure)), strict=False)
    PAGE.write_text(fill(PAGE.read_text(encoding="utf-8"), blocks), encoding="utf-8")
    draw(plots)
    print(f"Rewrote {len(blocks)} blocks and {len(plots)} plots. Check that the prose still holds.")


if __name__ == "__main__":
    main(*sys.argv[1:])
