"""Whose turn it is, when the learner and the baseline take turns to measure the saving.

Turns come in rounds. The baseline has one turn of each round, at a random place, and the learner
has the rest. The order is a function of the plant's clock alone, so nothing that happens to the
plant or to a server can change it, and that is what makes the comparison fair.
"""

import hashlib
import math
from typing import Any, Literal, NamedTuple, Self

from pronc_control.sensors import LARGEST
from pronc_control.settings import InvalidInputError
from pronc_control.state import Stateful, stored
from pronc_control.steps import Turn

Side = Literal["learner", "baseline"]

MAX_TRIALS = 100
"""How many of a session's trials are remembered. One more displaces the oldest."""


class Schedule(NamedTuple):
    """One trial. Times and lengths are seconds on the plant's clock."""

    block: float
    """The length of a turn."""
    washout: float
    """The start of each turn, which is not measured: the turn before still shows in it."""
    round_turns: int = 2
    """Two for a balanced trial, and more for an audit."""
    seed: int = 0
    start: float | None = None
    """The time of its first step, once there has been one."""
    end: float | None = None
    """The time of its last step, once it has been stopped."""

    @property
    def measured(self) -> float:
        return self.block - self.washout

    def number(self, time: float) -> int:
        """Return the number of the turn that a time lies in, counted from 0."""
        assert self.start is not None
        return math.floor((time - self.start) / self.block)

    def begins(self, number: int) -> float:
        assert self.start is not None
        return self.start + number * self.block

    def ended(self, now: float | None, since: float = -math.inf, until: float = math.inf) -> range:
        """Return the numbers of the turns that are over, and were measured between two times."""
        last = now if self.end is None else self.end
        if self.start is None or last is None or until < self.start:
            return range(0)
        first = math.ceil(max(min(since, last) - self.washout - self.start, 0) / self.block)
        stop = max(self.number(min(last, until)), 0)
        return range(min(first, stop), stop)

    def side(self, number: int) -> Side:
        round_number, place = divmod(number, self.round_turns)
        # Stored trials depend on this draw, so it cannot rest on a library's generator.
        lot = hashlib.sha256(f"{self.seed} {self.start!r} {round_number}".encode()).digest()
        return "baseline" if int.from_bytes(lot) % self.round_turns == place else "learner"


class Interval(NamedTuple):
    """A measured figure, and the ends of its 90% interval."""

    value: float
    low: float
    high: float


class Result(NamedTuple):
    """What the latest turns have shown."""

    turns: int = -1
    """How many turns had ended when this was worked out."""
    share: Interval | None = None
    """The saving as a share of the baseline's cost. Negative is a loss."""
    per_step: Interval | None = None
    """The saving in the cost's unit. A baseline that costs nothing has this, but no share."""
    ready: float | None = None
    """While there is no figure, when the running trial can give one."""


class Standing(NamedTuple):
    """What an operator is told about a session's trials."""

    schedules: tuple[Schedule, ...]
    """Oldest first. There is at least one."""
    time: float | None
    """The plant's clock at the last step."""
    turn: Turn
    result: Result

    @property
    def running(self) -> bool:
        return self.schedules[-1].end is None

    @property
    def turns(self) -> int:
        """How many have ended, in all of the trials."""
        return sum(schedule.ended(self.time).stop for schedule in self.schedules)

    @property
    def turn_ends(self) -> float | None:
        if not self.turn or self.time is None:
            return None
        schedule = self.schedules[-1]
        return schedule.begins(schedule.number(self.time) + 1)

    @property
    def wait(self) -> float | None:
        """Seconds until `result.ready`."""
        if not self.turn or self.result.ready is None or self.time is None:
            return None
        return max(self.result.ready - self.time, 0)

    @classmethod
    def load(cls, plain: Any) -> Self:
        """Rebuild one that has been through JSON."""
        schedules, time, turn, (turns, share, per_step, ready) = plain
        result = Result(turns, share and Interval(*share), per_step and Interval(*per_step), ready)
        return cls(tuple(Schedule(*schedule) for schedule in schedules), time, turn, result)


class Trial(Stateful):
    """A session's trials, of which the last may be running. Call `advance` at every step."""

    STATE = stored("standing")

    def __init__(self) -> None:
        self.schedules: list[Schedule] = []
        self.time: float | None = None
        self.turn: Turn = ""
        """Whose turn the last step was, whatever the mode."""
        self.result = Result()
        """Whoever holds the history keeps this up to date."""
        self._number: int | None = None

    @property
    def running(self) -> bool:
        return bool(self.schedules) and self.schedules[-1].end is None

    @property
    def standing(self) -> Standing | None:
        """None if there has never been a trial."""
        if not self.schedules:
            return None
        return Standing(tuple(self.schedules), self.time, self.turn, self.result)

    @standing.setter
    def standing(self, plain: Any) -> None:
        known = Standing.load(plain) if plain else Standing((), None, "", Result())
        schedules, self.time, self.turn, self.result = known
        self.schedules, self._number = list(schedules), None

    def start(self, schedule: Schedule) -> None:
        """Begin with the next step."""
        if self.running:
            raise InvalidInputError("trial: one is running already; stop it first")
        self.schedules = [*self.schedules, schedule][-MAX_TRIALS:]
        self.result, self._number = self.result._replace(turns=-1), None

    def stop(self) -> None:
        if not self.running:
            raise InvalidInputError("trial: none is running")
        last = self.schedules.pop()
        if last.start is not None:
            self.schedules.append(last._replace(end=self.time))
        self.turn = ""

    def advance(self, time: float) -> None:
        """Move to a step's time. A step that has none stays in the turn of the step before."""
        if not (self.running and abs(time) < LARGEST):
            return
        self.time, schedule = float(time), self.schedules[-1]
        if schedule.start is None:
            schedule = self.schedules[-1] = schedule._replace(start=self.time)
        if (number := schedule.number(time)) != self._number:
            self._number, self.turn = number, schedule.side(number)
