"""Trials and their accounts as the messages of `trials.proto`."""

import math
from typing import Any

from pronc_api.v1 import trials_pb2 as wire
from pronc_control.config import Config
from pronc_control.savings.account import Settlement, TurnRecord
from pronc_control.savings.conduct import Conduct
from pronc_control.savings.estimate import MIN_ROUNDS
from pronc_control.trial import Interval, Schedule, Standing

LISTED_TURNS = 2000


def schedule_to_wire(schedule: Schedule) -> wire.TrialSchedule:
    block, washout, round_turns, _seed, start, end = schedule
    return wire.TrialSchedule(
        block=block, washout=washout, round_turns=round_turns, start=start, end=end
    )


def standing_to_wire(standing: Standing | None) -> wire.TrialStanding | None:
    if standing is None:
        return None
    schedule, result = standing.schedules[-1], standing.result
    return wire.TrialStanding(
        schedule=schedule_to_wire(schedule),
        turn=standing.turn,
        turn_ends=standing.turn_ends,
        wait=standing.wait,
        **_figures(result.share, result.per_step),
    )


def account_to_wire(name: str, config: Config, account: Settlement) -> wire.GetSavingsResponse:
    entries, per_step, steps = account.entries, account.per_step, account.learner_steps
    sides = {side: _conduct(config, conduct) for side, conduct in account.conduct.items()}
    return wire.GetSavingsResponse(
        session=name,
        cost_unit=config.cost_unit,
        **_figures(account.share, per_step),
        total=per_step and _interval(Interval(*(steps * end for end in per_step))),
        learner_steps=steps,
        reason="" if per_step else _reason(account),
        wait=account.wait,
        rounds=account.rounds,
        adjusted_for=account.adjusted_for,
        learner=sides.get("learner"),
        baseline=sides.get("baseline"),
        trials=map(schedule_to_wire, dict.fromkeys(entry.schedule for entry in entries)),
        start=entries[0].start if entries else None,
        end=entries[-1].end if entries else None,
        turns=map(_turn, entries[-LISTED_TURNS:]),
        left_out={cause: min(count, 2**32 - 1) for cause, count in account.left_out.items()},
    )


def _figures(share: Interval | None, per_step: Interval | None) -> dict[str, Any]:
    return {
        "basis": "measured" if per_step else "none",
        "per_step": per_step and _interval(per_step),
        **dict(zip(("saving", "low", "high"), share or (), strict=False)),
    }


def _interval(interval: Interval) -> wire.Interval:
    return wire.Interval(**interval._asdict())


def _reason(account: Settlement) -> str:
    if account.entries or account.wait is not None:
        return (
            f"A figure takes {MIN_ROUNDS} rounds of turns, and these dates have {account.rounds}."
        )
    return "Only a trial measures a saving, and none has turns in these dates: see `pronc trial`."


def _turn(entry: TurnRecord) -> wire.TrialTurn:
    return wire.TrialTurn(
        start=entry.start,
        end=entry.end,
        side=entry.side,
        cost=_known(entry.cost),
        adjusted_cost=_known(entry.adjusted_cost),
        left_out=entry.left_out,
    )


def _conduct(config: Config, conduct: Conduct) -> wire.Conduct:
    return wire.Conduct(
        turns=conduct.turns,
        steps=conduct.steps,
        cost=conduct.cost,
        out_of_range=_known(conduct.any_outside),
        alarms=conduct.alarms,
        outputs=[
            wire.OutputConduct(
                name=signal.name,
                unit=signal.unit,
                mean=_known(conduct.y[j]),
                out_of_range=_known(conduct.outside[j]),
                excess=_known(conduct.excess[j]),
            )
            for j, signal in enumerate(config.outputs)
        ],
        inputs=[
            wire.InputConduct(
                name=signal.name,
                unit=signal.unit,
                starts_per_day=conduct.starts_per_day[i],
                travel_per_day=conduct.travel_per_day[i],
            )
            for i, signal in enumerate(config.inputs)
        ],
    )


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
