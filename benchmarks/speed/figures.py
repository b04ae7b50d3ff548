"""What a measure returns, and what it reads of a server's processes."""

import mmap
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.rig import Server, run_pronc

Figures = dict[str, float]


def spread(label: str, seconds: Sequence[float]) -> Figures:
    p50, p99, worst = 1e3 * np.quantile(seconds, [0.5, 0.99, 1])
    return {f"{label} p50 ms": p50, f"{label} p99 ms": p99, f"{label} worst ms": worst}


def command_seconds(*arguments: str | Path) -> float:
    """Run a `pronc` command, which must succeed."""
    started = time.perf_counter()
    if (result := run_pronc(*arguments)).returncode:
        raise RuntimeError(result.stderr)
    return time.perf_counter() - started


def cpu_seconds(server: Server) -> float:
    threads = [file for folder in _folders(server) for file in folder.glob("task/*/schedstat")]
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def resident_mb(server: Server) -> float:
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in _folders(server))
    return pages * mmap.PAGESIZE / 1e6


def _folders(server: Server) -> list[Path]:
    return [Path(f"/proc/{process}") for process in (server.process.pid, *server.workers())]
