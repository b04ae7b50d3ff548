"""The ways in which a log can fail to support a model, each with what to record instead."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pronc_control.arrays import Array
from pronc_control.identification.habits import is_erratic, kicks
from pronc_control.identification.record import Record, is_constant

FEWEST_ROWS = 40
"""To learn from, for each input."""
TOGETHER = 0.98
"""The correlation beyond which two inputs' effects cannot be told apart."""
FEEDBACK = 0.9
"""The share of an input's moves that, if the outputs explain it, leaves nothing to learn from."""
FEEDBACK_LAGS = 3
INTEGRATING = 0.8
"""The share of an output's rate of change that the inputs must explain."""
STRETCHES = 12
"""Into which a log is cut, to see whether a signal's level wanders."""
AWAY = 0.05
"""An output that is far from its usual level for this share of the time has a setpoint that moves,
as with a night setback."""

STEP_TEST = (
    "Record it with the loop in manual: step each input up and down at least twice, at different "
    "times, and hold each level until the outputs have nearly settled."
)

Cause = Literal[
    "too few rows",
    "input never moved",
    "output never moved",
    "inputs moved together",
    "closed loop",
    "open loop only",
    "poor fit",
    "untested",
    "not settled",
    "steps too short",
]


class Finding(NamedTuple):
    """A reason to distrust the gains from `inputs` to `outputs`."""

    cause: Cause
    message: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def doubt_about(findings: list[Finding], source: str, target: str) -> str:
    return next((f.cause for f in findings if source in f.inputs and target in f.outputs), "")


def rules_out_all(findings: list[Finding], record: Record) -> bool:
    return all(doubt_about(findings, *pair) for pair in product(record.inputs, record.outputs))


def unusable(whole: Record, training: Record) -> list[Finding]:
    """Return what is wrong with the log before any model is fitted."""
    return list(_too_few_rows(training)) or list(_still_signals(whole, training))


def _too_few_rows(training: Record) -> Iterator[Finding]:
    needed = FEWEST_ROWS * len(training.inputs)
    if training.complete_rows < needed:
        message = (
            f"Too few rows: the part of the log to learn from has {training.complete_rows} with "
            f"every signal present, and a model needs at least {needed}. Record for longer, with a "
            "row about every tenth of the plant's lag."
        )
        yield Finding("too few rows", message, training.inputs, training.outputs)


def _still_signals(whole: Record, training: Record) -> Iterator[Finding]:
    for name, everywhere, trained in zip(whole.inputs, whole.u.T, training.u.T, strict=True):
        if is_constant(trained):
            where = "" if is_constant(everywhere) else " in the first 70% of the log"
            message = f"{name!r} never moved{where}, so its effect cannot be seen. {STEP_TEST}"
            yield Finding("input never moved", message, (name,), whole.outputs)
    for name, trained in zip(whole.outputs, training.y.T, strict=True):
        if is_constant(trained):
            message = (
                f"{name!r} never moved in the rows that the model learns from. Check that the "
                "sensor works and is not a setpoint, and record larger steps of the inputs."
            )
            yield Finding("output never moved", message, whole.inputs, (name,))


def inputs_in_step(record: Record) -> Iterator[Finding]:
    u = record.u[np.isfinite(record.u).all(axis=1)]
    moving = [i for i, column in enumerate(u.T) if not is_constant(column)]
    for i, j in combinations(moving, 2):
        if abs(np.corrcoef(u[:, i], u[:, j])[0, 1]) > TOGETHER:
            pair = (record.inputs[i], record.inputs[j])
            message = (
                f"{pair[0]!r} and {pair[1]!r} moved together, so their effects cannot be told "
                "apart. Record a log in which each is stepped while the other stands still."
            )
            yield Finding("inputs moved together", message, pair, record.outputs)


def closed_loops(record: Record) -> Iterator[Finding]:
    advice = f"{STEP_TEST} If the loop must stay closed, step its setpoint instead."
    for name, u in zip(record.inputs, record.u.T, strict=True):
        if is_constant(u):
            continue
        held = [o for o, y in zip(record.outputs, record.y.T, strict=True) if _is_held(y, u)]
        if held:
            message = (
                f"This looks like closed-loop data: while {name!r} was running and being adjusted, "
                f"{held[0]!r} stayed level, as when a controller holds it at a setpoint. Such a "
                f"log shows the load and the switching on and off, not the gain. {advice}"
            )
            yield Finding("closed loop", message, (name,), tuple(held))
        elif (share := _feedback_share(record.y, u)) > FEEDBACK:
            message = (
                f"This looks like closed-loop data: {share:.0%} of the moves of {name!r} follow "
                f"from the outputs, so the log shows the controller and not the plant. {advice}"
            )
            yield Finding("closed loop", message, (name,), record.outputs)


