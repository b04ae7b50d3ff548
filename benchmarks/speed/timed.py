"""A controller on its plant, in this process, with a clock around each step."""

import math
import time

from benchmarks.tanks import Tanks, tanks_config
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import Reading

SETTLING_STEPS = 2000


class Timed:
    def __init__(self, kind: str, size: int) -> None:
        config = Config.parse(tanks_config(size, controller={"kind": kind}))
        self.controller = Controller(config, build_learner)
        self._tanks = Tanks(0, size)
        self.steps(SETTLING_STEPS)

    def steps(self, count: int) -> list[float]:
        """Return each step's CPU seconds: learner, refits, modes and guards."""
        tanks, spent = self._tanks, []
        for _ in range(count):
            reading = Reading(tanks.y, math.nan if tanks.cost is None else tanks.cost)
            started = time.thread_time()
            u = self.controller.step(reading).u
            spent.append(time.thread_time() - started)
            tanks.apply(u)
        return spent
