"""Do the papers' kinds harm an engineer's loop? Run them on the third-party plants.

python -m benchmarks.papers.loops [FOLDER]

Each cell is the cost over the whole run, divided by the starting loop's on the same disturbances:
the mean of three seeds, and the worst.
"""

import importlib
import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import Reading

KINDS = ("combine", "select")
SEEDS = range(3)


def configure(plant: Any, gains: dict[str, Any], kind: str, seed: int) -> Config:
    baseline = {"kind": "state_feedback", "gain": gains.get("K")}
    if gains["kind"] == "pi":
        loops = zip(plant.inputs, gains["pairing"], gains["kp"], gains["ti"], strict=True)
        baseline = {
            "kind": "pi",
            "loops": [
                {"input": name, "output": plant.outputs[j], "kp": kp, "ti_steps": ti}
                for name, j, kp, ti in loops
            ],
        }
    inputs = zip(plant.inputs, plant.u_low, plant.u_high, plant.u_nominal, strict=True)
    outputs = zip(plant.outputs, plant.setpoint(0), plant.y_low, plant.y_high, strict=True)
    return Config.parse(
        {
            "seed": seed,
            "controller": {"kind": kind},
            "baseline": baseline,
            "inputs": [_signal(name, low=a, high=b, safe=c) for name, a, b, c in inputs],
            "outputs": [_signal(name, setpoint=a, low=b, high=c) for name, a, b, c in outputs],
        }
    )


def _signal(name: str, **values: float) -> dict[str, Any]:
    return {"name": name} | {key: float(v) for key, v in values.items() if math.isfinite(v)}


def total_cost(plant: Any, controller: Controller, seed: int) -> float:
    y, cost, total = plant.reset(seed), math.nan, 0.0
    for t in range(plant.steps):
        reading = Reading(y.tolist(), cost, setpoint=plant.setpoint(t).tolist())
        u = np.array(controller.step(reading).u)
        cost = plant.cost(t, y, u)
        total += cost
        y = plant.step(u)
    return total


def ratios(plant: Any, gains: dict[str, Any], seed: int) -> list[float]:
    configs = [configure(plant, gains, kind, seed) for kind in KINDS]
    alone = total_cost(plant, Controller(configs[0]), seed)
    return [total_cost(plant, Controller(c, build_learner), seed) / alone for c in configs]


def main(folder: str = "../shared/plants") -> None:
    references = json.loads(Path(folder, "reference.json").read_text())
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    print("| plant | starting loop |", " | ".join(KINDS), "|\n|" + "---|" * (2 + len(KINDS)))
    for name, reference in references.items():
        plant = importlib.import_module(name).make()
        for start in ("detuned", "tuned"):
            table = np.array([ratios(plant, reference[start]["gains"], seed) for seed in SEEDS])
            cells = [f"{column.mean():.2f} ({column.max():.2f})" for column in table.T]
            print(f"| {name} | {start} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
