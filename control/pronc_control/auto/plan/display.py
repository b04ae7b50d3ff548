"""A plan as an operator sees it: step by step, in engineering units, and what binds it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Mask
from pronc_control.auto.model.outlook import Coming
from pronc_control.auto.plan.planner import Planner, Trajectory
from pronc_control.config import Config
from pronc_control.learner import Plan


def display(config: Config, planner: Planner, plan: Trajectory, coming: Coming, lost: Mask) -> Plan:
    """`coming` has a row for each step ahead, or one for all. `lost` outputs are not predicted."""
    outputs, ends = len(config.outputs), planner.prediction.ends
    steps = np.arange(planner.prediction.horizon)
    context, setpoint, low, high = (t.take(steps, axis=0, mode="clip") for t in coming)
    signals = plan.signals.copy()
    signals[:, :outputs] += np.nan_to_num(
        coming.setpoint.take(ends, axis=0, mode="clip")
    ) + np.where(lost, np.nan, 0.0)
    y, u = np.hsplit(np.column_stack([np.interp(steps, ends, s) for s in signals.T]), [outputs])
    deviation = planner.prediction.deviation(planner.problem.noise)
    binding = "; ".join(_bindings(config, plan, ends)) or "no limit binds the plan"
    return Plan(u, y, deviation, low, high, setpoint, context, binding)


def _bindings(config: Config, plan: Trajectory, ends: NDArray[np.intp]) -> Iterator[str]:
    """Name the limits that hold the plan now or, if none does, the first that will."""
    if plan.pressure is None or not plan.pressure.any():
        return
    block = int(plan.pressure.any(axis=1).argmax())
    signals = (*config.outputs, *config.inputs)
    for column in np.flatnonzero(plan.pressure[block]).tolist():
        signal, value = signals[column], plan.signals[block, column]
        limit = "its upper limit" if plan.pressure[block, column] > 0 else "its lower limit"
        if column >= len(config.outputs):
            actuator = config.inputs[column - len(config.outputs)]
            if actuator.levels:
                limit = f"level {value:.3g}"
            elif actuator.low + actuator.slack < value < actuator.high - actuator.slack:
                limit = f"{value:.3g} by its rate or by the supervisor"
        when = (
            f"will be held at {limit} in {ends[block] + 1} steps"
            if block
            else f"is held at {limit}"
        )
        yield f"{signal.name} {when}"
