"""Fit a model to the first part of a record, test it on the rest, and judge each of its gains."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from pronc_control.arrays import Array
from pronc_control.identification import findings as checks
from pronc_control.identification.findings import STEP_TEST, Finding
from pronc_control.identification.pace import MOST_STEPS, PacedModel, fit_at_its_pace
from pronc_control.identification.record import Record

TRAINING_PERCENT = 70
RELIABLE_FIT = 50.0
FEWEST_STEPS = 40
"""To learn from, for each input."""


@dataclass(frozen=True)
class Pair:
    """How an output answers a step of an input. Times are in seconds."""

    input: str
    output: str
    gain: float
    gain_range: tuple[float, float]
    lag: float
    dead_time: float
    doubt: str
    """Why these figures are not to be relied on; empty if they are."""
    response: Array
    """To a step of one unit."""
    period: float
    """Between the values of `response`."""

    @property
    def supported(self) -> bool:
        """Whether the figures mean anything, if only roughly."""
        return self.doubt in ("", "uncertain gain", "untested")


@dataclass(frozen=True)
class Identification:
    record: Record
    """As it was used, without its spikes."""
    spikes: int
    split: int
    """The first row that the model has not seen."""
    period: float
    """The quickest model's: the record's, or a multiple of it for a slow plant."""
    predicted: Array
    """The free run; NaN before `split`."""
    fit: dict[str, float | None]
    pairs: list[Pair]
    findings: list[Finding]


def identify(logged: Record) -> Identification:
    record = logged.without_spikes()
    spikes = int(np.isnan(record.y).sum() - np.isnan(logged.y).sum())
    split = TRAINING_PERCENT * len(record) // 100
    training, predicted = record[:split], np.full_like(record.y, np.nan)
    scores: dict[str, float | None] = dict.fromkeys(record.outputs)
    findings = list(_too_few_rows(training)) or list(checks.still_signals(record, training))
    if all(_doubt(findings, *pair) for pair in product(record.inputs, record.outputs)):
        return Identification(record, spikes, split, record.period, predicted, scores, [], findings)

    findings += checks.inputs_in_step(training)
    findings += checks.closed_loops(training[training.busiest(MOST_STEPS)])
    pairs: list[Pair] = []
    for j, name in enumerate(record.outputs):
        hopeless = all(_doubt(findings, source, name) for source in record.inputs)
        # Averaging rows would mix a controller's moves with the plant's answers.
        model = PacedModel(training, j, 1) if hopeless else fit_at_its_pace(training, j)
        predicted[:, j] = model.free_run(record, split)
        scores[name] = _fit(record.y[:, j], predicted[:, j])
        if not hopeless:
            findings += _poor_fit(record, j, split, scores[name])
        pairs += _pairs(model, record, name, findings)
    findings += [
        checks.not_settled((pair.input,), pair.output)
        for pair in pairs
        if pair.doubt == "not settled" and not _doubt(findings, pair.input, pair.output)
    ]
    period = min(pair.period for pair in pairs)
    return Identification(record, spikes, split, period, predicted, scores, pairs, findings)


def _too_few_rows(training: Record) -> Iterator[Finding]:
    needed = FEWEST_STEPS * len(training.inputs)
    if training.complete_rows < needed:
        message = (
            f"Too few rows: the first 70% of the log has {training.complete_rows} with every "
            f"signal present, and a model needs at least {needed}. Record for longer, with a row "
            "about every tenth of the plant's lag."
        )
        yield Finding("too few rows", message, training.inputs, training.outputs)


def _fit(y: Array, predicted: Array) -> float | None:
    """100 (1 - |y - predicted| / |y - mean of y|), over the rows that have both."""
    both = np.isfinite(y + predicted)
    if checks.is_constant(y[both]):
        return None
    error, spread = y[both] - predicted[both], y[both] - y[both].mean()
    return float(100 * (1 - np.linalg.norm(error) / np.linalg.norm(spread)))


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


def _pairs(model: PacedModel, record: Record, name: str, findings: list[Finding]) -> Iterator[Pair]:
    period = model.stride * record.period
    blur = (period - record.period) / 2  # a block's mean is this much older than its last row
    for source, effect in zip(record.inputs, model.effects, strict=True):
        (low, high), shape = effect.gain_range, effect.shape
        doubt = _doubt(findings, source, name)
        if doubt in ("", "untested"):
            if low <= 0 <= high:
                doubt = "no clear effect"
            elif not shape.settled:
                doubt = "not settled"
            elif not effect.is_clear:
                doubt = doubt or "uncertain gain"
        times = shape.lag * period, max(shape.dead_time * period - blur, 0.0)
        yield Pair(source, name, shape.gain, (low, high), *times, doubt, effect.response, period)


def _doubt(findings: list[Finding], source: str, target: str) -> str:
    return next((f.cause for f in findings if source in f.inputs and target in f.outputs), "")
