"""The metrics that count what this server does. docs/monitoring.md lists them.

Each worker counts in its own row of a table that all can read. So any of them can answer a scrape,
and a total does not fall when a worker is replaced.
"""

import mmap
import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, count
from typing import get_args

from grpc import StatusCode
from prometheus_client import REGISTRY, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from pronc_control.steps import Source

COLUMNS = 64
BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0, 5.0)


class _Table:
    def __init__(self) -> None:
        self.share(1)

    def share(self, workers: int) -> None:
        """Make a row for each worker. Call this before they are forked."""
        self.cells = memoryview(mmap.mmap(-1, 8 * COLUMNS * workers)).cast("d")
        self.row = self.cells[:COLUMNS]

    def take_row(self, worker: int) -> None:
        """Count on from where this worker's predecessor, if it had one, left off."""
        self.row = self.cells[worker * COLUMNS : (worker + 1) * COLUMNS]
        STREAMS.set(0)
        RESIDENT.set(0)
        _PROCESS.set(os.getpid())


TABLE = _Table()
_columns = count()


class Cell:
    """A column of the table."""

    def __init__(self) -> None:
        self._column = next(_columns)

    def inc(self, amount: float = 1) -> None:
        TABLE.row[self._column] += amount

    def set(self, value: float) -> None:
        TABLE.row[self._column] = value

    def by_worker(self) -> list[float]:
        return [*TABLE.cells[self._column :: COLUMNS]]

    def total(self) -> float:
        return sum(self.by_worker())


STEPS = {source: Cell() for source in get_args(Source)}
ERRORS = {code: Cell() for code in list(StatusCode)[1:]}
LATE_ACTIONS, LEARNER_FAILURES, SOLVE_FAILURES, STORE_FAILURES = (Cell() for _ in range(4))
STREAMS, RESIDENT, WORKER_DEATHS, _PROCESS = (Cell() for _ in range(4))
_DURATION_SUM, *_DURATIONS = (Cell() for _ in range(len(BUCKETS) + 2))

_COUNTERS = {
    LATE_ACTIONS: ("pronc_late_actions", "Stored actions that came too late for their plant."),
    LEARNER_FAILURES: ("pronc_learner_failures", "Numerical failures inside a learner."),
    SOLVE_FAILURES: ("pronc_solve_failures", "Plans that could not be solved."),
    STORE_FAILURES: ("pronc_store_failures", "Transactions that the store could not complete."),
    WORKER_DEATHS: ("pronc_replaced_workers", "Workers that died or hung, and were replaced."),
}
_GAUGES = {
    STREAMS: ("pronc_open_streams", "Control streams that are open."),
    RESIDENT: ("pronc_resident_sessions", "Sessions in this server's memory."),
}


def time_steps(steps: int, seconds: float) -> None:
    _DURATIONS[bisect_left(BUCKETS, seconds)].inc(steps)
    _DURATION_SUM.inc(steps * seconds)


def collect() -> Iterator[Metric]:
    yield from _processes()
    for cells, family in ((_COUNTERS, CounterMetricFamily), (_GAUGES, GaugeMetricFamily)):
        for cell, (name, description) in cells.items():
            yield family(name, description, cell.total())
    text = "Steps taken, by the source of the action."
    yield _by_label("pronc_steps", text, "source", STEPS)
    text = "Refused requests and steps, by gRPC code."
    yield _by_label("pronc_errors", text, "code", {code.name: ERRORS[code] for code in ERRORS})
    counts = accumulate(cell.total() for cell in _DURATIONS)
    yield HistogramMetricFamily(
        "pronc_step_duration_seconds",
        "Time from a step's arrival to its stored answer.",
        [*zip([*map(str, BUCKETS), "+Inf"], counts, strict=True)],
        _DURATION_SUM.total(),
    )


def _by_label(name: str, description: str, label: str, cells: dict[str, Cell]) -> Metric:
    family = CounterMetricFamily(name, description, labels=[label])
    for value, cell in cells.items():
        family.add_metric([value], cell.total())
    return family


def _processes() -> Iterator[Metric]:
    """Prometheus's usual figures of a process: of this one, or of each worker under its number."""
    processes = _PROCESS.by_worker()
    if len(processes) == 1:
        yield from REGISTRY.collect()
        return
    families: dict[str, Metric] = {}
    for worker, process in enumerate(processes):
        for metric in ProcessCollector(pid=process.__int__, registry=None).collect():
            [sample], metric.samples = metric.samples, []
            family = families.setdefault(metric.name, metric)
            family.add_sample(sample.name, {"worker": str(worker)}, sample.value)
    yield from families.values()