def same_row_answers(record: Record) -> tuple[list[int], list[Finding]]:
    """Return the inputs whose effect shows in their own row, and any doubt that it is an effect."""
    early, doubts = [], []
    for i, (name, u) in enumerate(zip(record.inputs, record.u.T, strict=True)):
        if any(kicks(u, y) for y in record.y.T):
            early.append(i)
        elif is_erratic(u) and _feedback_share(record.y, u) > FEEDBACK:
            early.append(i)
            message = (
                f"{name!r} moves in every row, and the outputs move with it. If it was a test "
                "signal, these figures hold. If a controller was answering a noisy sensor, they "
                "describe that controller. To be sure, hold each level for several rows."
            )
            doubts.append(Finding("open loop only", message, (name,), record.outputs))
    return early, doubts


def integrates(record: Record, output: int) -> bool:
    """Whether the inputs set the output's rate of change, as a valve does a tank's level."""
    coarse, _ = record.coarsen(max(len(record) // 200, 1), through=0)
    rows = np.column_stack([np.diff(coarse.y[:, output]), coarse.u[:-1]])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < 10 * rows.shape[1]:
        return False
    rows -= rows.mean(axis=0)
    rates, inputs = rows[:, 0], rows[:, 1:]
    left = rates - inputs @ np.linalg.lstsq(inputs, rates)[0]
    return bool(left @ left < (1 - INTEGRATING) * (rates @ rates))


def not_settled(inputs: tuple[str, ...], output: str) -> Finding:
    message = (
        f"{output!r} does not settle after a step of {' or '.join(map(repr, inputs))}, so there is "
        "no gain to report. Either the plant integrates, like a tank's level, or the log is short "
        "beside its lag: then hold each step for longer."
    )
    return Finding("not settled", message, inputs, (output,))


def steps_too_short(source: str, output: str) -> Finding:
    message = (
        f"The final gain from {source!r} to {output!r} is unknown. The steps are too short to tell "
        "a drifting load from a slow mode, such as a building's walls, which could multiply it. "
        "The table gives the effect after the longest time that the log can judge. To find the "
        "gain, hold each level for several times as long, until the output stops creeping."
    )
    return Finding("steps too short", message, (source,), (output,))


def _is_held(y: Array, u: Array) -> bool:
    """Whether, with the input off its limits and busy, its level wanders and the output's stays."""
    running = np.isfinite(y) & (u > np.nanmin(u)) & (u < np.nanmax(u))
    if running.sum() < 5 * STRETCHES or is_constant(y):
        return False
    is_stepped = np.mean(np.diff(u[running]) != 0) < 0.3
    distance = abs(y[running] - np.median(y[running]))
    far = distance > max(6 * np.median(distance), np.nanstd(y) / 2)
    if is_stepped or np.mean(far) > AWAY:
        return False

    def wander(signal: Array) -> float:
        levels = [np.median(part) for part in np.array_split(signal[running], STRETCHES)]
        return float(np.std(levels) / np.nanstd(signal))

    return wander(y) < wander(u) / 5


def _feedback_share(y: Array, u: Array) -> float:
    """How much of an input's moves the outputs explain, beyond what its own past moves do.

    A law is fitted where the input is off its limits, and must also explain its moves onto them.
    """
    low, high = np.nanmin(u), np.nanmax(u)
    recent = sliding_window_view(u, window := FEEDBACK_LAGS + 2)
    outputs = sliding_window_view(y - np.nanmean(y, axis=0), window, axis=0).reshape(
        len(recent), -1
    )
    free, moves = (recent > low) & (recent < high), np.diff(recent)
    causes = np.column_stack([np.ones(len(moves)), moves[:, :-1], outputs])
    judged = free[:, :-1].all(axis=1) & np.isfinite(causes.sum(axis=1) + moves[:, -1])
    fitted = judged & free[:, -1]
    if fitted.sum() < 3 * (causes.shape[1] + 1):
        return 0.0

    def unexplained(columns: Array) -> float:
        law = np.linalg.lstsq(columns[fitted], moves[fitted, -1])[0]
        expected = (recent[judged, -2] + columns[judged] @ law).clip(low, high)
        return float(np.sum((recent[judged, -1] - expected) ** 2))

    alone = unexplained(causes[:, : 1 + FEEDBACK_LAGS])
    return 1 - unexplained(causes) / alone if alone > 1e-9 * np.nanvar(u) else 0.0
