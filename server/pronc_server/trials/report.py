"""The savings report: one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator
from html import escape

from pronc_api.v1 import trials_pb2 as wire
from pronc_server.trials import plots, words

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d252c; background: white; max-width: 46rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 }
h2 { font-size: 1.1rem; margin: 2rem 0 .4rem }
.verdict { font-size: 1.3rem; font-weight: 600; margin: 1.5rem 0 .5rem }
.caution { border-left: 4px solid #d9590b; background: #fdf3ec; padding: .5rem .9rem }
.note { color: #5a6570; margin: .2rem 0 }
table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem 0 .3rem .8rem; border-bottom: 1px solid #dde2e6; text-align: right;
         white-space: nowrap; font-variant-numeric: tabular-nums }
tr > :first-child { padding-left: 0; text-align: left; white-space: normal }
svg { display: block; overflow: visible }
.axes { margin-left: 4rem }
text { font-size: 12px; fill: #5a6570 }
.learner { color: #1f6fb2; fill: currentColor }
.baseline { color: #b8500a; fill: white }
circle, .mean { stroke: currentColor; stroke-width: 1.5 }
.mean.baseline { stroke-dasharray: 5 4 }
.grid { stroke: #dde2e6 }
.zero { stroke: #1d252c }
.band { stroke: #a9cbe8; stroke-width: 16 }
.spoiled { fill: #eceff1 }
"""
LEGEND = (
    '<p class="note"><span class="learner">● learner</span> &nbsp; '
    '<span class="baseline">○ baseline</span> &nbsp; Lines are means. Grey turns are left out.</p>'
)
METHOD = (
    "The learner and the baseline, which is the controller that ran the plant before, took turns "
    "in an order drawn by lot. So weather and load had the same chance of favouring either. The "
    "start of each turn is not measured, as the turn before still shows in it. In each round the "
    "baseline's cost is compared with the learner's, after a correction for the recorded "
    "conditions that is worked out from the other rounds. The interval comes from how much the "
    "rounds disagree, and is meant to hold the true figure nine times in ten. Where stored heat or "
    "charge outlasts the unmeasured start, it passes from one side to the other, and the interval "
    "is stretched in the direction in which the figure was still moving."
)


def render(savings: wire.GetSavingsResponse) -> str:
    title = escape(f"Savings of {savings.session}")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{STYLE}</style>"
        f"<h1>{title}</h1>{''.join(_body(savings))}</html>"
    )


def _body(savings: wire.GetSavingsResponse) -> Iterator[str]:
    if savings.turns:
        yield f'<p class="note">{words.dates(savings.start, savings.end)}</p>'
    yield f'<p class="verdict">{words.verdict(savings)}</p>'
    if savings.HasField("saving"):
        yield plots.interval(savings.saving, savings.low, savings.high, words.percent)
    yield from (f"<p>{escape(sentence)}</p>" for sentence in words.findings(savings))
    yield from (f'<p class="caution">{escape(caution)}</p>' for caution in words.cautions(savings))
    if rows := [*words.comparison(savings)]:
        yield "<h2>How each side ran the plant</h2><table>"
        yield _row("th", ("", "learner", "baseline"))
        yield from (_row("td", row) for row in rows)
        yield "</table>"
    if any(not turn.left_out for turn in savings.turns):
        unit = escape(f", in {savings.cost_unit}") if savings.cost_unit else ""
        yield f"<h2>The cost of a step in each turn{unit}</h2>{LEGEND}"
        yield plots.costs(savings.turns, adjusted=False)
        if savings.adjusted_for:
            yield "<h2>The same, corrected to equal conditions</h2>"
            yield plots.costs(savings.turns, adjusted=True)
    if savings.left_out:
        yield f"<h2>Turns left out</h2>{_list(words.left_out(savings))}"
    yield f"<h2>Method</h2><p>{METHOD}</p>"
    yield _list(f"From {words.date(t.start)} UTC: {words.turns(t)}." for t in savings.trials)


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"
