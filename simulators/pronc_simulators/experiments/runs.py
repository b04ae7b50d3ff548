"""Running cases on several cores, and the table that keeps their results."""

import multiprocessing
import os
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pronc_control.settings import InvalidInputError
from pronc_simulators.experiments.case import Case, Outcome, run_cases
from pronc_simulators.experiments.plan import EXPERIMENTS, NamedCase, Scale

KEY = ["experiment", "panel", "contender", "seed", "repeat"]
COLUMNS = ["scale", *KEY, "step", "cumulative_cost", "seconds", "path_length"]


class Campaign:
    """Some experiments' cases. Their rows replace those of the same runs in `folder`."""

    def __init__(
        self, names: Sequence[str], scale: Scale, folder: Path, only: str = "", resume: bool = False
    ) -> None:
        """`only` is a regular expression for the contenders to run, besides the comparators.

        With `resume`, the runs that the folder has are not made again.
        """
        if unknown := [name for name in names if name not in EXPERIMENTS]:
            raise InvalidInputError(f"name: {unknown[0]!r} is not one of {', '.join(EXPERIMENTS)}")
        try:
            wanted = re.compile(only)
        except re.error as error:
            raise InvalidInputError(f"only: {only!r} is no regular expression: {error}") from None
        self.scale = scale
        self.path = folder / "runs.csv"
        self._earlier = [_read(self.path, scale)] if self.path.exists() else []
        entries = [(name, entry) for name in names for entry in EXPERIMENTS[name].entries(scale)]
        if not any(wanted.search(entry.contender) for _, entry in entries):
            raise InvalidInputError(f"only: {only!r} matches no contender")
        kept = {key for rows in self._earlier for key in rows[KEY].itertuples(False, None)}

        def is_due(name: str, entry: NamedCase) -> bool:
            asked = bool(wanted.search(entry.contender))
            if _key(name, entry) in kept:
                return asked and not resume
            return asked or entry.case.contender.is_comparator

        self._entries = [(name, entry) for name, entry in entries if is_due(name, entry)]
        cases = dict.fromkeys(entry.case for _, entry in self._entries)
        # The longest go first, so that no core idles at the end.
        self.cases = sorted(cases, key=lambda t: (-t.scenario.steps, repr(t.scenario), t.seed))
        self._outcomes: dict[Case, Outcome] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, jobs: int) -> Iterator[Case]:
        """Yield each case as it ends."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers: each has one core
        ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
        with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, ignore_ctrl_c) as pool:
            for outcomes in pool.imap_unordered(_run, _tasks(self.cases)):
                self._outcomes |= outcomes
                yield from outcomes

    def save(self) -> pd.DataFrame:
        """Write what has been run so far, and return all of the folder's rows."""
        rows = [
            (self.scale.name, *_key(name, entry), step, cost, *outcome[2:])
            for name, entry in self._entries
            if (outcome := self._outcomes.get(entry.case))
            for step, cost in zip(outcome.steps, outcome.cumulative_costs, strict=True)
        ]
        parts = [*self._earlier, *([pd.DataFrame(rows, columns=COLUMNS)] if rows else [])]
        if not parts:
            return pd.DataFrame(columns=COLUMNS)
        runs = pd.concat(parts).drop_duplicates([*KEY, "step"], keep="last")
        draft = self.path.with_suffix(".draft")  # a second Ctrl-C must not cost the earlier runs
        runs.to_csv(draft, index=False, float_format="%.9g")
        draft.replace(self.path)
        return runs.reset_index(drop=True)


def _read(path: Path, scale: Scale) -> pd.DataFrame:
    with suppress(ValueError):  # it is empty, or no table
        rows = pd.read_csv(path)
        if list(rows) == COLUMNS and set(rows.scale) == {scale.name}:
            return rows
    raise InvalidInputError(f"out: {path} is not from a {scale.name} run of this version; move it")


def _key(experiment: str, entry: NamedCase) -> tuple[str, str, str, int, int]:
    return experiment, entry.panel, entry.contender, entry.case.seed, entry.case.repeat


def _tasks(cases: Sequence[Case]) -> list[list[Case]]:
    tasks: dict[object, list[Case]] = {}
    for case in cases:
        tasks.setdefault(case.shared_work, []).append(case)
    return list(tasks.values())


def _run(task: list[Case]) -> dict[Case, Outcome]:
    return dict(zip(task, run_cases(task), strict=True))
