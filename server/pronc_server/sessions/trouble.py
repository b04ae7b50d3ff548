"""What counts as trouble. The page's order, the metrics' cap and the alerts all follow this.

It is the session's conditions, and what only the server can see.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

from pronc_control import conditions
from pronc_server.sessions.status import Status

KINDS = (
    *("damaged", "outside_limits", "silent"),
    *(kind for kind in conditions.KINDS if kind != "alarm"),
    *("fallback", "worse_than_baseline"),
)
"""The gravest first."""

SILENCE = "the plant has stopped sending steps, and did not leave"
SILENT_PERIODS = 3
LEAST_SILENCE = 10.0
"""Seconds. Another replica's view of a session may be a few seconds old."""
SILENCE_WITHOUT_PERIOD = 300.0
GRACE_STEPS = 1000
"""Learning costs something before it saves anything."""
TOLERATED_REGRET = 0.05
"""As a share of all that the plant has cost."""


class Trouble(NamedTuple):
    kind: str
    text: str
    signal: str = ""
    since: float | None = None
    """On the plant's clock."""


class TroubleStanding(NamedTuple):
    status: Status
    troubles: list[Trouble]
    """The gravest first. Several signals may each have one of a kind."""

    @classmethod
    def of(cls, status: Status, now: float) -> Self:
        """A plant that has left on purpose is in no trouble."""
        if status.damage:
            return cls(status, [Trouble("damaged", status.damage)])
        troubles = _troubles(status, now) if status.attached else ()
        return cls(status, sorted(troubles, key=lambda trouble: KINDS.index(trouble.kind)))

    def rank(self) -> tuple[int, bool, str]:
        """Trouble first, then running plants, then those that have left; by name within each."""
        gravity = KINDS.index(self.troubles[0].kind) if self.troubles else len(KINDS)
        return gravity, not self.status.attached, self.status.name


def overdue(now: float, last: float | None, opened: float | None, period: float | None) -> bool:
    """Whether a step should have come by now, after the last or after the session was opened."""
    patience = max(SILENT_PERIODS * period, LEAST_SILENCE) if period else SILENCE_WITHOUT_PERIOD
    known = [time for time in (last, opened) if time is not None]
    return now - max(known, default=now) > patience


def is_live(status: Status, now: float) -> bool:
    return status.attached and not overdue(now, status.last_seen, status.opened, status.period)


def _troubles(status: Status, now: float) -> Iterator[Trouble]:
    for kind, signal, text, since in status.conditions:
        yield Trouble("outside_limits" if kind == "alarm" else kind, text, signal, since)
    if not is_live(status, now):
        text = SILENCE if status.steps else "the plant opened the session, and has sent no step"
        yield Trouble("silent", text, since=status.plant_time)
    if status.driver == "fallback":
        yield Trouble("fallback", "the client acted alone", since=status.driver_since)
    elif status.driver == "safe" and status.mode in ("learning", "frozen", "shadow"):
        text = f"the safe values are applied: {status.reason}"
        yield Trouble("fallback", text, since=status.driver_since)
    if status.mode in ("learning", "frozen") and (measure := _worse_than_baseline(status)):
        yield Trouble("worse_than_baseline", f"it has cost more than its baseline ({measure})")


def _worse_than_baseline(status: Status) -> str:
    """Return by what measure it is, or "". A trial counts only if its whole interval does."""
    if status.trial and (saving := status.trial.result.per_step):
        return "measured in a trial" if saving.high < 0 else ""
    tolerated = TOLERATED_REGRET * abs(status.mean_cost or 0.0) * status.steps
    worse = status.steps >= GRACE_STEPS and status.regrets.get("baseline", 0.0) > tolerated
    return "measured" if worse else ""
