"""One HTML file that needs no network, and the summary as CSV."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pronc_simulators.experiments import claims, figures, findings
from pronc_simulators.experiments.plan import EXPERIMENTS, GRID, QUICK

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1150px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; font-size: 13px }
th, td { border-bottom: 1px solid #ddd; padding: 3px 10px; text-align: left }
"""
INTRODUCTION = """
<p>Costs are divided by the baseline's on the same plant and disturbances, so below 1 is a saving.
A seed fixes a plant, its disturbances and its costs; repeats differ only in the learner's draws.
Lines are means over both. Bars beside them are standard deviations between repeats. On the LDS the
baseline is no control. A kind has the practical tuning unless it says "theory". <code>auto</code>
is never told the plant. A DRP is a disturbance-response policy.
Click a name in a legend to hide it.</p>
"""
ADVANTAGE = """
<p>An advantage is the difference in cost, as a share of the baseline's, with a 95% interval.</p>
"""
JUDGED = {"PRONC's claims": claims.CLAIMS, "Our tests of the poster": claims.POSTER_TESTS}


def write_report(runs: pd.DataFrame, folder: Path) -> Path:
    findings.summary(runs).to_csv(folder / "summary.csv", index=False, float_format="%.6g")
    parts = ["<h1>The papers' experiments</h1>", INTRODUCTION]
    if QUICK.name in set(runs.scale):
        parts.append("<p><b>This was a quick run, too short for its figures to mean much.</b></p>")
    for title, judged in JUDGED.items():
        if len(table := claims.in_full(runs, judged)):
            parts += [f"<h2>{title}</h2>", ADVANTAGE, _html(table)]
    for name, experiment in EXPERIMENTS.items():
        if len(rows := runs[runs.experiment == name]):
            parts += [f"<h2>{escape(experiment.title)}</h2>", *map(_html, exhibits(name, rows))]
    head = f'<meta charset="utf-8"><title>pronc experiments</title><style>{STYLE}</style>'
    path = folder / "report.html"
    page = f'<!doctype html><html lang="en">{head}<script>{get_plotlyjs()}</script>{"".join(parts)}'
    path.write_text(page, encoding="utf-8")
    return path


def exhibits(name: str, runs: pd.DataFrame) -> Iterator[go.Figure | pd.DataFrame]:
    """Yield the plots and tables of one experiment."""
    planned = dict.fromkeys(entry.contender for entry in EXPERIMENTS[name].entries(QUICK))
    ranks = {contender: rank for rank, contender in enumerate(planned)}
    runs = runs.sort_values("contender", key=lambda names: names.map(ranks), kind="stable")
    contenders = set(runs.contender)
    if name == "time":
        yield figures.running_times(runs)
    elif name == "regret" and contenders.issuperset(findings.COMPARATORS.values()):
        yield figures.regret_slopes(runs)
        yield findings.slopes(runs)
    elif name == "rates" and contenders > {"baseline", "best_fixed"}:
        yield figures.scalar_rates(runs)
        yield findings.scalar_slopes(runs)
    elif name == "meta" and contenders > {"baseline"}:
        yield figures.meta_rates(runs)
        yield findings.meta_sweep(runs).rename(index="{:g}".format).reset_index()
    elif name == "tuning" and any(contender.startswith(GRID) for contender in contenders):
        yield findings.against_grid(runs)
    else:
        theory = runs.contender.str.endswith("(theory)")
        yield figures.cumulative_costs(runs[~theory])
        if theory.any():
            yield figures.cumulative_costs(runs[theory | runs.contender.str.match("base|best")])
        if name == "costs":
            yield figures.plant_by_plant(runs)
        yield _final_costs(runs)


def _final_costs(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the mean ± the standard deviation: between plants, or with one, between repeats."""
    table = findings.summary(runs)
    pairs = zip(table.relative_cost, table.relative_cost_sd.fillna(table.repeat_sd), strict=True)
    table["cell"] = [f"{mean:.2f} ± {spread:.2f}".removesuffix(" ± nan") for mean, spread in pairs]
    wide = table.pivot_table("cell", "contender", "panel", aggfunc="first", sort=False)
    return wide.drop("baseline").rename_axis(columns=None).reset_index()


def _html(exhibit: go.Figure | pd.DataFrame) -> str:
    if isinstance(exhibit, pd.DataFrame):
        return exhibit.to_html(index=False, border=0, na_rep="", float_format="{:.2f}".format)
    return str(exhibit.to_html(full_html=False, include_plotlyjs=False))
