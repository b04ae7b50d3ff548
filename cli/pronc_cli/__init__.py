"""The `pronc` command. Each subcommand imports what it needs only when it runs."""

import os

# A controller's matrices are small, so BLAS threads only add latency. This must precede numpy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
