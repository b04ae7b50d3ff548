"""Time and memory of `pronc identify` on a million rows: python -m benchmarks.long_log"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.rig import PRONC

ROWS = 1_000_000


def write_logs(folder: Path) -> None:
    """Two heaters and two temperatures, once a second, in the easiest and the hardest spelling."""
    random = np.random.default_rng(0)
    u = np.repeat(random.uniform(0, 100, (ROWS // 500, 2)), 500, axis=0).round(1)
    heat = lfilter([0] * 20 + [1 / 150], [1, 1 / 150 - 1], u - u[0], axis=0)
    y = (40 + heat @ [[0.5, 0.0], [0.1, 0.4]] + random.normal(0, 0.1, u.shape)).round(2)
    times = pd.date_range("2024-03-05", periods=ROWS, freq="s", name="time")
    table = pd.DataFrame(np.hstack([u, y]), times, ["q1", "q2", "t1", "t2"])
    table.to_csv(folder / "iso.csv")
    table.to_csv(folder / "german.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")


def measure(log: Path) -> None:
    command = [*PRONC, "identify", log.name, "--inputs", "q1,q2", "--outputs", "t1,t2"]
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=log.parent, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pronc identify failed on {log.name}")
    print(
        f"{log.name}: {time.monotonic() - started:.1f} s, of which CPU "
        f"{usage.ru_utime + usage.ru_stime:.1f} s; at most {usage.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_logs(Path(name))
        for log in sorted(Path(name).glob("*.csv")):
            measure(log)
