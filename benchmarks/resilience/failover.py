"""`python -m benchmarks.resilience.failover`: two replicas of two workers each, behind HAProxy."""

import os
import random
import signal
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.resilience.load import KINDS, PlantProgram, audit, running, time_to_answers
from benchmarks.rig import HAProxy, PostgreSQL, Server

READMISSION_SECONDS = 1.5
"""Long enough for HAProxy to take a replica back, before the other is hit."""


def disturb(
    folder: Path, database: PostgreSQL, rounds: int
) -> tuple[Counter[str], dict[str, list[float]]]:
    """Return the audit, and for each kind of fault the seconds until every plant was answered."""
    plants = [PlantProgram(seed, pace=0.02) for seed in range(2 * len(KINDS))]
    plants += [PlantProgram(100 + seed, period=0.2) for seed in range(8)]
    url, moments, seconds = database.new_database(), random.Random(0), defaultdict(list)
    with (
        Server(folder, "--workers", "2", store=url) as one,
        Server(folder, "--workers", "2", store=url) as two,
        HAProxy(one, two) as proxy,
        running(plants, proxy.address),
    ):
        # A fault sends every plant to the other replica, so the next fault hits them all.
        for _ in range(rounds):
            time.sleep(moments.uniform(0, 1))
            os.kill(moments.choice(one.workers()), signal.SIGKILL)
            seconds["kill -9 of a worker"].append(time_to_answers(plants))

            time.sleep(moments.uniform(0, 1))
            one.kill()
            seconds["kill -9"].append(time_to_answers(plants))
            one.start()
            time.sleep(READMISSION_SECONDS + moments.uniform(0, 1))

            two.pause()
            seconds["SIGSTOP"].append(time_to_answers(plants))
            two.resume()
            time.sleep(READMISSION_SECONDS + moments.uniform(0, 1))

            database.control("restart")
            seconds["PostgreSQL restart"].append(time_to_answers(plants))
    return audit(plants, url), seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, PostgreSQL() as cluster:
        findings, recoveries = disturb(Path(scratch), cluster, rounds=20)
    print(dict(findings))
    for fault, times in recoveries.items():
        print(f"{fault}: median {sorted(times)[len(times) // 2]:.2f} s, worst {max(times):.2f} s")
