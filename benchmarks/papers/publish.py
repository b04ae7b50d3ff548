"""Turn a folder of `pronc experiments` into the plots and tables of docs/results.md.

python -m benchmarks.papers.publish FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.rig import REPOSITORY, find_program
from pronc_simulators.experiments.claims import verdicts
from pronc_simulators.experiments.report import exhibits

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


def main(folder: str) -> None:
    runs, images = pd.read_csv(Path(folder, "runs.csv")), REPOSITORY / "docs/images"
    print(markdown(verdicts(runs)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1000})
        for name, rows in runs.groupby("experiment", sort=False):
            files = iter(PLOTS.get(str(name), ()))
            for exhibit in exhibits(str(name), rows):
                if isinstance(exhibit, pd.DataFrame):
                    print(f"\n{name}\n\n{markdown(exhibit)}")
                elif file := next(files, None):
                    page.set_content(exhibit.to_html(config={"displayModeBar": False}))
                    page.locator(".plotly-graph-div").screenshot(path=images / f"papers-{file}.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
