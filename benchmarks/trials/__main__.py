"""Run trials whose true saving is known, and print Markdown: `python -m benchmarks.trials FOLDER`.

The folder keeps each run's steps, so that a change to the estimator is judged without simulating
again. Empty it after a change to a controller or a site.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.trials.study import LEARNERS, Batch, Outcome, outcomes
from pronc_server.trials.words import span

STORE_LITTLE = ("hall", "hall_1", "economiser_1")
CARRY_OVER = (
    *("house", "battery", "house_1", "small_pump_1", "floor_1", "zones_1", "thermostat_1"),
    *("summer_1", "battery_1", "solar_1", "tank_1"),
)
MAIN = ("hall", "battery", "house")
BATCHES = [
    *(Batch("auto", plant, seeds=4, lots=3) for plant in MAIN),
    *(Batch("auto", plant, seeds=3, lots=1) for plant in ("steady_house_priced", "battery_priced")),
    *(Batch("auto", plant, seeds=1, lots=3) for plant in STORE_LITTLE if plant not in MAIN),
    *(Batch("auto", plant, seeds=1, lots=2) for plant in CARRY_OVER if plant not in MAIN),
    *(Batch("reference", plant, seeds=2, lots=4) for plant in STORE_LITTLE),
    *(Batch("reference", plant, seeds=1, lots=4) for plant in CARRY_OVER),
    *(Batch("copy", plant, seeds=1, lots=5) for plant in STORE_LITTLE + CARRY_OVER),
]
COLUMNS = (
    *("learner", "plant", "trials", "turn", "true saving", "measured", "± (mean / most)"),
    *("holds the truth", "low end not above it", "high end reaches 0.8 of it", "claims a saving"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=[*LEARNERS])
    parser.add_argument("--plants", nargs="+", help="only these")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    _print(COLUMNS)
    _print(["---"] * len(COLUMNS))
    for learner in arguments.learners:
        groups: dict[str, list[Outcome]] = {}
        for batch in BATCHES:
            if batch.learner == learner and batch.plant in (arguments.plants or [batch.plant]):
                found = list(outcomes(batch, arguments.folder))
                groups.setdefault(_group(batch.plant), []).extend(found)
                _print([learner, batch.plant, *_cells(found)])
        for group, found in groups.items():
            _print([learner, f"**{group}**", *_cells(found)])


def _group(plant: str) -> str:
    if plant in STORE_LITTLE:
        return "stores little"
    return "carries over" if plant in CARRY_OVER else "priced"


def _cells(found: Sequence[Outcome]) -> list[str]:
    """A trial that gives no figure counts against each of the three kinds of coverage."""
    figures = [(outcome.share, outcome.truth) for outcome in found if outcome.share]
    widths = [50 * (share.high - share.low) for share, _ in figures] or [float("nan")]
    blocks = sorted(outcome.schedule.block for outcome in found)
    tests = (
        lambda share, truth: share.low <= truth <= share.high,
        lambda share, truth: share.low <= truth,
        lambda share, truth: share.high >= min(truth, 0.8 * truth),
        lambda share, truth: share.low > 0,
    )
    return [
        str(len(found)) + (f" ({len(figures)} with a figure)" if len(figures) < len(found) else ""),
        " to ".join(dict.fromkeys(map(span, (blocks[0], blocks[-1])))),
        f"{100 * fmean(outcome.truth for outcome in found):.1f}%",
        f"{100 * fmean(share.value for share, _ in figures):.1f}%" if figures else "",
        f"{fmean(widths):.1f} / {max(widths):.1f}",
        *(str(sum(test(*pair) for pair in figures)) for test in tests),
    ]


def _print(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
