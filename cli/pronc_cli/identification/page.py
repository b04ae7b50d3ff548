"""The report as one HTML file that needs no network."""

from collections.abc import Iterable
from html import escape

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs
from plotly.subplots import make_subplots

from pronc_cli.identification.summary import HEADINGS, Summary
from pronc_control.arrays import Array

MOST_POINTS = 4000
MEASURED, MODEL, INPUT, DOUBTFUL = "#33404d", "#d9590b", "#1f6fb2", "#9aa4ad"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d252c; max-width: 68rem; margin: 2rem auto;
       padding: 0 1rem }
table { border-collapse: collapse }
th, td { text-align: left; padding: .3rem .9rem .3rem 0; border-bottom: 1px solid #dde2e6 }
.finding { border-left: 4px solid #d9590b; background: #fdf3ec; padding: .5rem .9rem }
.note { color: #5a6570 }
h1, p, td { overflow-wrap: break-word }
@media (max-width: 48rem) {
  h1 { font-size: 1.4rem }
  thead { display: none }
  table, tbody, tr { display: block }
  tr { padding: .5rem 0; border-bottom: 1px solid #dde2e6 }
  td { display: grid; grid-template-columns: 8rem minmax(0, 1fr); padding: 0; border: 0 }
  td:empty { display: none }
  td::before { content: attr(data-heading); color: #5a6570 }
}
"""
THE_TEST = (
    "<h2>The test</h2><p>In the shaded part the model runs free: it is given the inputs, and no "
    "measured output. A fit of 100% is perfect; 0% is no better than the mean.</p>"
)


def render(summary: Summary, title: str) -> str:
    result = summary.result
    parts = [
        f"<h1>{escape(title)}</h1><p>{escape(summary.extent)}</p>",
        *(f'<p class="finding">{escape(finding.message)}</p>' for finding in result.findings),
        *(f'<p class="note">{escape(note)}</p>' for note in summary.notes),
    ]
    if result.pairs:
        parts += [
            "<h2>Gain, lag and dead time</h2>",
            _table(map(summary.cells, result.pairs)),
        ]
    parts.append(THE_TEST if result.is_tested else "<h2>The log</h2>")
    parts.append(_embed(_signals(summary)))
    if any(pair.supported for pair in result.pairs):
        parts += ["<h2>Response to a step of one unit</h2>", _embed(_responses(summary))]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{STYLE}</style>"
        f"<script>{get_plotlyjs()}</script>{''.join(parts)}</html>"
    )


def _table(rows: Iterable[Iterable[str]]) -> str:
    """Each cell carries its heading, since a narrow screen shows a row as a list."""

    def row(cells: Iterable[str]) -> str:
        headed = zip(HEADINGS, map(escape, cells), strict=True)
        return "<tr>" + "".join(f'<td data-heading="{h}">{cell}</td>' for h, cell in headed)

    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    return f"<table><thead><tr>{head}</thead><tbody>{''.join(map(row, rows))}</tbody></table>"


def _signals(summary: Summary) -> go.Figure:
    result, record = summary.result, summary.result.record
    titles = [f"{name} ({unit})" if unit else name for name, unit in summary.units.items()]
    figure = make_subplots(
        len(titles),
        shared_xaxes=True,
        vertical_spacing=0.22 / len(titles),
        subplot_titles=[escape(title, quote=False) for title in titles],
        row_heights=[2 if name in record.outputs else 1 for name in summary.units],
    )
    unit, time = _time_axis(len(record), record.period)

    def draw(row: int, name: str, values: Array, **line: str) -> None:
        shown, place = _extremes(values), {"row": row, "col": 1, "showlegend": row == 1}
        figure.add_scatter(x=time[shown], y=values[shown], line=line, name=name, **place)

    for row, values in enumerate(record.y.T, 1):
        draw(row, "logged", values, color=MEASURED)
        if result.pairs:
            # An unstable model must not flatten the plot of what was measured.
            reach = np.ptp(np.nan_to_num(values, nan=np.nanmean(values)))
            run = result.predicted[:, row - 1]
            run = np.where(abs(run - np.nanmean(values)) < 2 * reach, run, np.nan)
            draw(row, "model", run, color=MODEL)
    for row, values in enumerate(np.hstack([record.u, record.context]).T, len(record.outputs) + 1):
        draw(row, "logged", values, color=INPUT, shape="hv")
    if result.is_tested:
        figure.add_vrect(time[result.split], time[-1], fillcolor=MODEL, opacity=0.07, line_width=0)
    figure.update_xaxes(title_text=f"time ({unit})", row=len(titles))
    return figure.update_layout(height=120 + 130 * (len(titles) + len(record.outputs)))


def _responses(summary: Summary) -> go.Figure:
    pairs = [pair for pair in summary.result.pairs if pair.supported]
    titles = [escape(f"{pair.input} → {pair.output}", quote=False) for pair in pairs]
    figure = make_subplots(len(pairs), subplot_titles=titles, vertical_spacing=0.4 / len(pairs))
    for row, pair in enumerate(pairs, 1):
        place = {"row": row, "col": 1}
        steps = round((pair.dead_time + 6 * pair.lag) / pair.period)
        response = pair.response if pair.horizon else pair.response[: max(steps, 10)]
        unit, time = _time_axis(len(response), pair.period)
        line = {"color": DOUBTFUL if pair.doubt else MODEL}
        figure.add_scatter(x=time, y=response, line=line, name="", showlegend=False, **place)
        figure.update_xaxes(title_text=f"time ({unit})", **place)
        figure.update_yaxes(title_text=escape(summary.units[pair.output], quote=False), **place)
    return figure.update_layout(height=40 + 240 * len(pairs))


def _time_axis(rows: int, period: float) -> tuple[str, Array]:
    units = (("days", 86_400), ("h", 3600), ("min", 60))
    unit, length = next((pair for pair in units if rows * period >= 5 * pair[1]), ("s", 1))
    return unit, np.arange(rows, dtype=float) * period / length


def _extremes(values: Array) -> NDArray[np.intp]:
    """Return the rows to draw: the lowest and highest of each stretch, so that no peak is lost."""
    stride = -(-2 * len(values) // MOST_POINTS)
    starts = np.arange(0, len(values) - stride + 1, stride)
    blocks = values[: len(starts) * stride].reshape(-1, stride)
    lowest = np.nan_to_num(blocks, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(blocks, nan=-np.inf).argmax(axis=1)
    return np.union1d(starts + lowest, starts + highest)


def _embed(figure: go.Figure) -> str:
    figure.update_traces(mode="lines", line_width=1.5)
    figure.update_annotations(font_size=14)
    figure.update_layout(template="plotly_white", margin={"l": 45, "r": 5, "t": 60, "b": 50})
    figure.update_layout(legend={"orientation": "h", "y": 1, "yref": "container", "yanchor": "top"})
    config = {"displaylogo": False, "showSendToCloud": False}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config=config))
