"""Prometheus metrics. docs/monitoring.md lists them."""

from collections.abc import Iterator, Sequence
from typing import get_args

from grpc import StatusCode
from prometheus_client import Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pronc_control.steps import Source
from pronc_server.status import Status

disable_created_metrics()  # type: ignore[no-untyped-call]

_steps = Counter("pronc_steps", "Steps taken, by the source of the action.", ["source"])
STEPS = {source: _steps.labels(source) for source in get_args(Source)}
_errors = Counter("pronc_errors", "Refused requests and steps, by gRPC code.", ["code"])
ERRORS = {code: _errors.labels(code.name) for code in list(StatusCode)[1:]}
STEP_DURATION = Histogram(
    "pronc_step_duration_seconds",
    "Time from a step's arrival to its stored answer.",
    buckets=(0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
LEARNER_FAILURES = Counter("pronc_learner_failures", "Numerical failures inside a learner.")
STORE_FAILURES = Counter("pronc_store_failures", "Transactions that the store could not complete.")
RESIDENT = Gauge("pronc_resident_sessions", "Sessions in this server's memory.")


class SessionMetrics(Collector):
    """The series of the given sessions."""

    def __init__(self, statuses: Sequence[Status]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[Metric]:
        cost = GaugeMetricFamily("pronc_cost", "Recent mean cost of a step.", labels=["session"])
        regret = GaugeMetricFamily(
            "pronc_regret",
            "Cumulative cost minus the comparator's.",
            labels=["session", "comparator", "basis"],
        )
        for status in self._statuses:
            if status.recent_cost is not None:
                cost.add_metric([status.name], status.recent_cost)
            for comparator, value in status.regrets.items():
                regret.add_metric([status.name, comparator, "measured"], value)
            if status.estimate:
                regret.add_metric([status.name, "baseline", "estimated"], status.estimate.value)
        yield from (cost, regret)
