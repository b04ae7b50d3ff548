"""Sessions, laid out for a terminal."""

import math
import sys
import time
from datetime import datetime
from itertools import zip_longest

from rich.console import Console
from rich.table import Table

from pronc_api.convert import MODES, SOURCES, config_from_wire
from pronc_api.v1 import sessions_pb2 as wire
from pronc_cli.columns import align
from pronc_control.config import Signal
from pronc_server.sessions.watch import DRIVERS
from pronc_server.trials import words

HEADINGS = "session", "controller", "mode", "driver", "steps", "mean cost", "last seen", "trouble"
MOST_FOLDED_ROWS = 200
"""A table that folds its cells to fit takes a second for each 2,000 rows."""


def print_list(reply: wire.ListSessionsResponse) -> None:
    if not reply.sessions:
        print("There are no sessions yet. `pronc simulate house` makes one.")
        return
    rows = [
        (
            status.name,
            status.controller,
            _mode(status),
            status.driver if _is_running(status) else "",
            str(status.steps),
            _mean_cost(status),
            _last_seen(status),
            ", ".join(dict.fromkeys(condition.kind for condition in status.conditions)),
        )
        for status in reply.sessions
    ]
    if len(rows) > MOST_FOLDED_ROWS:
        print(align([HEADINGS, *rows]))
        return
    table = _table(*HEADINGS)
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def print_session(reply: wire.GetSessionResponse) -> None:
    status, config = reply.status, config_from_wire(reply.config, stored=True)
    snapshots = ", ".join(str(point.step) for point in reply.snapshots)
    facts = [
        ("session", status.name),
        ("mode", _mode(status)),
        ("driver", _driver(status)),
        *(("trouble", _condition(condition)) for condition in status.conditions),
        ("source", _with_reason(SOURCES.get(status.source, ""), status.reason)),
        ("controller", _controller(status)),
        ("learner", _with_reason(status.phase, status.phase_reason)),
        ("baseline", config.baseline.kind),
        ("steps", str(status.steps)),
        ("last seen", _last_seen(status)),
        ("mean cost", _mean_cost(status)),
        ("out of range", _out_of_range(status)),
        ("failed solves", str(status.solve_failures or "")),
        *(words.standing_lines(status.trial) if status.HasField("trial") else ()),
        *(("regret", _regret(regret)) for regret in status.regrets),
        *(("input", _signal(signal)) for signal in config.inputs),
        *(("output", _signal(signal)) for signal in config.outputs),
        *(("context", _signal(signal)) for signal in config.context),
        ("snapshots", f"at steps {snapshots}" if snapshots else "none"),
    ]
    summary = Table.grid(padding=(0, 2))
    for label, text in facts:
        if text:
            summary.add_row(label, text)
    events = _table("plant's time", "step", "event", "by")
    for event in reply.events:
        when = event.plant_time if event.HasField("plant_time") else event.time
        events.add_row(_date(when), str(event.step), event.text, event.by)
    _console().print(summary, "", events)


def print_plan(reply: wire.GetPlanResponse, session: wire.GetSessionResponse) -> None:
    """A row has the outputs expected at a time, and the inputs planned from then on."""
    status, config, plan = session.status, config_from_wire(session.config, stored=True), reply.plan
    if not reply.HasField("plan"):
        learner = _with_reason(status.phase, status.phase_reason)
        print(f"{status.name} has no plan now.\nmode: {_mode(status)}\nlearner: {learner}")
        return
    columns = {}
    for signal, column in zip(config.inputs, plan.u.columns, strict=True):
        columns[_label(signal)] = [f"{value:.4g}" for value in column.values]
    for j, output in enumerate(config.outputs):
        y, spread, low, high = (
            table.columns[j].values
            for table in (plan.y, plan.deviation, plan.keep_low, plan.keep_high)
        )
        expected = (f"{value:.4g} ± {sd:.2g}" for value, sd in zip(y, spread, strict=False))
        columns[_label(output)] = ["", *expected]
        if any(ranges := [_range(*ends) for ends in zip(low, high, strict=False)]):
            columns[f"{output.name}: range"] = ["", *ranges]
    for context, column in zip(config.context, plan.context.columns, strict=False):
        columns[_label(context)] = ["", *(f"{value:.4g}" for value in column.values)]
    table = _table("plant's time" if config.period else "step", *columns)
    for k, cells in enumerate(zip_longest(*columns.values(), fillvalue="")):
        when = _date(plan.time + k * config.period) if config.period else str(plan.step + k)
        table.add_row(when, *cells)
    lead = _with_reason(f"The plan of {status.name}", plan.binding) + "."
    if not _is_running(status):
        lead += " It is that of the last step: the plant sends no more."
    elif status.driver != "learner":
        lead += f" It is not applied: {_driver(status)}."
    _console().print(lead, "", table, sep="\n")


