"""`pronc identify` on logs of several sizes, and a session's start from what it wrote. Seconds."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import pronc
from benchmarks.rig import Server
from benchmarks.speed.figures import Figures, command_seconds

SHAPES = {
    "small": (500, 1, 0),
    "usual": (10_000, 2, 1),
    "rows x 10": (100_000, 2, 1),
    "rows x 100": (1_000_000, 2, 1),
    "most signals": (10_000, 16, 8),
}
"""Rows; inputs, and as many outputs; context signals. The usual one is a week by the minute."""
WORKBOOKS = ("usual", "rows x 10")


def identify(folder: Path) -> Figures:
    figures = {}
    with Server(folder) as server, pronc.connect(server.address, timeout=600) as client:
        for label, shape in SHAPES.items():
            table, log, out = stepped_plant(*shape), folder / f"{label}.csv", folder / label
            table.to_csv(log)
            figures[f"{label}: identify"] = _identify(log, table, out)
            if label in WORKBOOKS:
                table.to_excel(book := log.with_suffix(".xlsx"))
                figures[f"{label}: identify a workbook"] = _identify(book, table, out / "workbook")
            started = time.perf_counter()
            client.open(label, out / "config.toml")
            figures[f"{label}: warm start"] = time.perf_counter() - started
    return figures


def stepped_plant(rows: int, size: int, context: int, seed: int = 0) -> pd.DataFrame:
    """Each output lags two inputs and the context, by 5 to 200 rows, and has a noisy sensor."""
    random = np.random.default_rng(seed)
    turns = (random.random((rows, size)) < 1 / 60).cumsum(axis=0)
    u = np.take_along_axis(random.uniform(20, 80, (rows + 1, size)), turns, axis=0)
    weather = lfilter([1], [1, -0.995], random.normal(size=(rows, context)), axis=0)
    pushes = u + 0.3 * np.roll(u, 1, axis=1) - 65 + 0.2 * weather.sum(axis=1, keepdims=True)
    poles = np.exp(-1 / np.geomspace(5, 200, size))
    y = [lfilter([0, 0, 1 - p], [1, -p], push) for p, push in zip(poles, pushes.T, strict=True)]
    signals = {"inputs": u, "outputs": random.normal(np.transpose(y), 0.1), "context": weather}
    columns = {f"{role}_{i}": x for role, table in signals.items() for i, x in enumerate(table.T)}
    times = pd.date_range("2024-01-01", periods=rows, freq="min", name="time")
    return pd.DataFrame(columns, times).round(3)


def _identify(log: Path, table: pd.DataFrame, out: Path) -> float:
    roles = [
        f"--{role}={','.join(table.filter(like=role))}" for role in ("inputs", "outputs", "context")
    ]
    return command_seconds("identify", log, *roles, "--out", out)
