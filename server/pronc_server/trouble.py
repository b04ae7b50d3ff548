"""What counts as trouble. The page's order, the metrics' cap and the alerts all follow this."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self, get_args

from pronc_server.status import Status

Kind = Literal["outside_limits", "silent", "fallback", "worse_than_baseline"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The gravest first."""

SILENT_PERIODS = 3
LEAST_SILENCE = 10.0
"""Seconds. Another replica's view of a session may be a few seconds old."""
SILENCE_WITHOUT_PERIOD = 300.0
GRACE_STEPS = 1000
"""Learning costs something before it saves anything."""
TOLERATED_REGRET = 0.05
"""As a share of all that the plant has cost."""


class Trouble(NamedTuple):
    kind: Kind
    text: str


class Standing(NamedTuple):
    status: Status
    troubles: list[Trouble]

    @classmethod
    def of(cls, status: Status, now: float) -> Self:
        """A plant that has left on purpose is never in trouble."""
        return cls(status, list(_troubles(status, now)) if status.attached else [])

    def rank(self) -> tuple[int, bool, str]:
        """Trouble first, then running plants, then those that have left; by name within each."""
        gravity = KINDS.index(self.troubles[0].kind) if self.troubles else len(KINDS)
        return gravity, not self.status.attached, self.status.name


def _troubles(status: Status, now: float) -> Iterator[Trouble]:
    if status.alarm:
        yield Trouble("outside_limits", status.alarm)
    if status.last_seen is not None and now - status.last_seen > _patience(status):
        yield Trouble("silent", "the plant has stopped sending steps, and did not leave")
    if status.source == "fallback":
        yield Trouble("fallback", "the client acted alone")
    elif status.source == "safe" and status.mode in ("learning", "frozen", "shadow"):
        yield Trouble("fallback", f"the safe values are applied: {status.reason}")
    if basis := _worse_than_baseline(status):
        yield Trouble("worse_than_baseline", f"it has cost more than its baseline ({basis})")


def _patience(status: Status) -> float:
    if status.period is None:
        return SILENCE_WITHOUT_PERIOD
    return max(SILENT_PERIODS * status.period, LEAST_SILENCE)


def _worse_than_baseline(status: Status) -> str:
    """Return on what basis it is, or "". An estimate counts only if its whole interval does."""
    if status.steps < GRACE_STEPS or status.mode not in ("learning", "frozen"):
        return ""
    tolerated = TOLERATED_REGRET * abs(status.mean_cost or 0.0) * status.steps
    if "baseline" in status.regrets:
        return "measured" if status.regrets["baseline"] > tolerated else ""
    return "estimated" if status.estimate and status.estimate.low > tolerated else ""
