"""A trial's messages in plain words, for the terminal and for the report."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from pronc_api.v1 import trials_pb2 as wire

Figures = wire.GetSavingsResponse | wire.TrialStanding

LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
NAMED_TURNS = 10
SHORT_SECONDS = 600
"""A shorter stretch is dated to the second."""
NOTABLE_SHARE = 0.01
"""Of the time. A learner that is out of range for this much more than the baseline is named."""


def span(seconds: float) -> str:
    units = (("days", 86_400), ("h", 3600), ("min", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("s", 1))
    return f"{number(seconds / length)} {unit}"


def date(seconds: float, *, to_the_second: bool = False) -> str:
    if not 0 <= seconds < LAST_DATE:
        return f"{seconds:g} s"
    clock = "%H:%M:%S" if to_the_second else "%H:%M"
    return datetime.fromtimestamp(seconds, UTC).strftime(f"%Y-%m-%d {clock}")


def dates(start: float, end: float) -> str:
    first, last = (date(time, to_the_second=end - start < SHORT_SECONDS) for time in (start, end))
    return f"{first} to {last} UTC"


def number(value: float, /) -> str:
    """Three figures, or the whole part of a larger number."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(share: float, /) -> str:
    """A small share keeps its first figure, so that an end of an interval never reads as zero."""
    decimals = min(math.ceil(-math.log10(abs(share))) - 2, 4) if share else 0
    return f"{share:.{max(decimals, 1)}%}"


def is_rate(unit: str) -> bool:
    """Whether a cost is a power or is per unit of time, so that its sum is not in that unit."""
    return bool(re.fullmatch(r"[kMG]?W|.*/ ?(s|min|h|hr|hour|d|day)", unit))


def turns(schedule: wire.TrialSchedule) -> str:
    return (
        f"turns of {span(schedule.block)}, measured after the first {span(schedule.washout)}; "
        f"the baseline has 1 in {schedule.round_turns}"
    )


def verdict(figures: Figures) -> str:
    """Say which side cost less. It is a saving or a loss only if its interval excludes zero."""
    if figures.basis != "measured":
        return "No figure yet" if figures.HasField("wait") else "No figure"
    per_step, write = figures.per_step, number
    value, low, high, unit = per_step.value, per_step.low, per_step.high, " a step"
    if figures.HasField("saving"):
        value, low, high, write, unit = figures.saving, figures.low, figures.high, percent, ""
    if low > 0:
        return f"The learner saved {write(value)}{unit} ({_between(low, high, write)})"
    if high < 0:
        return f"The learner cost {write(-value)} more{unit} ({_between(-high, -low, write)})"
    ends = f"a loss of {write(-low)} to a saving of {write(high)}{unit}"
    return f"No clear difference (90% interval: from {ends})"


def standing_lines(standing: wire.TrialStanding) -> list[tuple[str, str]]:
    """Return labelled lines for a session that has had a trial."""
    schedule = standing.schedule
    if schedule.HasField("end"):
        state = f"ran from {dates(schedule.start, schedule.end)}"
    elif standing.turn:
        ends = date(standing.turn_ends, to_the_second=schedule.block < SHORT_SECONDS)
        state = f"it is the {standing.turn}'s turn until {ends} UTC"
    else:
        state = "begins with the next step"
    if standing.basis == "measured":
        basis = ", measured by trial"
    else:
        basis = f": it needs {span(standing.wait)} more" if standing.HasField("wait") else ""
    return [("trial", f"{state}; {turns(schedule)}"), ("saving", verdict(standing) + basis)]


