"""Conversion between wire messages and `pronc_control` types."""

import math
from typing import get_args

import numpy as np
from google.protobuf import json_format

from pronc_api.v1 import config_pb2, control_pb2
from pronc_control.arrays import Array
from pronc_control.config import MAX_OUTPUTS, Config, Mode
from pronc_control.controller import Controller
from pronc_control.forecast import MAX_FORECAST, Forecast
from pronc_control.settings import InvalidInputError
from pronc_control.steps import Decision, PlainReading, Source, Turn

MODE_CODES: dict[Mode, config_pb2.Mode.ValueType] = {
    mode: config_pb2.Mode.Value(f"MODE_{mode.upper()}") for mode in get_args(Mode)
}
SOURCE_CODES: dict[Source, control_pb2.Source.ValueType] = {
    source: control_pb2.Source.Value(f"SOURCE_{source.upper()}") for source in get_args(Source)
}
MODES: dict[int, Mode] = {code: mode for mode, code in MODE_CODES.items()}
SOURCES: dict[int, Source] = {code: source for source, code in SOURCE_CODES.items()}
TURNS: dict[str, Turn] = {turn: turn for turn in get_args(Turn)}


def mode_to_wire(mode: Mode) -> config_pb2.Mode.ValueType:
    if mode not in MODE_CODES:
        raise InvalidInputError(f"mode: {mode!r} is not one of {[*MODE_CODES]}")
    return MODE_CODES[mode]


def mode_from_wire(code: int) -> Mode:
    if code not in MODES:
        raise InvalidInputError(f"mode: {code} is not one of {config_pb2.Mode.keys()[1:]}")
    return MODES[code]


def config_to_wire(config: Config) -> config_pb2.Config:
    table = config.model_dump(mode="json", exclude_none=True) | {"mode": MODE_CODES[config.mode]}
    return json_format.ParseDict(table, config_pb2.Config())


def config_from_wire(message: config_pb2.Config, *, stored: bool = False) -> Config:
    """Convert a config. One that a server has `stored` is spared the rules added since."""
    try:
        table = json_format.MessageToDict(message, preserving_proto_field_name=True)
    except (ValueError, json_format.Error) as error:
        raise InvalidInputError(f"config: {error}") from None
    if message.mode:
        table["mode"] = mode_from_wire(message.mode)
    return Config.parse(table, stored=stored)


def reading_to_wire(reading: PlainReading) -> control_pb2.Step:
    step = control_pb2.Step(
        y=reading.y,
        cost=None if math.isnan(reading.cost) else reading.cost,
        applied=reading.applied,
        setpoint=reading.setpoint,
        context=reading.context,
        curvature=reading.curvature,
        time=None if math.isnan(reading.time) else reading.time,
        overridden=reading.overridden,
        keep_low=reading.keep_low,
        keep_high=reading.keep_high,
        baseline=reading.baseline,
        delegated=reading.delegated,
    )
    if reading.forecast is not None:
        for key, table in reading.forecast._asdict().items():
            if table is not None:
                write_table(getattr(step.forecast, key), table)
    return step


def reading_from_wire(step: control_pb2.Step, now: float) -> PlainReading:
    """Convert a step, which is timed `now` unless it says otherwise."""
    return PlainReading(
        step.y[:],
        step.cost if step.HasField("cost") else math.nan,
        step.applied[:],
        step.setpoint[:],
        step.context[:],
        0.0 if math.isnan(step.curvature) else step.curvature,
        step.time if step.HasField("time") and not math.isnan(step.time) else now,
        step.overridden,
        step.keep_low[:],
        step.keep_high[:],
        step.baseline[:],
        _forecast_from_wire(step.forecast) if step.HasField("forecast") else None,
        step.delegated,
    )


def write_targets(message: control_pb2.Opened, controller: Controller) -> None:
    """Write the setpoints and operating ranges in force."""
    message.setpoint[:] = controller.setpoint
    message.keep_low[:], message.keep_high[:] = controller.keep_low, controller.keep_high


def write_table(message: control_pb2.Table, table: Array) -> None:
    """Write an array of (steps, signals), leaving out the unknown end of each column."""
    message.SetInParent()
    for values in table.T.tolist():
        while values and math.isnan(values[-1]):
            values.pop()
        message.columns.add(values=values)


def table_from_wire(message: control_pb2.Table) -> Array:
    columns = [column.values[:] for column in message.columns]
    table = np.full((max(map(len, columns), default=0), len(columns)), math.nan)
    for j, values in enumerate(columns):
        table[: len(values), j] = values
    return table


def _forecast_from_wire(message: control_pb2.Forecast) -> Forecast:
    tables = {}
    for field, table in message.ListFields():
        # Checked here too, since a small message can stand for a huge array.
        if len(table.columns) > MAX_OUTPUTS or any(
            len(column.values) > MAX_FORECAST for column in table.columns
        ):
            limits = f"one column for each signal, of at most {MAX_FORECAST} steps"
            raise InvalidInputError(f"forecast.{field.name}: must have {limits}")
        tables[field.name] = table_from_wire(table)
    return Forecast(**tables)


def decision_from_wire(action: control_pb2.Action) -> Decision:
    source, proposal = SOURCES[action.source], action.proposal[:] or None
    return Decision(action.u[:], source, action.reason, proposal, TURNS[action.turn])
