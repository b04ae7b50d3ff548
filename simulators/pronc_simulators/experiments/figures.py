"""The report's plots."""

import math

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from pronc_simulators.experiments import findings
from pronc_simulators.experiments.estimates import mean_of_means
from pronc_simulators.experiments.plan import PRONC_KINDS, VARIANTS

COLOURS = {
    "bgd": "230,159,0",
    "pbgd": "204,121,167",
    "combine": "0,114,178",
    "select": "0,158,115",
    "curvature": "213,94,0",
    "smooth": "0,114,178",
    "lipschitz": "0,158,115",
    "auto": "106,61,154",
    "baseline": "0,0,0",
}
GREY = "140,140,140"
CEILING = 6.0
"""Curves leave the plot at this many times the baseline's total, so that the rest stay legible."""


def cumulative_costs(runs: pd.DataFrame) -> go.Figure:
    """Plot one experiment's runs: a panel for each scenario, with the mean of all its plants.

    A bar is the standard deviation between runs on one plant, as in the paper's figures.
    """
    spreads = findings.summary(runs).set_index(["panel", "contender"]).repeat_sd.fillna(0.0)
    runs = findings.relative(runs)
    panels = list(runs.panel.unique())
    figure, places = _grid(panels)
    named: set[str] = set()
    for panel, place in zip(panels, places, strict=True):
        rows = runs[runs.panel == panel]
        for rank, contender in enumerate(rows.contender.unique(), start=1):
            curve = rows[rows.contender == contender].groupby("step").relative
            figure.add_trace(_line(contender, curve.mean(), named), **place)
            # Bands would hide each other, so the final spreads stand beside the curves.
            spread = go.Scatter(
                x=[rows.step.max() * (1 + rank / 50)],
                y=[curve.mean().iloc[-1]],
                error_y={"array": [spreads[panel, contender]], "width": 0, "thickness": 1.2},
                marker={"color": f"rgb({_colour(contender)})", "size": 4},
                mode="markers",
                name=contender,
                legendgroup=contender,
                showlegend=False,
            )
            figure.add_trace(spread, **place)
        top = rows.groupby(["contender", "step"]).relative.mean().max()
        figure.update_yaxes(range=[0, min(1.15 * top, CEILING)], **place)
    figure.update_yaxes(title_text="cost / baseline's total", col=1)
    figure.update_xaxes(title_text="step", row=places[-1]["row"])
    return figure


def plant_by_plant(runs: pd.DataFrame) -> go.Figure:
    """Plot Figure 3's final costs on each known plant, as the mean of its three kinds of cost."""
    costs = findings.by_run(runs[runs.panel.str.endswith(", known plant")], "costs")
    figure, places = _grid(["the theorems' constants", "the practical tuning"])
    named: set[str] = set()
    rivals = [name for name in costs.columns if name.split()[0].rstrip(",") in PRONC_KINDS]
    for theory, place in zip((True, False), places, strict=True):
        contenders = [name for name in rivals if name.endswith("(theory)") == theory]
        for rank, contender in enumerate(contenders):
            plants = {
                seed: mean_of_means([cost.tolist() for _, cost in rows.groupby("panel")])
                for seed, rows in costs[contender].dropna().groupby("seed")
            }
            means = pd.Series({seed: plant.mean for seed, plant in plants.items()})
            means.index += (rank - (len(contenders) - 1) / 2) / 9
            points = _line(contender.removesuffix(" (theory)"), means, named).update(
                mode="markers",
                error_y={"array": [plant.margin for plant in plants.values()], "width": 0},
            )
            figure.add_trace(points, **place)
    figure.update_xaxes(title_text="plant", dtick=1, showgrid=False, zeroline=False)
    figure.update_yaxes(title_text="cost / no control", type="log", tickvals=[1, 2, 5, 10], col=1)
    return figure.update_layout(height=420)