def _console() -> Console:
    """Names are users' text, so nothing is read as markup; in a pipe, nothing is cut short."""
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _with_reason(text: str, reason: str) -> str:
    return f"{text}: {reason}" if reason else text


def _date(seconds: float) -> str:
    """In local time, with its offset. A plant's clock may show what is no date at all."""
    try:
        return datetime.fromtimestamp(seconds).astimezone().isoformat(" ", timespec="seconds")
    except (ValueError, OverflowError, OSError):
        return f"{seconds:g} s"


def _mode(status: wire.SessionStatus) -> str:
    if any(condition.kind == "damaged" for condition in status.conditions):
        return "not known"
    return MODES[status.mode] + ("" if status.mode_taken else ", not yet taken by the plant")


def _is_running(status: wire.SessionStatus) -> bool:
    """Whether the plant is sending steps, so that what the last one said is still so."""
    return status.attached and all(condition.kind != "silent" for condition in status.conditions)


def _controller(status: wire.SessionStatus) -> str:
    acts = MODES[status.mode] in ("learning", "frozen")
    share = f"with {status.authority:.0%} of the authority" if acts else "not acting"
    return status.controller and f"{status.controller}, {share}"


def _driver(status: wire.SessionStatus) -> str:
    if status.driver and not _is_running(status):
        return f"not known; at the last step: {status.driver}"
    since = f", since {_date(status.driver_since)}" if status.HasField("driver_since") else ""
    return DRIVERS[status.driver] + since if status.driver else ""


def _condition(condition: wire.Condition) -> str:
    since = f", since {_date(condition.since)}" if condition.HasField("since") else ""
    return f"{condition.kind}: {condition.text}{since}"


def _out_of_range(status: wire.SessionStatus) -> str:
    known = status.HasField("out_of_range")
    return f"{words.percent(status.out_of_range)} of the steps" if known else ""


def _range(low: float, high: float) -> str:
    if math.isfinite(low) and math.isfinite(high):
        return f"{low:g} to {high:g}"
    if math.isfinite(low):
        return f"from {low:g}"
    return f"up to {high:g}" if math.isfinite(high) else ""


def _mean_cost(status: wire.SessionStatus) -> str:
    known = status.HasField("mean_cost")
    return f"{status.mean_cost:.4g} {status.cost_unit}".rstrip() if known else ""


def _last_seen(status: wire.SessionStatus) -> str:
    if not status.HasField("last_seen"):
        return "never"
    seconds = max(time.time() - status.last_seen, 0)
    units = [(86_400, "days"), (3600, "h"), (60, "min")]
    size, unit = next((pair for pair in units if seconds >= 2 * pair[0]), (1, "s"))
    return f"{seconds / size:.0f} {unit} ago" + ("" if status.attached else ", and left")


def _regret(regret: wire.Regret) -> str:
    return f"{regret.value:+.4g} against {regret.comparator} ({regret.basis})"


def _label(signal: Signal) -> str:
    return f"{signal.name} ({signal.unit})" if signal.unit else signal.name


def _signal(signal: Signal) -> str:
    settings = signal.model_dump(exclude={"name", "unit"}, exclude_defaults=True)
    return _with_reason(_label(signal), ", ".join(f"{k} {v}" for k, v in settings.items()))
