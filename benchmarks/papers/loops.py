"""Do the papers' kinds harm an engineer's loop? Run them on the third-party plants.

python -m benchmarks.papers.loops

Each cell is the cost over the whole run, divided by the starting loop's on the same disturbances:
the mean of three seeds, and the worst.
"""

import numpy as np

from benchmarks import plants
from benchmarks.scorecard.loops import SEEDS
from benchmarks.scorecard.plant import Gains, TrackingPlant, config_table
from benchmarks.scorecard.results import table
from benchmarks.scorecard.trial import drive, learning, run_loop

KINDS = ("combine", "select")


def ratios(plant: TrackingPlant, gains: Gains, seed: int) -> list[float]:
    alone = run_loop(plant, gains, seed).whole
    configs = [config_table(plant, gains, seed) | {"controller": {"kind": kind}} for kind in KINDS]
    return [drive(plant, learning(config), seed).whole / alone for config in configs]


def main() -> None:
    rows = []
    for name in plants.NAMES:
        plant, tuned, detuned = plants.load(name)
        for start, gains in (("detuned", detuned), ("tuned", tuned)):
            by_kind = np.transpose([ratios(plant, gains, seed) for seed in SEEDS])
            rows.append([name, start, *(f"{r.mean():.2f} ({r.max():.2f})" for r in by_kind)])
    print(table(["plant", "starting loop", *KINDS], rows))


if __name__ == "__main__":
    main()
