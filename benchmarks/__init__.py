"""Studies that take too long for the tests. Run each with `python -m benchmarks.NAME`.

sites, scorecard, containment, ablation    what `auto` saves and costs: docs/scorecard.md
trials                                     whether a trial's interval is true: docs/savings.md
conditions, resilience.crashes             false alarms, and `kill -9`: docs/safety.md
resilience.failover                        docs/replicas.md
speed, page                                docs/performance.md and monitoring.md
gain_ranges, long_log                      docs/logs.md
papers.publish, .loops, .step_time         docs/results.md
headline                                   the README's plot

The rest is what they share: `rig` and `broker` start servers, and `plants` and `tanks` simulate.
"""

import os
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `pronc serve`; this must precede numpy
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # every child here execs at once

_state = tempfile.TemporaryDirectory(prefix="pronc-state-")
os.environ["PRONC_STATE_DIR"] = _state.name  # a study's clients remember no earlier run
