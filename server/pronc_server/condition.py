"""The few facts about a controller whose changes an operator wants to hear of."""

from collections.abc import Iterator
from typing import NamedTuple

from pronc_control.controller import Controller
from pronc_control.steps import Source


class Condition(NamedTuple):
    source: Source | None
    fault: str
    alarm: str
    tripped: bool
    failures: int


def condition_of(controller: Controller) -> Condition:
    health, failsafe = controller.health, controller.failsafe
    failures = failsafe.failures if failsafe else 0
    alarm, tripped = "; ".join(health.alarms.beyond.values()), bool(health.alarms.tripped)
    return Condition(controller.source, health.fault, alarm, tripped, failures)


def events(before: Condition, now: Condition, reason: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each event. A lasting trouble is told once, at its start."""
    if now.fault and not before.fault:
        yield "fault", now.fault
    if now.alarm and not before.tripped:
        yield "alarm", now.alarm
    if before.source not in (None, now.source):
        yield "source", f"the source is {now.source}" + (f": {reason}" if reason else "")
