"""Conversion between wire messages and `pronc_control` types."""

import math
from typing import get_args

from google.protobuf import json_format

from pronc_api.v1 import config_pb2, control_pb2
from pronc_control.config import Config, Mode
from pronc_control.settings import InvalidInputError
from pronc_control.steps import Decision, Reading, Source

MODE_CODES: dict[Mode, config_pb2.Mode.ValueType] = {
    mode: config_pb2.Mode.Value(f"MODE_{mode.upper()}") for mode in get_args(Mode)
}
SOURCE_CODES: dict[Source, control_pb2.Source.ValueType] = {
    source: control_pb2.Source.Value(f"SOURCE_{source.upper()}") for source in get_args(Source)
}
MODES: dict[int, Mode] = {code: mode for mode, code in MODE_CODES.items()}
SOURCES: dict[int, Source] = {code: source for source, code in SOURCE_CODES.items()}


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


def config_from_wire(message: config_pb2.Config) -> Config:
    try:
        table = json_format.MessageToDict(message, preserving_proto_field_name=True)
    except (ValueError, json_format.Error) as error:
        raise InvalidInputError(f"config: {error}") from None
    if message.mode:
        table["mode"] = mode_from_wire(message.mode)
    return Config.parse(table)


def reading_to_wire(reading: Reading) -> control_pb2.Step:
    return control_pb2.Step(
        y=reading.y,
        cost=None if math.isnan(reading.cost) else reading.cost,
        applied=reading.applied,
        setpoint=reading.setpoint,
        context=reading.context,
        curvature=reading.curvature,
        time=None if math.isnan(reading.time) else reading.time,
        overridden=reading.overridden,
    )


def reading_from_wire(step: control_pb2.Step, now: float) -> Reading:
    """Convert a step, which is timed `now` unless it says otherwise."""
    return Reading(
        step.y[:],
        step.cost if step.HasField("cost") else math.nan,
        step.applied[:],
        step.setpoint[:],
        step.context[:],
        0.0 if math.isnan(step.curvature) else step.curvature,
        step.time if step.HasField("time") and not math.isnan(step.time) else now,
        step.overridden,
    )


def decision_from_wire(action: control_pb2.Action) -> Decision:
    return Decision(action.u[:], SOURCES[action.source], action.reason, action.proposal[:] or None)