def findings(savings: wire.GetSavingsResponse) -> Iterator[str]:
    """Yield the sentences that follow the verdict."""
    if savings.basis != "measured":
        yield savings.reason
        if savings.HasField("wait"):
            yield f"The trial needs {span(savings.wait)} more, if no turn is spoiled."
        return
    unit = f" {savings.cost_unit}".rstrip()
    step, total = (
        f"{number(i.value)}{unit} ({number(i.low)} to {number(i.high)})"
        for i in (savings.per_step, savings.total)
    )
    sign = " Below zero is a loss." if savings.per_step.low < 0 else ""
    over = f"over the {savings.learner_steps:,} steps of the learner's turns"
    if is_rate(savings.cost_unit):
        yield f"The saving is {step} on average, {over}.{sign}"
    else:
        yield f"The saving adds up to {total} {over}, at {step} a step.{sign}"
    if not savings.HasField("saving"):
        yield "There is no share, because the baseline's cost cannot be told from zero."
    adjusted = f", adjusted for {', '.join(savings.adjusted_for)}" if savings.adjusted_for else ""
    yield f"Measured by trial over {savings.rounds} rounds{adjusted}."


def cautions(savings: wire.GetSavingsResponse) -> Iterator[str]:
    """Yield what the learner did worse than the baseline, besides the cost."""
    learner, baseline = savings.learner, savings.baseline
    if learner.out_of_range > baseline.out_of_range + NOTABLE_SHARE:
        shares = f"{percent(learner.out_of_range)} of the time, against"
        yield f"The learner was out of range {shares} {percent(baseline.out_of_range)}."
    if learner.alarms * baseline.turns > baseline.alarms * learner.turns:
        yield f"Alarms: {learner.alarms} in its turns, and {baseline.alarms} in the baseline's."


def comparison(savings: wire.GetSavingsResponse) -> Iterator[tuple[str, str, str]]:
    """Yield the rows of a table: a label, the learner's figure and the baseline's."""
    if not savings.rounds:
        return
    sides = savings.learner, savings.baseline
    yield from _row("turns counted", sides, "turns")
    yield from _row(_with_unit("cost of a step, not adjusted", savings.cost_unit), sides, "cost")
    yield from _row("time out of range", sides, "out_of_range", percent)
    yield from _row("alarms", sides, "alarms")
    for outputs in zip(*(side.outputs for side in sides), strict=True):
        name, unit = outputs[0].name, outputs[0].unit
        yield from _row(_with_unit(f"{name}: mean", unit), outputs, "mean", "{:,.5g}".format)
        if len(savings.learner.outputs) > 1 and any(side.out_of_range for side in outputs):
            yield from _row(f"{name}: time out of range", outputs, "out_of_range", percent)
        yield from _row(_with_unit(f"{name}: how far out, when out", unit), outputs, "excess")
    for inputs in zip(*(side.inputs for side in sides), strict=True):
        name, unit = inputs[0].name, inputs[0].unit
        yield from _row(f"{name}: starts a day", inputs, "starts_per_day")
        yield from _row(_with_unit(f"{name}: travel a day", unit), inputs, "travel_per_day")


def left_out(savings: wire.GetSavingsResponse) -> Iterator[str]:
    """Name the latest turns that are not counted, and count the rest by cause."""
    spoiled = [turn for turn in savings.turns if turn.left_out]
    for turn in spoiled[-NAMED_TURNS:]:
        whose = f" ({turn.side})" if turn.side else ""
        yield f"{dates(turn.start, turn.end)}{whose}: {turn.left_out}"
    if sum(savings.left_out.values()) > NAMED_TURNS:
        for cause, count in sorted(savings.left_out.items()):
            yield f"{count:,} in all: {cause}"


def _between(low: float, high: float, write: Callable[[float], str]) -> str:
    return f"90% interval: {write(low)} to {write(high)}"


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def _row(
    label: str, sides: tuple[Any, ...], field: str, write: Callable[[float], str] = number
) -> Iterator[tuple[str, str, str]]:
    """Yield nothing where neither side has the figure."""
    optional = sides[0].DESCRIPTOR.fields_by_name[field].has_presence
    learner, baseline = (
        write(getattr(side, field)) if not optional or side.HasField(field) else "-"
        for side in sides
    )
    if (learner, baseline) != ("-", "-"):
        yield label, learner, baseline
