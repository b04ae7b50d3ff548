"""The third-party plants that may lie beside the repository, in ../shared/plants."""

import importlib
import sys
from pathlib import Path

from benchmarks.scorecard.plant import Case

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "plants"
NAMES = ("tclab_heaters", "tclab_dead_time", "gym_pendulum", "gem_dc_motor")
ABSENT = None if FOLDER.is_dir() else "../shared/plants is not beside this repository"
"""Why these plants cannot be run, or None if they can."""


def load(name: str) -> Case:
    if str(FOLDER) not in sys.path:
        sys.path.append(str(FOLDER))
    module = importlib.import_module(name)
    return Case(module.make(), module.TUNED, module.DETUNED)
