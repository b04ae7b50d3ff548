"""A thermostat with one or more stages."""

from pronc_control.config import Input, ThermostatLoop
from pronc_control.guard import nearest


class Thermostat:
    """Its only memory is the level at which the actuator stands, so it is always ready to act."""

    def __init__(self, loop: ThermostatLoop, actuator: Input) -> None:
        self._levels = actuator.levels or actuator.ends
        self._sign = 1.0 if loop.cools else -1.0
        self._stages = [(self._sign * stage.on, self._sign * stage.off) for stage in loop.stages]

    def action(self, y: float, position: float) -> float:
        """A stage starts when `y` passes its `on`, and runs until `y` is back at its `off`."""
        running = self._levels.index(nearest(self._levels, position))
        wanted = 0
        for number, (on, off) in enumerate(self._stages, 1):
            if self._sign * y > (off if number <= running else on):
                wanted = number
        return self._levels[wanted]
