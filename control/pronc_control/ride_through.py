"""An input that nothing can control holds still for a few steps, and then goes safe."""

from collections.abc import Collection

from pronc_control.config import Config
from pronc_control.state import Stateful, stored


class RideThrough(Stateful):
    STATE = stored("stranded")

    def __init__(self, config: Config) -> None:
        self._patience = config.ride_through
        self.stranded = [0] * len(config.inputs)
        """For how many steps in a row nothing has controlled each input."""

    @property
    def expired(self) -> set[int]:
        """The inputs that go safe."""
        return {i for i, steps in enumerate(self.stranded) if steps > self._patience}

    def count(self, lost: Collection[int] = (), at_once: Collection[int] = ()) -> bool:
        """Count a step with these inputs lost. Return whether one that went safe is back."""
        if not lost and not any(self.stranded):
            return False
        back = any(i not in lost for i in self.expired)
        self.stranded = [
            0 if i not in lost else steps + 1 + self._patience * (i in at_once)
            for i, steps in enumerate(self.stranded)
        ]
        return back
