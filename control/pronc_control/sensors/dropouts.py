"""Names a signal's bad readings: missing, wild, or when they keep coming and going, flapping."""

from pronc_control.conditions import Conditions
from pronc_control.state import Stateful, stored

FLAPS = 3
"""This many dropouts, each within `CALM_STEPS` of the one before, are flapping."""
CALM_STEPS = 100
LONG_STEPS = 50
"""A dropout this long has a name of its own, even in a sensor that flaps."""
WILD_LINGER = 5


class Dropouts(Stateful):
    STATE = stored("count", "length", "calm")

    def __init__(self, name: str) -> None:
        self._name = name
        self.count = 0
        """Recent dropouts. While there are none, a good reading need not be reported."""
        self.length = 0
        self.calm = 0

    def see(self, conditions: Conditions, *, missing: bool, wild: bool = False) -> None:
        name = self._name
        if missing or wild:
            self.count += not self.length
            self.length, self.calm = self.length + 1, 0
        else:
            self.length, self.calm = 0, self.calm + 1
            if self.calm >= CALM_STEPS:
                self.count = 0
        if self.count >= FLAPS:
            conditions.note("flapping", name, f"the reading of {name} keeps dropping out")
            if self.length < LONG_STEPS:
                return
        if missing:
            conditions.note("missing", name, f"the reading of {name} is missing")
        elif wild:
            conditions.note("wild", name, f"the reading of {name} is wild", WILD_LINGER)
