"""Processor time of one step of each kind, with its updates and without the plant.

python -m benchmarks.papers.step_time
"""

import math
import time

import numpy as np

from pronc_control.kinds import build_learner
from pronc_control.learner import Sample
from pronc_simulators import local
from pronc_simulators.lds import LDS

KINDS = ("bgd", "combine", "select", "curvature")
STEPS = 4000
REPEATS = 3


def microseconds(kind: str, size: int) -> float:
    """Record a run on a known plant, then time a second learner on the same samples."""
    plant = LDS(STEPS, states=2 * size, inputs=size, outputs=size)
    config = local.configure(plant, {"kind": kind, "model": plant.model()})
    learner, samples, u, cost = build_learner(config), [], np.zeros(size), math.nan
    for _ in range(STEPS):
        samples.append(Sample(plant.measure(), np.zeros(size), np.zeros(0), u, cost))
        learner.observe(samples[-1])
        u = learner.propose(1.0).u
        cost = plant.cost(u)
        plant.advance(u)
    times = []
    for _ in range(REPEATS):
        learner, started = build_learner(config), time.process_time()
        for sample in samples:
            learner.observe(sample)
            learner.propose(1.0)
        times.append(time.process_time() - started)
    return 1e6 * float(np.median(times)) / STEPS


def main() -> None:
    print("| plant |", " | ".join(KINDS), "|\n|" + "---|" * (1 + len(KINDS)))
    for size in (2, 8, 16):
        cells = [f"{microseconds(kind, size):.0f}" for kind in KINDS]
        print(f"| {size} x {size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
