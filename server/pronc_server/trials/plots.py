"""The report's plots, as SVG. Widths are percentages, so that text keeps its size on a phone."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from pronc_api.v1 import trials_pb2 as wire
from pronc_server.trials import words

TOP, BOTTOM = 16, 176
"""The pixels between which costs are drawn."""


def interval(value: float, low: float, high: float, write: Callable[[float], str]) -> str:
    """Draw the saving and its interval beside zero."""
    x = _scale(min(low, 0), max(high, 0), 12, 88)
    return _svg(
        78,
        "The saving and its interval, beside zero",
        f'<line class="grid" x1="0" x2="100%" y1="38" y2="38"/>'
        f'<line class="zero" x1="{x(0):.2f}%" x2="{x(0):.2f}%" y1="24" y2="56"/>'
        f'<line class="band" x1="{x(low):.2f}%" x2="{x(high):.2f}%" y1="38" y2="38"/>'
        f'<circle class="learner" cx="{x(value):.2f}%" cy="38" r="6"/>'
        f'<text x="{x(value):.2f}%" y="18" text-anchor="middle">{write(value)}</text>'
        f'<text x="{x(0):.2f}%" y="72" text-anchor="middle">no saving</text>',
    )


def costs(turns: Sequence[wire.TrialTurn], *, adjusted: bool) -> str:
    """Draw a mark for each turn. Both kinds of plot have the same scale, to be compared by eye."""
    counted = [turn for turn in turns if not turn.left_out]
    both = [turn.cost for turn in counted]
    both += [turn.adjusted_cost for turn in counted if turn.HasField("adjusted_cost")]
    levels = _levels(min(both), max(both))
    low, high = levels[0], levels[-1]
    x, y = _scale(turns[0].start, turns[-1].end, 0, 100), _scale(low, high, BOTTOM, TOP + 8)
    parts = [
        f'<rect class="spoiled" x="{x(turn.start):.2f}%" width="{x(turn.end) - x(turn.start):.2f}%"'
        f' y="{TOP}" height="{BOTTOM - TOP + 8}"><title>{turn.left_out}</title></rect>'
        for turn in turns
        if turn.left_out
    ]
    for level in levels:
        parts.append(_across("grid", y(level)))
        parts.append(f'<text x="-8" y="{y(level) + 4:.1f}" text-anchor="end">{level:.6g}</text>')
    radius = 4.5 if len(turns) < 100 else 2
    for side in sorted({turn.side for turn in counted}):
        own = [(t, t.adjusted_cost if adjusted else t.cost) for t in counted if t.side == side]
        parts.append(_across(f"mean {side}", y(fmean(cost for _, cost in own))))
        parts += [
            f'<circle class="{side}" cx="{x((turn.start + turn.end) / 2):.2f}%" cy="{y(cost):.1f}"'
            f' r="{radius}"><title>{words.dates(turn.start, turn.end)}: {cost:.4g}</title></circle>'
            for turn, cost in own
        ]
    for place, anchor, time in (("0", "start", turns[0].start), ("100%", "end", turns[-1].end)):
        label = words.date(time)
        parts.append(f'<text x="{place}" y="{BOTTOM + 26}" text-anchor="{anchor}">{label}</text>')
    return f'<div class="axes">{_svg(BOTTOM + 32, "The cost of each turn", "".join(parts))}</div>'


def _levels(low: float, high: float) -> list[float]:
    """Return a few round values that take in these two."""
    reach = max(high - low, 1e-4 * abs(high)) or 1
    decade = 10.0 ** math.floor(math.log10(reach / 4))
    step = next(size * decade for size in (1, 2, 5, 10, 20) if size * decade >= reach / 4)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _across(kind: str, y: float) -> str:
    return f'<line class="{kind}" x1="0" x2="100%" y1="{y:.1f}" y2="{y:.1f}"/>'


def _scale(low: float, high: float, first: float, last: float) -> Callable[[float], float]:
    if high == low:
        return lambda _: (first + last) / 2
    return lambda value: first + (last - first) * (value - low) / (high - low)


def _svg(height: int, label: str, body: str) -> str:
    return f'<svg role="img" aria-label="{label}" width="100%" height="{height}">{body}</svg>'