def meta_rates(runs: pd.DataFrame) -> go.Figure:
    sweep = findings.meta_sweep(runs)
    figure, places = _grid(["the theorems' constants", "the practical tuning"])
    named: set[str] = set()
    for name, costs in sweep.items():
        contender = str(name).removesuffix(" (theory)")
        line = _line(contender, costs.dropna(), named).update(mode="lines+markers")
        figure.add_trace(line, **places[contender == name])
    figure.update_xaxes(type="log", title_text="meta_scale", tickformat="~g", dtick=1)
    figure.update_xaxes(dtick=2, col=1)
    return figure.update_yaxes(title_text="cost / no control", col=1)


def scalar_rates(runs: pd.DataFrame) -> go.Figure:
    regrets = findings.scalar_regrets(runs).xs("quadratic", level="regime")
    figure, places = _grid(list(VARIANTS))
    named: set[str] = set()
    for name, regret in regrets.groupby("contender", sort=False).mean().T.sort_index().items():
        line = _line(str(name), regret, named).update(mode="lines+markers")
        figure.add_trace(line, **places[not str(name).startswith(VARIANTS[0])])
    return _regret_axes(figure).update_yaxes(matches="y")


def running_times(runs: pd.DataFrame) -> go.Figure:
    table = findings.summary(runs)
    table = table[table.contender != "baseline"]
    bars = go.Bar(
        x=table.contender,
        y=table.microseconds,
        error_y={"array": table.microseconds_sd},
        marker_color=[f"rgb({_colour(name)})" for name in table.contender],
    )
    layout = {"template": "plotly_white", "height": 360, "margin": {"t": 20}}
    return go.Figure(bars, layout).update_yaxes(title_text="µs a step, with the simulator")


def regret_slopes(runs: pd.DataFrame) -> go.Figure:
    comparators = {
        "static: against the best fixed DRP": "best_fixed",
        "dynamic: against the best DRP for each stage": "best_per_stage",
    }
    figure, places = _grid(list(comparators))
    named: set[str] = set()
    for comparator, place in zip(comparators.values(), places, strict=True):
        for contender, regret in findings.regrets(runs, comparator).items():
            line = _line(str(contender), regret[regret > 0], named).update(mode="lines+markers")
            figure.add_trace(line, **place)
    return _regret_axes(figure)


def _regret_axes(figure: go.Figure) -> go.Figure:
    figure.update_xaxes(type="log", title_text="T", dtick=1)
    figure.update_yaxes(type="log", dtick=1)
    figure.update_yaxes(title_text="regret / a step's cost with no control", col=1)
    return figure


def _grid(titles: list[str]) -> tuple[go.Figure, list[dict[str, int]]]:
    columns = 2 if len(titles) in (2, 4, 6) else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    figure = make_subplots(rows, columns, subplot_titles=titles, vertical_spacing=0.25 / rows)
    figure.update_annotations(font_size=13)
    figure.update_layout(
        template="plotly_white", height=100 + 260 * rows, margin={"t": 40, "b": 50}
    )
    return figure, [{"row": i // columns + 1, "col": i % columns + 1} for i in range(len(titles))]


def _line(contender: str, values: "pd.Series[float]", named: set[str]) -> go.Scatter:
    """Return a contender's line, and add it to those that the legend has `named`."""
    first = contender not in named
    named.add(contender)
    informed = contender.startswith(("grad.", "known."))
    dash = "dot" if contender.endswith("(theory)") else "solid"
    dash = "dash" if informed else "dashdot" if "," in contender else dash
    return go.Scatter(
        x=values.index,
        y=values,
        name=contender,
        mode="lines",
        line={"color": f"rgb({_colour(contender)})", "dash": dash, "width": 1.6},
        marker={"symbol": "diamond-open" if "," in contender else "circle", "size": 7},
        legendgroup=contender,
        showlegend=first,
    )


def _colour(contender: str) -> str:
    kind = contender.split()[0].rstrip(",").rpartition(".")[2]
    return COLOURS.get(kind, GREY)
