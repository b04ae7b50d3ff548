"""Rewrite the plots and tables of docs/results.md from a folder of `pronc experiments`.

python -m benchmarks.papers.publish FOLDER

A table on that page follows a comment with its name, such as `<!-- costs -->`.
"""

import re
import sys
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import sync_playwright

from benchmarks.rig import REPOSITORY, find_program
from pronc_simulators.experiments.claims import verdicts
from pronc_simulators.experiments.report import exhibits
from pronc_simulators.experiments.runs import KEY

PAGE = REPOSITORY / "docs/results.md"
PLOTS = {
    "costs": ("costs", "costs-theory"),
    "disturbances": ("disturbances",),
    "nonlinear": ("nonlinear",),
    "curvature": ("curvature",),
    "regret": ("regret",),
}
"""File names for each experiment's first plots; the others are in the report only."""


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else str(cell))
    rows = [list(table.columns), ["---"] * table.shape[1], *cells.replace("nan", "").to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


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
    blocks = {"claims": markdown(verdicts(runs)), "effort": effort(runs)}
    plots: dict[str, go.Figure] = {}
    for name in runs.experiment.unique():
        files = iter(PLOTS.get(name, ()))
        for exhibit in exhibits(name, runs[runs.experiment == name]):
            if isinstance(exhibit, pd.DataFrame):
                blocks[name] = markdown(exhibit)
            elif file := next(files, None):
                plots[file] = exhibit
    PAGE.write_text(fill(PAGE.read_text(encoding="utf-8"), blocks), encoding="utf-8")
    draw(plots)
    print(f"Rewrote {len(blocks)} blocks and {len(plots)} plots. Check that the prose still holds.")


if __name__ == "__main__":
    main(*sys.argv[1:])
