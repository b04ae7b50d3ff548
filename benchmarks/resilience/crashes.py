"""`python -m benchmarks.resilience.crashes`: `kill -9` a loaded server, again and again."""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.resilience.load import KINDS, PlantProgram, audit, running, time_to_answers
from benchmarks.rig import Server


def crash(folder: Path, kills: int, workers: int = 2) -> Counter[str]:
    """With several workers, two kills in three hit one of them, and the third the whole server."""
    plants, moments = [PlantProgram(seed) for seed in range(2 * len(KINDS))], random.Random(0)
    with Server(folder, "--workers", str(workers)) as server, running(plants, server.address):
        for kill in range(kills):
            if kill % 4:  # the others may land in the middle of a recovery
                time_to_answers(plants)
            time.sleep(moments.uniform(0, 1))
            if kill % 3 and (alive := server.workers()):
                os.kill(moments.choice(alive), signal.SIGKILL)
            else:
                server.kill()
                server.start()
        time_to_answers(plants)
    return audit(plants, server.store)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(dict(crash(Path(scratch), kills=50)))
