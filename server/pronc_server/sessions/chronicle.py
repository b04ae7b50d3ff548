"""Turns what changes in a session into events, and folds their repeats."""

from typing import Any, NamedTuple

from pronc_control.conditions import Condition
from pronc_control.controller import Controller
from pronc_control.state import Stateful, stored
from pronc_server import metrics
from pronc_server.sessions.journal import Journal
from pronc_server.sessions.trouble import SILENCE
from pronc_server.sessions.watch import DRIVERS, Driver, Watch

TOLD_IN_FULL = 6
"""How many events of a burst on one topic are told before the rest are folded."""
QUIET_STEPS = 50
"""A topic with no event for this long has ended its burst."""
BURST_GROWTH = 4
"""Past those told in full, a burst is told again each time that it has grown by this factor."""


class Notice(NamedTuple):
    step: int
    kind: str
    text: str
    plant_time: float | None


class Chronicle(Stateful):
    """A long burst is told at its 24th, 96th, 384th ... event and at its last, with a count."""

    STATE = stored("silent", "bursts")

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.silent = False
        """Whether a silence has been told, and its end has not."""
        self.bursts: dict[str, dict[str, Any]] = {}
        """By topic: the `count` of events, how many were `told`, and the `last`."""
        self._conditions: tuple[Condition, ...] = ()
        self._driver: Driver | None = None
        self._failures = self._solve_failures = 0

    def settle(self, controller: Controller, driver: Driver | None) -> None:
        """Take a state as told."""
        assert controller.recovery is not None
        self._conditions, self._driver = controller.conditions, driver
        self._failures = controller.recovery.failures
        self._solve_failures = controller.recovery.unsolved

    def update(self, step: int, controller: Controller, watch: Watch, reason: str) -> None:
        """Tell what a step has changed."""
        if self.bursts:
            self._end_bursts(before=step - QUIET_STEPS)
        if controller.conditions is not self._conditions:
            self._compare(step, controller.conditions, watch.time)
        self._count_failures(step, controller, watch.time)
        before, self._driver = self._driver, watch.driver
        if watch.driver and before not in (None, watch.driver):
            why = f": {reason}" if reason and watch.driver != "plant" else ""
            text = DRIVERS[watch.driver] + why
            self.tell("source", Notice(step, "source", text, watch.driver_since))

    def fall_silent(self, step: int, since: float | None) -> None:
        if not self.silent:
            self.silent = self._journal.unpublished = self._journal.wants_checkpoint = True
            self.tell("silent", Notice(step, "silent", SILENCE, since))

    def end_silence(self, step: int, since: float | None, now: float) -> None:
        self.fall_silent(step, since)
        self.silent, self._journal.wants_checkpoint = False, True
        length = "" if since is None else f", after {now - since:,.0f} s"
        self.tell("silent", Notice(step, "cleared", f"the plant sends steps again{length}", now))

    def close(self, step: int) -> None:
        """Tell what was held back, as no more steps are to come."""
        self.silent = False
        self._end_bursts(before=step + 1)

    def tell(self, topic: str, notice: Notice) -> None:
        burst = self.bursts.setdefault(topic, {"count": 0, "told": 0})
        count = burst["count"] = burst["count"] + 1
        burst["last"] = notice
        if count <= TOLD_IN_FULL or count == BURST_GROWTH * burst["told"]:
            self._note(burst)

    def _compare(self, step: int, conditions: tuple[Condition, ...], now: float | None) -> None:
        before = {f"{c.kind} {c.signal}": c for c in self._conditions}
        after = {f"{c.kind} {c.signal}": c for c in conditions}
        self._conditions = conditions
        for topic, condition in before.items():
            if topic not in after:
                self.tell(topic, Notice(step, "cleared", f"no longer so: {condition.text}", now))
        for topic, condition in after.items():
            if topic not in before:
                kind = "alarm" if condition.kind == "alarm" else "fault"
                self.tell(topic, Notice(step, kind, condition.text, condition.since))

    def _count_failures(self, step: int, controller: Controller, now: float | None) -> None:
        recovery = controller.recovery
        assert recovery is not None
        if recovery.failures > self._failures:
            metrics.LEARNER_FAILURES.inc()
            text = f"the learner failed: {recovery.failure}"
            self.tell("learner", Notice(step, "fault", text, now))
        if recovery.unsolved > self._solve_failures:
            metrics.SOLVE_FAILURES.inc(recovery.unsolved - self._solve_failures)
        self._failures, self._solve_failures = recovery.failures, recovery.unsolved

    def _end_bursts(self, before: int) -> None:
        for topic, burst in list(self.bursts.items()):
            if burst["last"][0] < before:
                del self.bursts[topic]
                if burst["told"] < burst["count"]:
                    self._note(burst)

    def _note(self, burst: dict[str, Any]) -> None:
        step, kind, text, plant_time = burst["last"]
        if folded := burst["count"] - burst["told"] - 1:
            text += f" (and {folded:,} such changes before this one, not listed)"
        burst["told"] = burst["count"]
        self._journal.note(step, kind, text, plant_time=plant_time)
