"""What each site's conventional controller and reference were measured to do."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.sites.catalogue import SITES
from benchmarks.sites.trace import Figures, record

FILE = Path(__file__).with_suffix(".json")
SEEDS = (0, 1)


class Comparators(NamedTuple):
    conventional: Figures
    reference: Figures

    def shares(self, figures: Figures) -> tuple[float, float]:
        """Return the share of the reference's saving, over the whole run and its second half.

        At 1 a run matches the reference, and below 0 it does harm.
        """
        usual, best = self
        return (
            (usual.score - figures.score) / (usual.score - best.score),
            (usual.second_half - figures.second_half) / (usual.second_half - best.second_half),
        )


def measure(name: str, seed: int) -> Comparators:
    site = SITES[name]()
    builds = site.conventional, site.reference
    return Comparators(*(record(site, build, seed).figures() for build in builds))


def comparators(name: str, seed: int) -> Comparators:
    """Return the figures on file, or measure them if this seed has none."""
    kept = json.loads(FILE.read_text()).get(f"{name} {seed}")
    return Comparators(*(Figures(**row) for row in kept)) if kept else measure(name, seed)


def rewrite(runs: Iterable[tuple[str, int]]) -> None:
    """Measure these sites and seeds again, and keep the figures of the others that still exist."""
    table = json.loads(FILE.read_text())
    for name, seed in runs:
        table[f"{name} {seed}"] = [
            {key: value if key == "alarms" else float(f"{value:.6g}") for key, value in row.items()}
            for row in map(Figures._asdict, measure(name, seed))
        ]
    lines = [
        f'"{key}": [\n {json.dumps(conventional)},\n {json.dumps(reference)}]'
        for key, (conventional, reference) in sorted(table.items())
        if key.split()[0] in SITES
    ]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
