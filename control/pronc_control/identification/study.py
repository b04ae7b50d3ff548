"""Fit a model to the first part of a record, test it on the rest, and judge each of its gains."""

from collections.abc import Iterator

import numpy as np

from pronc_control.identification import findings as checks
from pronc_control.identification.findings import STEP_TEST, Finding, doubt_about
from pronc_control.identification.habits import is_busy
from pronc_control.identification.horizon import allow_for_slow_modes, unbounded_gains
from pronc_control.identification.pace import MOST_STEPS, PacedModel, fit_at_its_pace
from pronc_control.identification.reaction import fit_reaction
from pronc_control.identification.record import Record
from pronc_control.identification.results import RELIABLE_FIT, Identification, Pair, fit_score
from pronc_control.identification.step_test import fit_step_test, is_step_test

TRAINING_PERCENT = 70


def identify(logged: Record) -> Identification:
    record = logged.without_spikes()
    spikes = int(np.isnan(record.y).sum() - np.isnan(logged.y).sum())
    split = TRAINING_PERCENT * len(record) // 100
    if is_step_test(record, split):
        return fit_step_test(record, spikes)
    training, predicted = record[:split], np.full_like(record.y, np.nan)
    scores: dict[str, float | None] = dict.fromkeys(record.outputs)
    findings = checks.unusable(record, training)
    if checks.rules_out_all(findings, record):
        return Identification(record, spikes, split, record.period, predicted, scores, [], findings)

    early, ambiguities = checks.same_row_answers(training[training.busiest(MOST_STEPS)])
    record = record.with_earlier(early)
    training = record[:split]
    findings += checks.inputs_in_step(training)
    findings += checks.closed_loops(training[training.busiest(MOST_STEPS)])
    pairs: list[Pair] = []
    for j, name in enumerate(record.outputs):
        hopeless = all(doubt_about(findings, source, name) for source in record.inputs)
        # Averaging rows would mix a controller's moves with the plant's answers.
        model = PacedModel(training, j, 1) if hopeless else fit_at_its_pace(training, j)
        predicted[:, j] = model.free_run(record, split)
        scores[name] = fit_score(record.y[:, j], predicted[:, j])
        if not hopeless:
            findings += _poor_fit(record, j, split, scores[name])
        judged = [*_pairs(model, training, j, findings + ambiguities)]
        judged = allow_for_slow_modes(model.record, j, judged, from_rest=False)
        pairs += _with_second_opinion(judged, training, j, model.stride)
    findings += unbounded_gains(pairs, findings) + ambiguities
    period = min(pair.period for pair in pairs)
    return Identification(record, spikes, split, period, predicted, scores, pairs, findings)


def _poor_fit(record: Record, output: int, split: int, score: float | None) -> Iterator[Finding]:
    name, y = record.outputs[output], record.y[:, output]
    if score is not None and score >= RELIABLE_FIT:
        return
    if checks.integrates(record[:split], output):
        yield checks.not_settled(record.inputs, name)
    elif score is None or np.nanstd(y[split:]) < 0.1 * np.nanstd(y[:split]):
        message = (
            f"The model of {name!r} is untested, and so unreliable: that output hardly moves in "
            "the last 30% of the log, or is missing there. Record another step at the end."
        )
        yield Finding("untested", message, record.inputs, (name,))
    else:
        message = (
            f"The model of {name!r} is unreliable: on rows that it has not seen, its fit is below "
            f"{RELIABLE_FIT:.0f}%. Either the log has too few steps, or something that is not in "
            f"it moves this output. {STEP_TEST} Log any measured disturbance too, as context."
        )
        yield Finding("poor fit", message, record.inputs, (name,))


def _pairs(
    model: PacedModel, record: Record, output: int, findings: list[Finding]
) -> Iterator[Pair]:
    name, period = record.outputs[output], model.stride * record.period
    blur = (period - record.period) / 2  # a block's mean is this much older than its last row
    for source, found in zip(record.inputs, model.responses, strict=True):
        (low, high), shape = found.gain_range, found.shape
        doubt = doubt_about(findings, source, name)
        if doubt in ("", "untested", "open loop only"):
            if low <= 0 <= high:
                doubt = "no clear effect"
            elif not shape.settled:
                doubt = "not settled"
        times = shape.lag * period, max(shape.dead_time * period - blur, 0.0)
        yield Pair(source, name, shape.gain, (low, high), *times, doubt, found.values, period)


def _with_second_opinion(pairs: list[Pair], record: Record, output: int, stride: int) -> list[Pair]:
    """Widen the range of each input that may have moved between the rows, to hold a second fit's.

    A sample of such an input is a noisy measure of what the plant got. That makes the gain too
    small in a fit of each next change, and the model cannot tell; over the whole curve it cancels.
    """
    busy = [
        i
        for i, pair in enumerate(pairs)
        if pair.supported and not pair.horizon and is_busy(record.u[:, i])
    ]
    if not busy:
        return pairs
    curve = fit_reaction(record[record.busiest(MOST_STEPS * stride)], output, from_rest=False)
    ends = np.transpose([curve.gains - curve.margins, curve.gains + curve.margins]).tolist()
    return [pair.widened(*ends[i]) if i in busy else pair for i, pair in enumerate(pairs)]
