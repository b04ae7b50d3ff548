"""Studies that take too long for the tests. Run each with `python -m`."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `pronc serve`; this must precede numpy
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # every child here execs at once
