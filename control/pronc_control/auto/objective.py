"""What the plan aims at: the fitted cost, or what the config implies while there is none."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.parts import Parts
from pronc_control.state import Stateful, stored

COSTLESS = 64
"""For this many live steps, until costs are known, the setpoints stand in for them."""
YOUNG = 600
"""Steps of data for which a plant model counts as young."""
OPPOSITION = 25.0
"""A young model finds gains in setting inputs against each other, which are mostly its errors.
Doing so over their whole range is charged this many times the usual excess cost."""


class Objective(Stateful):
    STATE = stored("rescuing")

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.rescuing = False
        """Whether the plant, with no baseline to help it, has been beyond an alarm limit."""

    def choose(self, setpoint: Array, live_steps: int) -> None:
        """Set the quadratic for the next plan."""
        parts = self._parts
        if parts.cost.excess:
            parts.quadratic.match(parts.cost, setpoint, parts.fence)
            self._restrain_spare_inputs()
            parts.coasting.review(parts.plant, parts.cost, parts.quadratic)
        else:
            self._assume(setpoint, live_steps)

    def wear(self) -> Array:
        """Return the charges for moving. They matter in the long run, so they grow with age."""
        parts = self._parts
        weight = 2**parts.supervisor.wariness * min(1.0, parts.plant.count / YOUNG)
        return parts.wear.charges(weight, parts.quadratic, parts.loop.tightness)

    def _restrain_spare_inputs(self) -> None:
        """Charge for the combinations of inputs that have no lasting effect on any output."""
        parts = self._parts
        if parts.bank.inputs > parts.bank.outputs:
            spare = np.linalg.svd(parts.plant.final_effects * parts.span)[2][parts.bank.outputs :]
            spare /= parts.span
            youth = min(1.0, YOUNG / parts.plant.count)
            parts.quadratic.restrain(OPPOSITION * youth * spare.T @ spare)

    def _assume(self, setpoint: Array, live_steps: int) -> None:
        parts, history, outputs = self._parts, self._parts.history, self._parts.bank.outputs
        has_setpoint, centre = np.isfinite(setpoint), history.priced.copy()
        tolerance = 5 * parts.plant.noise_size
        if not parts.baseline.has_feedback and parts.fence.breached(history.y.tolist()):
            self.rescuing = True
        if self.rescuing:
            aim = parts.fence.well_inside(np.where(has_setpoint, setpoint, history.y))
            centre[:outputs] = aim - history.target
            parts.quadratic.assume(centre, 1 / (tolerance + np.abs(aim - history.y)) ** 2)
        elif has_setpoint.any() and not parts.cost.shape.rows and live_steps < COSTLESS:
            centre[:outputs] *= ~has_setpoint
            parts.quadratic.assume(centre, has_setpoint / tolerance**2)
        else:
            parts.quadratic.clear()
