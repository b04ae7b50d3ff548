"""The pairs of an input and an output that the config itself says belong together."""

import math
from typing import NamedTuple

from pronc_control.config import Config, PISettings, ThermostatSettings


class Loop(NamedTuple):
    input: int
    output: int
    direction: float = 0.0
    """1 if the input raises the output, -1 if it lowers it, and 0 if that is not known."""
    band: float = math.inf
    """The error at which a PI loop's proportional action alone spans the input's range."""
    ti_steps: float | None = None
    target: float = math.nan
    """Where a thermostat keeps the output."""


def loops_of(config: Config) -> list[Loop]:
    inputs = [signal.name for signal in config.inputs]
    outputs = [signal.name for signal in config.outputs]
    loops = []
    if isinstance(config.baseline, PISettings):
        for pi in config.baseline.loops:
            i, j = inputs.index(pi.input), outputs.index(pi.output)
            if pi.kp:
                band = config.inputs[i].span / abs(pi.kp)
                loops.append(Loop(i, j, math.copysign(1, pi.kp), band, pi.ti_steps))
    elif isinstance(config.baseline, ThermostatSettings):
        for switch in config.baseline.loops:
            i, j = inputs.index(switch.input), outputs.index(switch.output)
            middle = (switch.stages[0].on + switch.stages[0].off) / 2
            loops.append(Loop(i, j, -1.0 if switch.cools else 1.0, target=middle))
    elif len(inputs) == len(outputs) == 1:
        loops.append(Loop(0, 0))
    return loops
