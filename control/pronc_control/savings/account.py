"""The answer to "how much did it save, and are you sure?", from a tally of the turns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from pronc_control.savings import spoilage
from pronc_control.savings.conduct import Conduct, conduct
from pronc_control.savings.estimate import MIN_ROUNDS, Turns, estimate
from pronc_control.savings.tally import Sums, Tally, mean, stack
from pronc_control.steps import Turn
from pronc_control.trial import Interval, Schedule, Side, Standing


@dataclass(slots=True)
class TurnRecord:
    """A turn that has ended, or a run of turns from which no step is stored."""

    schedule: Schedule
    numbers: range
    sums: Sums | None = None
    left_out: str = spoilage.NO_STEPS
    """Why, or empty if it is counted."""
    side: Turn = ""
    cost: float = math.nan
    adjusted_cost: float = math.nan

    @property
    def start(self) -> float:
        return self.schedule.begins(self.numbers.start)

    @property
    def end(self) -> float:
        return self.schedule.begins(self.numbers.stop)

    @property
    def round(self) -> tuple[Schedule, int]:
        return self.schedule, self.numbers.start // self.schedule.round_turns


@dataclass(slots=True)
class Settlement:
    entries: list[TurnRecord]
    rounds: int = 0
    conduct: dict[Side, Conduct] = field(default_factory=dict)
    per_step: Interval | None = None
    share: Interval | None = None
    learner_steps: int = 0
    """In all of the learner's turns, but for those at which a mode or an outage kept it out."""
    adjusted_for: list[str] = field(default_factory=list)
    wait: float | None = None
    """With no figure, how much longer the running trial needs, if it can add to these dates."""

    @property
    def left_out(self) -> Counter[str]:
        turns = Counter[str]()
        for entry in self.entries:
            if entry.left_out:
                turns[entry.left_out] += entry.numbers.stop - entry.numbers.start
        return turns


def settle(
    tally: Tally, standing: Standing, since: float = -math.inf, until: float = math.inf
) -> Settlement:
    """Compare the sides over the turns that have ended, and were measured between two times."""
    entries = [
        entry
        for schedule in standing.schedules
        for entry in _entries(tally, schedule, schedule.ended(standing.time, since, until))
    ]
    rounds = list(_counted_rounds(entries))
    account = Settlement(entries, len(rounds))
    if rounds:
        account.conduct = {side: _conduct(entries, side) for side in ("learner", "baseline")}
    if len(rounds) >= MIN_ROUNDS:
        _estimate(account, rounds, tally.covariates)
    elif standing.running:
        account.wait = _wait(standing, account, since, until)
    return account


def _entries(tally: Tally, schedule: Schedule, numbers: range) -> Iterator[TurnRecord]:
    turns = {key.number: s for key, s in tally.turns.items() if key.trial_start == schedule.start}
    turns = {number: turns[number] for number in sorted(turns) if number in numbers}
    periodic = tally.config.period is not None
    causes = spoilage.causes(stack([*turns.values()]), periodic=periodic) if turns else []
    expected = numbers.start
    for (number, sums), cause in zip(turns.items(), causes, strict=True):
        if number > expected:
            yield TurnRecord(schedule, range(expected, number))
        expected, cost = number + 1, float(mean(sums.cost))
        yield TurnRecord(
            schedule, range(number, expected), sums, cause, schedule.side(number), cost
        )
    if numbers.stop > expected:
        yield TurnRecord(schedule, range(expected, numbers.stop))


def _counted_rounds(entries: Sequence[TurnRecord]) -> Iterator[list[TurnRecord]]:
    good = [entry for entry in entries if not entry.left_out]
    for _, group in groupby(good, lambda entry: entry.round):
        turns = list(group)
        if len({turn.side for turn in turns}) == 2:
            yield turns
        else:
            last = entries[-1]
            over = last.round != turns[0].round or not last.numbers.stop % last.schedule.round_turns
            for turn in turns:
                turn.left_out = spoilage.NO_PARTNER if over else spoilage.UNFINISHED


def _conduct(entries: Sequence[TurnRecord], side: Side) -> Conduct:
    own = [entry for entry in entries if entry.side == side]
    counted = [entry for entry in own if not entry.left_out]
    seconds = sum(entry.schedule.measured for entry in counted)
    return conduct(_stack(counted), seconds, alarms=int(_stack(own).alarms.sum()))


def _estimate(
    account: Settlement, rounds: Sequence[list[TurnRecord]], names: Sequence[str]
) -> None:
    counted = [entry for turns in rounds for entry in turns]
    sums = _stack(counted)
    # A shorter washout was either chosen to outlast the plant's memory, or is too brief to tell.
    comparable = [entry.schedule.washout >= entry.schedule.measured for entry in counted]
    found = estimate(
        Turns(
            cost=mean(sums.cost),
            rise=np.nan_to_num(mean(sums.cost) - mean(sums.washout_cost)) * comparable,
            covariates=mean(sums.circumstances),
            baselines=np.array([entry.side == "baseline" for entry in counted]),
            round=np.repeat(np.arange(len(rounds)), [len(turns) for turns in rounds]),
            length=np.array([entry.schedule.measured for entry in counted]),
        )
    )
    account.per_step, account.share = found.per_step, found.share
    own = _stack([entry for entry in account.entries if entry.side == "learner"])
    account.learner_steps = int((own.steps - own.halted - own.alone - own.usurped).clip(0).sum())
    account.adjusted_for = list(dict.fromkeys(names[column] for column in found.used))
    for entry, cost in zip(counted, found.adjusted.tolist(), strict=True):
        entry.adjusted_cost = cost


def _wait(standing: Standing, account: Settlement, since: float, until: float) -> float | None:
    """Return how long the missing rounds will take, if no more turns are spoiled."""
    schedule, missing = standing.schedules[-1], MIN_ROUNDS - account.rounds
    length = schedule.round_turns * schedule.block
    if schedule.start is None or standing.time is None:
        return missing * length
    now = schedule.number(max(standing.time, since))
    current, place = divmod(now, schedule.round_turns)
    begun = [entry for entry in account.entries if entry.round == (schedule, current)]
    sides = {entry.side for entry in begun if entry.left_out == spoilage.UNFINISHED}
    sides |= {*map(schedule.side, range(now, now - place + schedule.round_turns))}
    if len(sides) < 2 or not all(entry.left_out for entry in begun):
        current += 1  # this round cannot count, or has been counted
    ready = schedule.start + (current + missing) * length
    return ready - standing.time if ready <= until else None


def _stack(entries: Sequence[TurnRecord]) -> Sums:
    return stack([entry.sums for entry in entries if entry.sums])
