"""Which readings to believe, and why not. Everything here goes by measurements alone."""

from pronc_control.sensors.screen import LARGEST, Sensors, believable

__all__ = ["LARGEST", "Sensors", "believable"]
