"""Four setpoint-tracking plants, each with a well-tuned loop and a detuned one.

The dynamics are third parties', imported from their packages: tclab (Apache-2.0), gymnasium (MIT)
and gym-electric-motor (MIT). The costs, setpoints, disturbances, noise and limits are ours.

Tuned gains come from a Nelder-Mead search on the plant's own cost, on seeds 10 and 11. A detuned PI
has a quarter of the gain and twice the integral time; the pendulum's poor gain was chosen.
"""

import importlib

from benchmarks.scorecard.plant import Case

NAMES = ("tclab_heaters", "tclab_dead_time", "gym_pendulum", "gem_dc_motor")


def load(name: str) -> Case:
    """Return a new plant with its loops. Only this plant's simulator is imported."""
    return importlib.import_module(f"{__name__}.{name}").case()
