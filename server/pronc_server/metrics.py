"""The metrics that count what this process does. docs/monitoring.md lists them."""

from typing import get_args

from grpc import StatusCode
from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from pronc_control.steps import Source

disable_created_metrics()  # type: ignore[no-untyped-call]

_steps = Counter("pronc_steps", "Steps taken, by the source of the action.", ["source"])
STEPS = {source: _steps.labels(source) for source in get_args(Source)}
LATE_ACTIONS = Counter("pronc_late_actions", "Stored actions that came too late for their plant.")
_errors = Counter("pronc_errors", "Refused requests and steps, by gRPC code.", ["code"])
ERRORS = {code: _errors.labels(code.name) for code in list(StatusCode)[1:]}
STEP_DURATION = Histogram(
    "pronc_step_duration_seconds",
    "Time from a step's arrival to its stored answer.",
    buckets=(0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5),
)
LEARNER_FAILURES = Counter("pronc_learner_failures", "Numerical failures inside a learner.")
SOLVE_FAILURES = Counter("pronc_solve_failures", "Plans that could not be solved.")
STREAMS = Gauge("pronc_open_streams", "Control streams that are open.")
STORE_FAILURES = Counter("pronc_store_failures", "Transactions that the store could not complete.")
RESIDENT = Gauge("pronc_resident_sessions", "Sessions in this server's memory.")
