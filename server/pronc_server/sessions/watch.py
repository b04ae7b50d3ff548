"""What the steps show of a plant: who drives it, how it keeps its ranges, what mode it knows."""

import math
from collections.abc import Sequence
from typing import Literal

from pronc_control.config import Config, Mode
from pronc_control.state import Stateful, stored
from pronc_control.steps import PlainReading, Source

Driver = Source | Literal["plant"]
"""Whose action the actuators get. "plant" is its own controller, or a local switch."""
DRIVERS: dict[str, str] = {
    "learner": "the learner drives",
    "baseline": "the baseline drives",
    "manual": "the manual values are applied",
    "safe": "the safe values are applied",
    "fallback": "the client's fallback drives",
    "plant": "the plant's own controller drives",
}


class Watch(Stateful):
    """Each step is `see`, then `act`. Times are on the plant's clock unless they say otherwise."""

    STATE = stored(
        *("time", "opened", "driver", "driver_since", "elsewhere", "bypassed"),
        *("ranged", "outside", "answered", "taken"),
    )

    def __init__(self, config: Config) -> None:
        self.reconfigure(config)
        self.time: float | None = None
        self.opened: float | None = None
        """When a writer last came to a session that had none, on the server's clock."""
        self.driver: Driver | None = None
        self.driver_since: float | None = None
        self.elsewhere = False
        """Whether the last action was not what drove the plant."""
        self.bypassed = False
        """Whether, in this spell of shadow mode, the actuators have shown that they ignore us."""
        self.ranged = self.outside = 0
        """Counts of the steps that had a reading with an operating range, and of those outside."""
        self.answered = self.taken = 0
        """The mode's revision at the last live step, and the last that reached the plant."""

    @property
    def out_of_range(self) -> float | None:
        return self.outside / self.ranged if self.ranged else None

    def reconfigure(self, config: Config) -> None:
        self._slack = [signal.slack for signal in config.inputs]

    def see(self, reading: PlainReading, commanded: Sequence[float], mode: Mode) -> None:
        """Take in what a step says of the action before it."""
        self.taken = max(self.taken, self.answered)  # or that step would have been overruled
        if mode != "shadow":
            self.bypassed = False
        elif self.driver == "baseline":
            misses = zip(reading.applied, commanded, self._slack, strict=False)
            self.bypassed |= any(abs(applied - u) > slack for applied, u, slack in misses)
        self.elsewhere = reading.overridden or reading.delegated or self.bypassed
        if self.elsewhere and self.driver != "plant":
            self.driver = "plant"
            self.driver_since = reading.time if self.time is None else self.time
        self.time = reading.time

    def act(self, source: Source) -> None:
        if not self.elsewhere and source != self.driver:
            self.driver, self.driver_since = source, self.time

    def overrule(self, source: Source) -> None:
        """The last answer never reached the plant, nor did the mode that came with it."""
        self.answered = self.taken
        self.act(source)

    def check_ranges(self, y: Sequence[float], low: list[float], high: list[float]) -> None:
        ranged = outside = False
        for value, least, most in zip(y, low, high, strict=True):
            if (least > -math.inf or most < math.inf) and math.isfinite(value):
                ranged = True
                outside = outside or not least <= value <= most
        self.ranged += ranged
        self.outside += outside
