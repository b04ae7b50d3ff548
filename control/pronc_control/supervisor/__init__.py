"""Who acts, within what trust region, and why. It sees measurements, and never a model."""

from pronc_control.supervisor.logbook import Side
from pronc_control.supervisor.supervisor import Supervisor

__all__ = ["Side", "Supervisor"]
