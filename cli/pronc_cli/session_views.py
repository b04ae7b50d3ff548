"""Sessions, laid out for a terminal."""

import sys
import time
from datetime import datetime

from rich.console import Console
from rich.table import Table

from pronc_api.convert import MODES, SOURCES, config_from_wire
from pronc_api.v1 import sessions_pb2 as wire
from pronc_control.config import Signal


def print_list(reply: wire.ListSessionsResponse) -> None:
    if not reply.sessions:
        print("There are no sessions yet. `pronc simulate lds` makes one.")
        return
    table = _table("session", "controller", "mode", "source", "steps", "mean cost", "last seen")
    for status in reply.sessions:
        table.add_row(
            status.name,
            status.controller,
            MODES[status.mode],
            SOURCES.get(status.source, ""),
            str(status.steps),
            _mean_cost(status),
            _last_seen(status),
        )
    _console().print(table)


def print_session(reply: wire.GetSessionResponse) -> None:
    status, config = reply.status, config_from_wire(reply.config, stored=True)
    facts = [
        ("session", status.name),
        ("mode", MODES[status.mode]),
        ("source", _with_reason(SOURCES.get(status.source, ""), status.reason)),
        ("controller", f"{status.controller}, with {status.authority:.0%} of the authority"),
        ("learner", _with_reason(status.phase, status.phase_reason)),
        ("baseline", config.baseline.kind),
        ("alarm", status.alarm),
        ("steps", str(status.steps)),
        ("last seen", _last_seen(status)),
        ("mean cost", _mean_cost(status)),
        *(("regret", _regret(regret)) for regret in status.regrets),
        *(("input", _signal(signal)) for signal in config.inputs),
        *(("output", _signal(signal)) for signal in config.outputs),
        *(("context", _signal(signal)) for signal in config.context),
        ("snapshots", "at steps " + ", ".join(str(point.step) for point in reply.snapshots)),
    ]
    summary = Table.grid(padding=(0, 2))
    for label, text in facts:
        if text:
            summary.add_row(label, text)
    events = _table("time", "step", "event")
    for event in reply.events:
        when = datetime.fromtimestamp(event.time).isoformat(" ", timespec="seconds")
        events.add_row(when, str(event.step), event.text)
    _console().print(summary, "", events)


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


def _mean_cost(status: wire.SessionStatus) -> str:
    return f"{status.mean_cost:.4g}" if status.HasField("mean_cost") else ""


def _last_seen(status: wire.SessionStatus) -> str:
    if not status.HasField("last_seen"):
        return "never"
    seconds = max(time.time() - status.last_seen, 0)
    units = [(86_400, "days"), (3600, "h"), (60, "min")]
    size, unit = next((pair for pair in units if seconds >= 2 * pair[0]), (1, "s"))
    return f"{seconds / size:.0f} {unit} ago" + ("" if status.attached else ", and left")


def _regret(regret: wire.Regret) -> str:
    interval = f", {regret.low:+.4g} to {regret.high:+.4g}" if regret.HasField("low") else ""
    return f"{regret.value:+.4g} against {regret.comparator} ({regret.basis}{interval})"


def _signal(signal: Signal) -> str:
    settings = signal.model_dump(exclude={"name", "unit"}, exclude_defaults=True)
    unit = f" ({signal.unit})" if signal.unit else ""
    return _with_reason(signal.name + unit, ", ".join(f"{k} {v}" for k, v in settings.items()))
