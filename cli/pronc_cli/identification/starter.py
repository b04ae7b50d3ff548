"""A config to start from, with every value that a log cannot know marked for its owner."""

import json
from collections.abc import Iterator

import numpy as np

from pronc_cli.identification.summary import Summary, rounded
from pronc_control.arrays import Array
from pronc_control.identification import Pair


def starter_config(summary: Summary, setpoints: Array, history: str | None) -> str:
    """`setpoints` has the last logged one of each output, or NaN. `history` is a file's name."""
    record = summary.result.record
    lines = [
        "# Written by `pronc identify`. A log cannot know the values marked CHECK: set each one.",
        f"period = {summary.result.period!r}",
        'mode = "shadow"  # pronc watches and learns, and acts only once you change the mode',
    ]
    if history:
        lines.append(f"warm_start = {_quoted(history)}")
    for name, values in zip(record.inputs, record.u.T, strict=True):
        low, usual, high = (rounded(value, 6) for value in np.nanquantile(values, [0, 0.5, 1]))
        lines += [
            *_signal("inputs", name, summary),
            f"low = {low!r}  # CHECK: the least in the log",
            f"high = {high if high > low else low + 1!r}  # CHECK: "
            + ("the most in the log" if high > low else "it never moved in the log"),
            'safe = "hold"  # CHECK: where to go on a fault, such as 0 for a heater',
            f"nominal = {usual!r}",
        ]
    for name, values, setpoint in zip(record.outputs, record.y.T, setpoints, strict=True):
        low, usual, high = map(rounded, np.nanquantile(values, [0, 0.5, 1]))
        target, origin = (usual, "median") if np.isnan(setpoint) else (setpoint, "last setpoint")
        lines += [
            *_signal("outputs", name, summary),
            f"setpoint = {rounded(target, 6)!r}  # CHECK: the {origin} in the log",
            f"# CHECK: add the alarm limits, low and high. The log runs from {low:g} to {high:g}.",
        ]
    for name in list(summary.units)[len(record.outputs) + len(record.inputs) :]:
        lines += _signal("context", name, summary)
    return "\n".join([*lines, *_baseline(summary), ""])


def _signal(table: str, name: str, summary: Summary) -> list[str]:
    lines, unit = ["", f"[[{table}]]", f"name = {_quoted(name)}"], summary.units[name]
    return [*lines, f"unit = {_quoted(unit)}"] if unit else lines


def _baseline(summary: Summary) -> list[str]:
    loops = [_loop(pair, summary.result.period) for pair in _pairing(summary)]
    if not loops:
        return ["", "# CHECK: add the loop that runs the plant today as [baseline]."]
    return [
        "",
        "[baseline]  # CHECK: a cautious tuning from the model. Prefer the loop that runs today",
        'kind = "pi"',
        "loops = [",
        *loops,
        "]",
    ]


def _pairing(summary: Summary) -> Iterator[Pair]:
    """Give each output the free input that moved it most, for its own range."""
    record = summary.result.record
    swing = dict(zip(record.inputs, np.nanstd(record.u, axis=0), strict=True))
    spread = dict(zip(record.outputs, np.nanstd(record.y, axis=0), strict=True))
    # A loop's tuning rests on the start of the response, and needs no final gain.
    pairs = [p for p in summary.result.pairs if p.doubt in ("", "untested", "steps too short")]
    pairs.sort(key=lambda pair: -abs(pair.gain) * swing[pair.input] / spread[pair.output])
    taken: set[str] = set()
    for pair in pairs:
        if taken.isdisjoint((pair.input, pair.output)):
            taken.update((pair.input, pair.output))
            yield pair


def _loop(pair: Pair, period: float) -> str:
    """Skogestad's SIMC rule, asking for a loop no quicker than the plant is by itself."""
    delay, lag = pair.dead_time + period / 2, max(pair.lag, period)
    kp = lag / (pair.gain * (max(lag, 3 * delay) + delay))
    signals = f"input = {_quoted(pair.input)}, output = {_quoted(pair.output)}"
    return f"    {{ {signals}, kp = {rounded(kp, 3)!r}, ti_steps = {rounded(lag / period, 3)!r} }},"


def _quoted(text: str) -> str:
    """A JSON string of printable characters is a TOML string too."""
    return json.dumps(text, ensure_ascii=False)
