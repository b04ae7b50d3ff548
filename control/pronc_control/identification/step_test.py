"""A log with too few steps to hold any back: all of it is fitted, and nothing is tested."""

import math

import numpy as np

from pronc_control.identification import findings as checks
from pronc_control.identification.findings import STEP_TEST, Finding, doubt_about
from pronc_control.identification.habits import steps_in
from pronc_control.identification.horizon import allow_for_slow_modes, unbounded_gains
from pronc_control.identification.pace import SLOW
from pronc_control.identification.reaction import Reaction, fit_reaction
from pronc_control.identification.record import Record, is_constant
from pronc_control.identification.response import first_order
from pronc_control.identification.results import RELIABLE_FIT, Identification, Pair, fit_score
from pronc_control.identification.slow_mode import MOST_ROWS

MOST_STEPS = 2
"""Of each input: up, and perhaps back down."""
RESPONSE_POINTS = 200


def is_step_test(record: Record, split: int) -> bool:
    steps = [steps_in(u) for u in record.u.T]
    testable = all(rows[0] < split <= rows[-1] for rows in steps if rows)
    return not testable and max(map(len, steps)) <= MOST_STEPS


def fit_step_test(record: Record, spikes: int) -> Identification:
    findings = checks.unusable(record, record)
    fitted, pairs = np.full_like(record.y, np.nan), []
    if not checks.rules_out_all(findings, record):
        findings += checks.inputs_in_step(record)
        coarse, _ = record.coarsen(math.ceil(len(record) / MOST_ROWS), through=len(record) - 1)
        for j, name in enumerate(record.outputs):
            if is_constant(record.y[:, j]):
                continue
            reaction = fit_reaction(record, j, from_rest=True)
            fitted[:, j] = reaction.fitted
            findings.append(_verdict(record, name, fit_score(record.y[:, j], reaction.fitted)))
            judged = [_pair(record, i, name, reaction, findings) for i in range(len(record.inputs))]
            pairs += allow_for_slow_modes(coarse, j, judged, from_rest=True)
    findings += unbounded_gains(pairs, findings)
    fit = dict.fromkeys(record.outputs)
    quickest = min((pair.lag + pair.dead_time for pair in pairs if pair.supported), default=0.0)
    period = record.period * 2 ** int(np.log2(max(2 * quickest / record.period / SLOW, 1)))
    return Identification(record, spikes, len(record), period, fitted, fit, pairs, findings)


def _pair(record: Record, i: int, output: str, reaction: Reaction, findings: list[Finding]) -> Pair:
    gain, margin = float(reaction.gains[i]), float(reaction.margins[i])
    lag, dead_time = float(reaction.lags[i]), float(reaction.dead_times[i])
    doubt = doubt_about(findings, record.inputs[i], output)
    if doubt == "untested" and 2 * lag + dead_time > len(record) - steps_in(record.u[:, i])[0]:
        doubt = "not settled"
    elif doubt == "untested" and margin >= abs(gain):
        doubt = "no clear effect"
    rows, apart = np.linspace(0, dead_time + 6 * lag, RESPONSE_POINTS, retstep=True)
    return Pair(
        input=record.inputs[i],
        output=output,
        gain=gain,
        gain_range=(gain - margin, gain + margin),
        lag=lag * record.period,
        dead_time=dead_time * record.period,
        doubt=doubt,
        response=gain * first_order(rows, lag, dead_time),
        period=float(apart) * record.period,
    )


def _verdict(record: Record, output: str, score: float | None) -> Finding:
    if score is None or score < RELIABLE_FIT:
        message = (
            f"{output!r} does not follow the step as a lag behind a dead time would. Either the "
            f"step is small beside the noise, or something else moves this output. {STEP_TEST}"
        )
        return Finding("poor fit", message, record.inputs, (output,))
    message = (
        f"The model of {output!r} is untested: the log has too few steps to hold any back, so a "
        f"lag behind a dead time was fitted to all of it, and follows it to {score:.0f}%. To test "
        "it, step each input up and down at least twice."
    )
    return Finding("untested", message, record.inputs, (output,))
