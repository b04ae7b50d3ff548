"""Studies that take too long for the tests. Run each with `python -m`."""

import os
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `pronc serve`; this must precede numpy
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # every child here execs at once

_state = tempfile.TemporaryDirectory(prefix="pronc-state-")
os.environ["PRONC_STATE_DIR"] = _state.name  # a study's clients remember no earlier run
