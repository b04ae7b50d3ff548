"""`python -m benchmarks.conditions [--seed N] [PLANT ...]` prints each condition that starts.

Every run is healthy, so each is a false alarm. A reading beyond its alarm limit is not one.
"""

import argparse
from collections.abc import Iterator
from itertools import product

from benchmarks import plants
from benchmarks.conditions.runs import ROOMS, Setup, run
from benchmarks.conditions.sensors import KINDS
from pronc_control.conditions import Condition

NAMES = ("house", "hall", "racks", "battery", "cold_room", *plants.NAMES, *ROOMS)


def setups(name: str, seed: int) -> Iterator[Setup]:
    """Half of the runs have a readback: those that an even seed leaves out, an odd one gives it."""
    for (number, kind), active in product(enumerate(KINDS), (False, True)):
        yield Setup(name, kind, active, (number + active + seed) % 2 == 0, seed)


def false_alarms(setup: Setup) -> tuple[int, list[Condition]]:
    """Return the run's steps, and the conditions that started."""
    steps, started = 0, dict[Condition, None]()
    for controller in run(setup):
        steps += 1
        started |= dict.fromkeys(c for c in controller.conditions if c.kind != "alarm")
    return steps, list(started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PLANT", default=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    arguments, total, count = parser.parse_args(), 0, 0
    for name in arguments.names:
        for setup in setups(name, arguments.seed):
            steps, conditions = false_alarms(setup)
            total, count = total + steps, count + len(conditions)
            for condition in conditions:
                print(setup, condition.kind, f"at {condition.since:.0f}:", condition.text)
    print(f"{count} conditions in {total:,} healthy steps: {1e5 * count / total:.2f} in 100,000")


if __name__ == "__main__":
    main()
