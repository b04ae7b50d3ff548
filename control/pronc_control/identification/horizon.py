"""How far into a step response the log can see."""

import math
from dataclasses import replace

import numpy as np

from pronc_control.arrays import Array
from pronc_control.identification.findings import Finding, not_settled, steps_too_short
from pronc_control.identification.habits import usual_hold
from pronc_control.identification.record import Record
from pronc_control.identification.response import describe, is_within
from pronc_control.identification.results import Pair
from pronc_control.identification.slow_mode import PlausibleResponses

EFFECT_TOLERANCE = 0.25
"""An effect that is given in place of a gain must be known to within this share."""
FEWEST_STEPS = 8


def allow_for_slow_modes(
    record: Record, output: int, pairs: list[Pair], *, from_rest: bool
) -> list[Pair]:
    """Widen each input's range. If that leaves its gain unclear, give an earlier effect instead."""
    times = record.period * np.arange(len(record))
    responses = {
        i: np.interp(times, pair.period * np.arange(len(pair.response)), pair.response)
        for i, pair in enumerate(pairs)
        if pair.supported
    }
    if not responses:
        return pairs
    plausible = PlausibleResponses(record, output, responses, from_rest=from_rest)

    # Past the length of a step, a response is more the model's than the log's.
    longest = min(usual_hold(record.y[:, output]), len(record) / 2)
    judged = list(pairs)
    for i, response in responses.items():
        judged[i] = pairs[i].widened(*plausible.range(i))
        if judged[i].is_clear and not plausible.outlasts_the_log(i):
            continue
        steps = _horizons(pairs[i].dead_time / record.period, longest)
        known = (
            s for s in steps if is_within(plausible.range(i, s), response[s], EFFECT_TOLERANCE)
        )
        if step := next(known, None):
            judged[i] = _cut_short(pairs[i], response[: step + 1], record.period)
        else:
            judged[i] = replace(judged[i], doubt=judged[i].doubt or "uncertain gain")
    return judged


def _horizons(dead_time: float, longest: float) -> list[int]:
    """Return the powers of two, from the top, that leave enough of a response to tune a loop by."""
    shortest = max(FEWEST_STEPS, 3 * dead_time)
    return [2**power for power in range(int(math.log2(longest)), 0, -1) if 2**power >= shortest]


def _cut_short(pair: Pair, response: Array, period: float) -> Pair:
    effect, lag, dead_time, _ = describe(response)
    return replace(
        pair,
        gain=effect,
        gain_range=(-math.inf, math.inf),
        lag=lag * period,
        dead_time=dead_time * period,
        doubt=pair.doubt or "steps too short",
        response=response,
        period=period,
        horizon=(len(response) - 1) * period,
    )


def unbounded_gains(pairs: list[Pair], findings: list[Finding]) -> list[Finding]:
    """Return a finding for each pair whose final gain the log does not show, if it has none yet."""
    explained = {name for f in findings if f.cause == "not settled" for name in f.outputs}
    unsettled = [p for p in pairs if p.doubt == "not settled" and p.output not in explained]
    return [not_settled((pair.input,), pair.output) for pair in unsettled] + [
        steps_too_short(pair.input, pair.output) for pair in pairs if pair.horizon
    ]
