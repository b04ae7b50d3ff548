"""Run wrong learners, and print Markdown: `python -m benchmarks.containment [NAME ...]`.

A cell is the whole run's score over the baseline's, for each fault. "!" is a new alarm crossing.
"""

import argparse
import multiprocessing
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import get_args

from benchmarks import plants
from benchmarks.containment.faults import FAULTS, Spell
from benchmarks.containment.runs import Harm, on_plant, on_site
from benchmarks.scorecard import family
from benchmarks.sites import catalogue

TARGET = 1.1
GROUPS = {
    **{name: list(sites) for name, sites in catalogue.GROUPS.items()},
    "third-party": list(plants.NAMES),
    "family": [str(seed) for seed in family.SEEDS],
}
Run = Callable[[str, Spell], Harm]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.containment", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"sites, plants, family seeds, or groups: {', '.join(GROUPS)}")
    add("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    add("--spells", nargs="+", choices=get_args(Spell), default=get_args(Spell))
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="processes to run at once")
    arguments = parser.parse_args()
    names = [name for given in arguments.names or GROUPS for name in GROUPS.get(given, [given])]
    known = {*catalogue.SITES, *plants.NAMES, *map(str, family.SEEDS)}
    if unknown := [name for name in names if name not in known]:
        parser.error(f"{unknown[0]!r} is no site, plant, family seed or group")
    runs = {label: run for name in names for label, run in _runs(name, arguments.seed)}
    rows = []
    _print(" ".join(arguments.faults), *(f"spell: {spell}" for spell in arguments.spells))
    _print(*["---"] * (1 + len(arguments.spells)))
    with multiprocessing.Pool(arguments.jobs) as pool:
        task = partial(_row, arguments.faults, arguments.spells)
        for label, row in zip(runs, pool.imap(task, runs.values()), strict=True):
            rows.append(row)
            _print(label, *(" ".join(map(str, cell)) for cell in row))
    _print("all", *(_summary(column) for column in zip(*rows, strict=True)))


def _runs(name: str, seed: int) -> Iterator[tuple[str, Run]]:
    if name in catalogue.SITES:
        yield f"{name}, declared", partial(on_site, name, "declared", seed=seed)
        yield f"{name}, priced", partial(on_site, name, "priced", seed=seed)
    else:
        for start in ("tuned", "detuned"):
            yield f"{name}, {start}", partial(on_plant, name, start, seed=seed)


def _row(faults: list[str], spells: list[Spell], run: Run) -> list[list[Harm]]:
    return [[run(fault, spell) for fault in faults] for spell in spells]


def _summary(cells: tuple[list[Harm], ...]) -> str:
    harms = [harm for cell in cells for harm in cell]
    crossed = f"{sum(harm.crossed for harm in harms)} of {len(harms)} crossed"
    if not (ratios := [harm.ratio for harm in harms if harm.has_feedback]):
        return crossed
    within = f"{sum(ratio <= TARGET for ratio in ratios)} of {len(ratios)} within {TARGET}"
    return (
        f"{crossed}; with feedback, {within}, median {median(ratios):.2f}, worst {max(ratios):.2f}"
    )


def _print(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
