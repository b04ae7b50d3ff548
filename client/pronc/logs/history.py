"""A log as the history that a new session learns from before its first step."""

import csv
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from pronc.logs.align import read_logs
from pronc.logs.units import same_unit
from pronc.spreadsheet import as_text
from pronc.values import Reading
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.settings import InvalidInputError
from pronc_control.steps import MAX_HISTORY

COST = "cost"

Pricing = Callable[[Mapping[str, float], Mapping[str, float]], float]
"""From a step's signals and setpoints, by name, to its cost."""


def setpoint_column(output: str) -> str:
    return f"{output} setpoint"


def read_history(path: Path, config: Config, pricing: Pricing | None = None) -> list[Reading]:
    """Return a log's last readings, at the config's period. Raises `InvalidInputError`.

    The columns go by the config's names. Costs come from `pricing`, or else from the log.
    """
    outputs, inputs, context = (
        [signal.name for signal in group]
        for group in (config.outputs, config.inputs, config.context)
    )
    targets = [setpoint_column(name) for name in outputs]
    log = read_logs(
        [path],
        measured=[*outputs, *context],
        held=inputs,
        optional=[*targets, COST],
        period=config.period,
    )
    if log.own_period > 2 * log.period:
        raise InvalidInputError(
            f"{path}: its rows are {log.own_period:g} s apart, too far to show what happens in a "
            f"period of {log.period:g} s. Use a faster log, a longer period, or no warm start"
        )
    units = {signal.name: signal.unit for signal in config.signals}
    for name, unit in (units | {setpoint_column(name): units[name] for name in outputs}).items():
        logged = log.traces[name].unit if name in log.traces else ""
        if unit and logged and not same_unit(logged, unit):
            raise InvalidInputError(
                f"{path}: {name!r} is in {logged!r}, but the config has it in {unit!r}. Convert "
                "the log or, if those are one unit, spell them alike"
            )
    y, u, seen, setpoints, costs = (
        log.stack(names)[-MAX_HISTORY:] for names in (outputs, inputs, context, targets, [COST])
    )
    setpoints = np.where(np.isnan(setpoints), config.setpoint, setpoints)
    signals = [*outputs, *inputs, *context]
    # A logged cost is for a step of the log's own length.
    if COST in signals or abs(log.own_period / log.period - 1) > 0.1:
        costs = np.full_like(costs, math.nan)
    readings = [Reading(y[0], setpoint=setpoints[0], context=seen[0])]
    for t in range(1, len(y)):
        cost = float(costs[t - 1, 0])
        if pricing:
            values = dict(zip(signals, [*y[t], *u[t - 1], *seen[t]], strict=True))
            cost = pricing(values, dict(zip(outputs, setpoints[t], strict=True)))
        readings.append(Reading(y[t], cost, setpoints[t], applied=u[t - 1], context=seen[t]))
    return readings


def write_history(path: Path, period: float, columns: Mapping[str, Array]) -> None:
    """Write columns, by heading, as a file that `read_history` reads."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time (s)", *map(as_text, columns)])
        for step, row in enumerate(zip(*columns.values(), strict=True)):
            writer.writerow(f"{value:.10g}" for value in (step * period, *row))
