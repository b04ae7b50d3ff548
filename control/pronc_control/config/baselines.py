"""The `[baseline]` table of each kind, and how it must fit the plant's signals."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from pronc_control.config.signals import (
    LARGEST_SETTING,
    MAX_INPUTS,
    MAX_LEVELS,
    Input,
    Name,
    Output,
    Quantity,
    within,
)
from pronc_control.settings import Settings


class Law(Settings):
    def check_fits(self, inputs: Sequence[Input], outputs: Sequence[Output]) -> None:
        """Raise `ValueError` unless this can run a plant with these signals."""


class ConstantSettings(Law):
    """Hold every input at its nominal value."""

    kind: Literal["constant"] = "constant"


class ExternalSettings(Law):
    """The site's own controller, whose action comes with each step."""

    kind: Literal["external"]


class StateFeedbackSettings(Law):
    kind: Literal["state_feedback"]
    gain: tuple[tuple[Quantity, ...], ...]

    def check_fits(self, inputs: Sequence[Input], outputs: Sequence[Output]) -> None:
        if [len(row) for row in self.gain] != [len(outputs)] * len(inputs):
            raise ValueError(
                f"baseline.gain: needs {len(inputs)} rows (one for each input) "
                f"of {len(outputs)} numbers (one for each output)"
            )


class Pairing(Settings):
    input: Name
    output: Name


class PILoop(Pairing):
    """Without `ti_steps` it is proportional only."""

    kp: Quantity
    ti_steps: Annotated[float, Field(gt=0), within(0.01, LARGEST_SETTING)] | None = None


class PISettings(Law):
    kind: Literal["pi"]
    loops: tuple[PILoop, ...] = Field(min_length=1, max_length=MAX_INPUTS)

    def check_fits(self, inputs: Sequence[Input], outputs: Sequence[Output]) -> None:
        for where, _, _, output in _resolve(self.loops, inputs, outputs):
            if output.setpoint is None:
                raise ValueError(f"{where}.output: {output.name!r} needs a setpoint")


class Stage(Settings):
    """`on` above `off` cools; below it, heats."""

    on: float
    off: float


class ThermostatLoop(Pairing):
    """While stage n is the highest that runs, the input stands at `levels[n]`."""

    stages: tuple[Stage, ...] = Field(min_length=1, max_length=MAX_LEVELS - 1)

    @property
    def cools(self) -> bool:
        return self.stages[0].on > self.stages[0].off

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        sign = 1 if self.cools else -1
        if any(sign * (stage.on - stage.off) <= 0 for stage in self.stages):
            raise ValueError(
                "stages: `on` must be above `off` in all (to cool), or below (to heat)"
            )
        if any(sign * (later.on - earlier.on) < 0 for earlier, later in pairwise(self.stages)):
            raise ValueError("stages: each must come on no sooner than the one before")
        return self


class ThermostatSettings(Law):
    kind: Literal["thermostat"]
    loops: tuple[ThermostatLoop, ...] = Field(min_length=1, max_length=MAX_INPUTS)

    def check_fits(self, inputs: Sequence[Input], outputs: Sequence[Output]) -> None:
        for where, loop, actuator, output in _resolve(self.loops, inputs, outputs):
            if len(loop.stages) >= len(actuator.levels or actuator.ends):
                raise ValueError(
                    f"{where}.stages: {actuator.name!r} needs {len(loop.stages) + 1} levels, "
                    "one for off and one for each stage"
                )
            for number, stage in enumerate(loop.stages):
                if cause := output.objection(stage.on) or output.objection(stage.off):
                    raise ValueError(f"{where}.stages[{number}]: {cause}")


BaselineSettings = (
    ConstantSettings | PISettings | StateFeedbackSettings | ThermostatSettings | ExternalSettings
)
_Loop = TypeVar("_Loop", bound=Pairing)


def _resolve(
    loops: Sequence[_Loop], inputs: Sequence[Input], outputs: Sequence[Output]
) -> Iterator[tuple[str, _Loop, Input, Output]]:
    """Yield each loop with its place in the config and its two signals."""
    actuators, sensors = {s.name: s for s in inputs}, {s.name: s for s in outputs}
    for index, loop in enumerate(loops):
        where = f"baseline.loops[{index}]"
        if loop.input not in actuators:
            raise ValueError(f"{where}.input: {loop.input!r} is not one of {[*actuators]}")
        if loop.output not in sensors:
            raise ValueError(f"{where}.output: {loop.output!r} is not one of {[*sensors]}")
        if any(earlier.input == loop.input for earlier in loops[:index]):
            raise ValueError(f"baseline.loops: input {loop.input!r} is in more than one loop")
        yield where, loop, actuators[loop.input], sensors[loop.output]
