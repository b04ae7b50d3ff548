"""The learner's processor time for a step, refits included, and the size of its state."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.scorecard.results import Results, table
from pronc_control.config import Config
from pronc_control.kinds import build_learner
from pronc_control.learner import Sample

SIZES = ("1", "2", "8", "16")
STEPS, REPEATS = 3000, 3


def timing(size: str) -> list[float]:
    """Return the mean step, the mean late step and the worst, in us, and the largest state in KB.

    Runs repeat exactly, so the least time for each step leaves out what other programs did.
    """
    runs = [_run(int(size)) for _ in range(REPEATS)]
    times = 1e6 * np.min([times for times, _ in runs], axis=0)
    return [times.mean(), times[STEPS // 2 :].mean(), times.max(), runs[0][1] / 1000]


def report(results: Results) -> Iterator[str]:
    rows = [
        [f"{size} x {size}", *(f"{figure:,.0f}" for figure in figures)]
        for size, figures in zip(SIZES, results.map(timing, SIZES), strict=True)
    ]
    yield table(["plant", "mean, us", "second half, us", "worst step, us", "state, KB"], rows)


def _run(size: int) -> tuple[list[float], int]:
    """Drive coupled first-order lags."""
    limits = {"low": -5, "high": 5}
    loops = [{"input": f"u{i}", "output": f"y{i}", "kp": 0.5, "ti_steps": 20} for i in range(size)]
    config = {
        "inputs": [{"name": f"u{i}", "safe": 0, **limits} for i in range(size)],
        "outputs": [{"name": f"y{i}", "setpoint": 0, **limits} for i in range(size)],
        "baseline": {"kind": "pi", "loops": loops},
    }
    learner, rng = build_learner(Config.parse(config)), np.random.default_rng(0)
    gain = np.eye(size) + 0.3 * rng.standard_normal((size, size)) / size**0.5
    y, u, load, setpoint = np.zeros((4, size))
    cost, times, largest = np.nan, [], 0
    for step in range(STEPS):
        sample = Sample(y, setpoint, np.zeros(0), u, cost, skipped=0 if step else 100)
        start = time.thread_time()
        learner.observe(sample)
        u = learner.propose(1.0).u
        times.append(time.thread_time() - start)
        cost = float(y @ y + 0.01 * u @ u) * (1 + 0.02 * rng.standard_normal())
        load = 0.98 * load + 0.05 * rng.standard_normal(size)
        y = y + 0.1 * (gain @ u + load - y) + 0.01 * rng.standard_normal(size)
        if step > STEPS - 200:
            largest = max(largest, _bytes(learner.state()))
    return times, largest


def _bytes(state: Any) -> int:
    if isinstance(state, dict):
        return sum(map(_bytes, state.values()))
    if isinstance(state, list):
        return sum(map(_bytes, state))
    return state.nbytes if isinstance(state, np.ndarray) else 8
