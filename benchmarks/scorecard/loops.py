"""The main table: the default controller against tuned loops, from three kinds of start."""

from collections.abc import Iterator
from statistics import fmean, geometric_mean, median
from typing import Any

from benchmarks import plants
from benchmarks.scorecard import family
from benchmarks.scorecard.plant import Case, Gains, config_table
from benchmarks.scorecard.results import Results, table
from benchmarks.scorecard.trial import Trace, drive, learning, run_loop
from benchmarks.scorecard.tuning import generated_case

SEEDS = (0, 1, 2)
STARTS = ("detuned", "tuned", "none")
GROUPS: dict[str, list[str]] = {
    "third-party": list(plants.NAMES),
    "development": [str(seed) for seed in family.DEVELOPMENT],
    "held-out": [str(seed) for seed in family.HELD_OUT],
    "fresh": [f"{seed}@{len(SEEDS)}" for seed in family.SEEDS],
}
"""A key with "@" runs on the one seed after it, which played no part in the design."""
Record = dict[str, Any]


def load(key: str) -> Case:
    return generated_case(int(key)) if key.isdigit() else plants.load(key)


def starts(case: Case) -> Iterator[tuple[str, Gains | None]]:
    yield from (("detuned", case.detuned), ("tuned", case.tuned))
    if case.plant.stable:
        yield "none", None


def references(key: str) -> Record:
    """Run each starting loop alone."""
    case, seeds = _runs(key)
    return {
        start: [_summary(case, run_loop(case.plant, gains, seed)) for seed in seeds]
        for start, gains in starts(case)
    }


def learners(key: str) -> Record:
    """Run the default controller from each starting loop."""
    case, seeds = _runs(key)
    record: Record = {"name": case.plant.name}
    for start, gains in starts(case):
        record[start] = []
        for seed in seeds:
            controller = learning(config_table(case.plant, gains, seed))
            run = _summary(case, drive(case.plant, controller, seed))
            assert controller.recovery is not None
            run["failures"] = controller.recovery.failures
            record[start].append(run)
    return record


def report(results: Results, group: str) -> Iterator[str]:
    alone, learned = (results.map(task, GROUPS[group]) for task in (references, learners))
    pairs, columns = list(zip(alone, learned, strict=True)), [f"from {start}" for start in STARTS]
    yield table([group, "detuned loop alone", *columns], [_row(*pair) for pair in pairs])
    yield table([group, *columns], _totals(pairs))


def _runs(key: str) -> tuple[Case, tuple[int, ...]]:
    name, _, seed = key.partition("@")
    return load(name), (int(seed),) if seed else SEEDS


def _summary(case: Case, trace: Trace) -> Record:
    return {
        "whole": trace.whole,
        "half": trace.second_half,
        "travel": trace.travel(case.plant),
        "crossings": trace.crossings(case.plant),
    }


def _ratio(runs: list[Record], others: list[Record], measure: str) -> float:
    return fmean(run[measure] for run in runs) / fmean(run[measure] for run in others)


def _new_crossings(runs: list[Record], others: list[Record]) -> int:
    """Count the runs with more alarm crossings than the starting loop had on the same seed."""
    return sum(a["crossings"] > b["crossings"] for a, b in zip(runs, others, strict=True))


def _row(alone: Record, learned: Record) -> list[str]:
    cells = [learned["name"], f"{_ratio(alone['detuned'], alone['tuned'], 'whole'):.2f}"]
    for start in STARTS:
        if start not in learned:
            cells.append("unstable")
            continue
        whole, half, travel = (
            _ratio(learned[start], alone["tuned"], key) for key in ("whole", "half", "travel")
        )
        alarms = "!" * _new_crossings(learned[start], alone[start])
        cells.append(f"{whole:.2f} / {half:.2f} / {travel:.1f} {alarms}".strip())
    return cells


def _totals(pairs: list[tuple[Record, Record]]) -> list[list[str]]:
    columns = [_column([pair for pair in pairs if start in pair[1]], start) for start in STARTS]
    return [[measure, *(column[measure] for column in columns)] for measure in columns[0]]


def _column(pairs: list[tuple[Record, Record]], start: str) -> dict[str, str]:
    whole, half, travel = (
        [_ratio(learned[start], alone["tuned"], key) for alone, learned in pairs]
        for key in ("whole", "half", "travel")
    )
    own = [_ratio(learned[start], alone[start], "whole") for alone, learned in pairs]
    runs = [
        run for alone, learned in pairs for run in zip(learned[start], alone[start], strict=True)
    ]
    crossed = sum(_new_crossings(learned[start], alone[start]) for alone, learned in pairs)
    return {
        "whole run, geometric mean": f"{geometric_mean(whole):.2f}",
        "whole run, worst": f"{max(whole):.2f}",
        "second half, geometric mean": f"{geometric_mean(half):.2f}",
        "second half, median": f"{median(half):.2f}",
        "plants no worse than the start": _count([ratio <= 1 for ratio in own]),
        "plants within 1.10 of the start": _count([ratio <= 1.1 for ratio in own]),
        "plants within twice the tuned travel": _count([ratio <= 2 for ratio in travel]),
        "runs with a new alarm crossing": f"{crossed} of {len(runs)}",
        "numerical failures": str(sum(run["failures"] for run, _ in runs)),
    }


def _count(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
