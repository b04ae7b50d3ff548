"""What the scorecard asks of a plant, and the session config that describes one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from pronc_control.arrays import Array

Gains = dict[str, Any]
"""{"kind": "pi", "kp", "ti", "pairing"} or {"kind": "state_feedback", "K"}."""


class TrackingPlant(Protocol):
    """At step t a controller sees y and picks u; `cost(t, y, u)` is charged; `step(u)` follows."""

    name: str
    steps: int
    stable: bool
    inputs: Sequence[str]
    outputs: Sequence[str]
    u_low: Array
    u_high: Array
    u_nominal: Array
    y_low: Array
    y_high: Array

    def reset(self, seed: int) -> Array: ...

    def step(self, u: Array) -> Array: ...

    def setpoint(self, t: int) -> Array: ...

    def cost(self, t: int, y: Array, u: Array) -> float: ...


class Case(NamedTuple):
    """A plant with its two reference loops."""

    plant: TrackingPlant
    tuned: Gains
    detuned: Gains


def config_table(plant: TrackingPlant, gains: Gains | None, seed: int = 0) -> dict[str, Any]:
    """Describe a plant as its engineer would: ranges, limits, setpoints and today's loop."""
    inputs = zip(plant.inputs, plant.u_low, plant.u_high, plant.u_nominal, strict=True)
    outputs = zip(plant.outputs, plant.y_low, plant.y_high, plant.setpoint(0), strict=True)
    return {
        "seed": seed,
        "inputs": [
            {"name": name, "low": float(low), "high": float(high), "safe": float(nominal)}
            for name, low, high, nominal in inputs
        ],
        "outputs": [
            {"name": name, **_finite(low=low, high=high, setpoint=setpoint)}
            for name, low, high, setpoint in outputs
        ],
        "baseline": _baseline(plant, gains),
    }


def _finite(**values: float) -> dict[str, float]:
    return {key: float(value) for key, value in values.items() if math.isfinite(value)}


def _baseline(plant: TrackingPlant, gains: Gains | None) -> dict[str, Any]:
    if gains is None:
        return {"kind": "constant"}
    if gains["kind"] == "state_feedback":
        return {"kind": "state_feedback", "gain": gains["K"]}
    loops = zip(plant.inputs, gains["pairing"], gains["kp"], gains["ti"], strict=True)
    return {
        "kind": "pi",
        "loops": [
            {"input": name, "output": plant.outputs[output], "kp": kp, "ti_steps": ti}
            for name, output, kp, ti in loops
        ],
    }
