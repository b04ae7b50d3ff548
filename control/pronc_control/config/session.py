"""The whole of a session's config."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from pronc_control.auto.options import AutoOptions
from pronc_control.config.baselines import BaselineSettings, ConstantSettings
from pronc_control.config.signals import (
    MAX_CONTEXT,
    MAX_INPUTS,
    MAX_OUTPUTS,
    MAX_STEPS,
    Input,
    Output,
    Signal,
    Unit,
    within,
)
from pronc_control.papers.options import PaperOptions
from pronc_control.settings import Settings

Mode = Literal["learning", "frozen", "shadow", "manual", "off"]
Seconds = Annotated[float, Field(gt=0), within(1e-6, 1e8)]


class Config(Settings):
    """Everything that a session is told about its plant."""

    period: Seconds | None = None
    deadline: Seconds | None = None
    ride_through: int = Field(5, ge=0, le=MAX_STEPS)
    seed: int = Field(0, ge=0, lt=2**63)
    mode: Mode = "learning"
    cost_unit: Unit = ""
    controller: AutoOptions | PaperOptions = Field(AutoOptions(), discriminator="kind")
    inputs: tuple[Input, ...] = Field(max_length=MAX_INPUTS)
    outputs: tuple[Output, ...] = Field(max_length=MAX_OUTPUTS)
    context: tuple[Signal, ...] = Field((), max_length=MAX_CONTEXT)
    baseline: BaselineSettings = Field(ConstantSettings(), discriminator="kind")

    @property
    def signals(self) -> tuple[Signal, ...]:
        return (*self.inputs, *self.outputs, *self.context)

    @property
    def setpoint(self) -> list[float]:
        """The outputs' targets, NaN where one has none."""
        return [math.nan if signal.setpoint is None else signal.setpoint for signal in self.outputs]

    @property
    def keep_low(self) -> list[float]:
        """The lower ends of the operating ranges, infinite where there is no bound."""
        return [-math.inf if s.keep_low is None else s.keep_low for s in self.outputs]

    @property
    def keep_high(self) -> list[float]:
        return [math.inf if s.keep_high is None else s.keep_high for s in self.outputs]

    @field_validator("controller", mode="before")
    @classmethod
    def _auto_by_default(cls, table: Any) -> Any:
        return {"kind": "auto", **table} if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for key, signals in (("inputs", self.inputs), ("outputs", self.outputs)):
            if not signals:
                raise ValueError(f"{key}: at least one is required")
        [(name, uses)] = Counter(signal.name for signal in self.signals).most_common(1)
        if uses > 1:
            raise ValueError(f"name: {name!r} is used for more than one signal")
        if self.deadline is not None and (self.period is None or self.deadline > self.period):
            raise ValueError("deadline: needs a period, and must not exceed it")
        self.baseline.check_fits(self.inputs, self.outputs)
        self.controller.check_fits(len(self.inputs), len(self.outputs))
        return self
