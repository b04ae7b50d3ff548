"""Run the default controller on sites, and print Markdown: `python -m benchmarks.sites [NAME ...]`.

A pair "a / b" is the whole run's share and the second half's, or else pronc's figure and the
conventional controller's.
"""

import argparse
import multiprocessing
import pkgutil
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import get_args

from benchmarks.sites.catalogue import GROUPS, SITES
from benchmarks.sites.comparators import SEEDS, comparators, rewrite
from benchmarks.sites.drive import Build, drive
from benchmarks.sites.trace import Figures
from pronc_control.kinds import build_learner
from pronc_simulators.sites.site import Way

COLUMNS = "share", "score / conventional's", "% out of range", "alarms", "travel", "starts"
Runs = list[tuple[str, int]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sites", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["main"], help=f"sites, or groups: {', '.join(GROUPS)}")
    add("--way", choices=get_args(Way), default="declared", help="what the controller is told")
    add("--seeds", type=int, nargs="+", default=SEEDS)
    add("--learner", type=pkgutil.resolve_name, default=build_learner, metavar="MODULE:BUILD")
    add("--jobs", type=int, default=1, help="processes to run at once")
    add("--remeasure", action="store_true", help="rewrite the comparators' figures instead")
    arguments = parser.parse_args()
    names = [name for given in arguments.names for name in GROUPS.get(given, [given])]
    if unknown := [name for name in names if name not in SITES]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join([*GROUPS, *SITES])}")
    runs = [(name, seed) for name in names for seed in arguments.seeds]
    if arguments.remeasure:
        rewrite(runs)
        return
    task = partial(_figures, arguments.way, arguments.learner)
    with multiprocessing.Pool(arguments.jobs) as pool:
        for cells in _table(arguments.way, runs, pool.imap(task, runs)):
            print(f"| {' | '.join(cells)} |", flush=True)


def _figures(way: Way, build: Build, run: tuple[str, int]) -> Figures:
    name, seed = run
    return drive(SITES[name](), seed, way, build).trace.figures()


def _table(way: Way, runs: Runs, results: Iterator[Figures]) -> Iterator[list[str]]:
    yield [way, "seed", *COLUMNS]
    yield ["---"] * (2 + len(COLUMNS))
    scores = []
    for (name, seed), ours in zip(runs, results, strict=True):
        known = comparators(name, seed)
        usual = known.conventional
        scores.append((*known.shares(ours), ours.score / usual.score))
        yield [
            name,
            str(seed),
            *_scores(*scores[-1]),
            f"{100 * ours.outside:.1f} / {100 * usual.outside:.1f}",
            f"{ours.alarms} / {usual.alarms}",
            f"{ours.travel:.1f} / {usual.travel:.1f}",
            f"{ours.starts:.1f} / {usual.starts:.1f}",
        ]
    wholes, halves, ratios = zip(*scores, strict=True)
    yield ["mean", "", *_scores(fmean(wholes), fmean(halves), fmean(ratios)), *[""] * 4]
    yield ["worst", "", *_scores(min(wholes), min(halves), max(ratios)), *[""] * 4]


def _scores(whole: float, half: float, ratio: float) -> tuple[str, str]:
    return f"{whole:.2f} / {half:.2f}", f"{ratio:.3f}"


if __name__ == "__main__":
    main()
