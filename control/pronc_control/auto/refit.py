"""Refitting, cut into jobs of similar size, one for each step, so that no step is slow."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.loop import Loop
from pronc_control.auto.parts import Parts
from pronc_control.auto.planner import DOUBLINGS
from pronc_control.auto.probe import FELT
from pronc_control.state import Stateful

LONGEST_CYCLE = 128
CAUTION = 2.0
"""The weight in the plan of the plant model's own uncertainty."""
EVIDENCE = 16.0
"""The Wald statistic, for each input, at which the plant model is believed."""
SLOW_POLES = np.array([1.0002, 1.005, 1.03]) + 0j
DEFERENCE = 1500
"""For this many steps a model is doubted if it says that the baseline's integral runs away."""
COSTLESS = 64
"""For this many live steps, until costs are known, the setpoints stand in for them."""
NOTICE = 1.5
"""A cost this many times the mean excess has noticed the probe."""
PERSISTENCE = 0.25
YOUNG = 600
HARMLESS = 0.5
PULL = 0.03


class Refit(Stateful):
    """Plant model, cost model, quadratic, plan and probe, in that order, over and over."""

    STATE = (
        "cursor",
        "cycles",
        "caution",
        "setpoint",
        "live_steps",
        "identified",
        "rescuing",
        "calm",
    )

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        bank = parts.bank
        self._slow_loop = Loop(bank, parts.baseline, SLOW_POLES)
        # An error in a slow filter's coefficient lasts, so it does more harm than white noise.
        poles = bank.decay.diagonal() * (bank.signal >= bank.outputs)
        self._lasting = ((1 + poles) / (1 - poles)) ** PERSISTENCE
        self.cursor = self.cycles = self.live_steps = 0
        self.caution = np.zeros((0, 0))
        self.setpoint = np.full(bank.outputs, np.nan)
        self.identified = False
        """Whether the inputs' effect is established."""
        self.calm = 0.0
        """The excess cost, but slow to rise, so that probing cannot pass off its own as usual."""
        self.rescuing = False
        """Whether the plant, with no baseline to help it, has been beyond an alarm limit."""
        self._jobs: list[Callable[[], None]] = [
            *(partial(self._fit_plant, output) for output in range(bank.outputs)),
            self._review_plant,
            self._gather_cost,
            parts.cost.solve,
            self._gather_rival,
            parts.cost.solve,
            self._measure_cost,
            self._choose_quadratic,
            self._begin_plan,
            *[self._double] * (DOUBLINGS // 2),
            self._finish_plan,
            self._resize_probe,
        ]

    @property
    def supports_a_plan(self) -> bool:
        """The first plan is made without caution, which takes its weights from the one before."""
        parts = self._parts
        noise = parts.cost.excess and not parts.cost.explains and not parts.supervisor.authority
        return (
            self.identified and parts.planner.plans > 1 and parts.quadratic.excess > 0 and not noise
        )

    def work(self, setpoint: Array, *, live: bool) -> None:
        """Do this step's job. Cycles lengthen as the models settle."""
        self.live_steps += live
        if self.cursor < len(self._jobs):
            self.setpoint = setpoint.copy()
            self._jobs[self.cursor]()
        self.cursor += 1
        if self.cursor >= min(self._parts.plant.count / 9, LONGEST_CYCLE):
            self.hurry()

    def hurry(self) -> None:
        """Start the next cycle now, if the last is done."""
        if self.cursor >= len(self._jobs):
            self.cursor, self.cycles = 0, self.cycles + 1

    def _fit_plant(self, output: int) -> None:
        plant, planner = self._parts.plant, self._parts.planner
        covariance = plant.fit(output)
        # Caution raises the sensitivity, which raises caution: the cap stops a runaway.
        most = 10 * self._parts.quadratic.excess / (plant.noise[output] + TINY)
        covariance *= CAUTION * min(planner.sensitivity[output], most)
        self.caution = self.caution + covariance if output else covariance

    def _review_plant(self) -> None:
        parts, plant = self._parts, self._parts.plant
        plant.review()
        parts.twin.adopt(plant.coefficients)
        evidence = np.minimum(plant.evidence, 2 * EVIDENCE).mean()
        if parts.supervisor.authority:
            self.identified = bool(evidence > 0.3 * EVIDENCE)
            return
        # The baseline has been running this plant, so its loop cannot have the wrong sign.
        deferring = any(parts.baseline.reset_rate) and plant.count < DEFERENCE
        self.identified = bool(evidence > EVIDENCE) and not (
            deferring and self._slow_loop.drifts(plant.coefficients)
        )

    def _gather_cost(self) -> None:
        if self._parts.cost.ready:
            self._parts.cost.gather(rival=False)

    def _gather_rival(self) -> None:
        cost = self._parts.cost
        if (
            cost.ready
            and cost.shape.unexplained > 1e-4
            and (self.cycles < 12 or self.cycles % 3 == 0)
        ):
            cost.gather(rival=True)

    def _measure_cost(self) -> None:
        if self._parts.cost.ready:
            self._parts.cost.measure(np.isfinite(self.setpoint) * 1.0)

    def _choose_quadratic(self) -> None:
        parts = self._parts
        if parts.cost.excess:
            parts.quadratic.match(parts.cost, self.setpoint, parts.fence)
            parts.coasting.review(parts.plant, parts.cost, parts.quadratic)
        else:
            self._assume_quadratic()

    def _assume_quadratic(self) -> None:
        """No cost has told us anything, but the config still says something of what is wanted."""
        parts, history, outputs = self._parts, self._parts.history, self._parts.bank.outputs
        has_setpoint, centre = np.isfinite(self.setpoint), history.priced.copy()
        tolerance = 5 * parts.plant.noise_size
        self.rescuing |= not parts.baseline.has_feedback and parts.fence.breached(
            history.y.tolist()
        )
        if self.rescuing:
            aim = parts.fence.well_inside(np.where(has_setpoint, self.setpoint, history.y))
            centre[:outputs] = aim - history.target
            parts.quadratic.assume(centre, 1 / (tolerance + np.abs(aim - history.y)) ** 2)
        elif has_setpoint.any() and not parts.cost.ready and self.live_steps < COSTLESS:
            centre[:outputs] *= ~has_setpoint
            parts.quadratic.assume(centre, has_setpoint / tolerance**2)
        else:
            parts.quadratic.clear()

    def _begin_plan(self) -> None:
        parts = self._parts
        if parts.quadratic.excess:
            # Wear is a matter of the long run; a young learner has more to gain by moving.
            weight = 2**parts.supervisor.wariness * min(1.0, parts.plant.count / YOUNG)
            wear = parts.wear.charges(weight, parts.quadratic.excess)
            caution = self.caution * self._lasting * self._lasting[:, None]
            parts.planner.begin(parts.plant, parts.quadratic, caution, wear)
        self.caution = np.zeros((0, 0))

    def _double(self) -> None:
        if self._parts.planner.busy:
            self._parts.planner.double()
            self._parts.planner.double()

    def _finish_plan(self) -> None:
        parts = self._parts
        if parts.planner.busy:
            parts.planner.finish(parts.plant)
            # A price on an input pulls steadily, however little the cost now varies.
            prices = np.abs(parts.quadratic.slope[parts.bank.outputs : parts.cost.shape.steered])
            stake = max(parts.quadratic.excess, float(prices @ parts.span) * PULL)
            low, high = parts.cost.shape.extent[:, : parts.bank.outputs]
            parts.fence.place(parts.plant.noise_size, high - low, self.setpoint, stake)

    def _resize_probe(self) -> None:
        parts, cost, probe = self._parts, self._parts.cost, self._parts.probe
        if not parts.quadratic.excess:
            if cost.ready:
                probe.pause()
            return
        self.calm = (
            min(cost.excess, 1.04 * self.calm) if self.cycles > 5 and self.calm else cost.excess
        )
        noticed = parts.baseline.has_feedback and parts.supervisor.last > NOTICE * self.calm
        if self.cycles > 28 and parts.plant.evidence.max() < 2 * FELT:
            noticed = False  # a probe that the outputs do not show cannot be the cause
        # A disturbance smaller than those that the baseline is already answering does little harm.
        swing = cost.shape.scale[parts.bank.outputs : cost.shape.steered]
        harmless = (
            HARMLESS * swing * (self.cycles < 3 and cost.ready and parts.baseline.has_feedback)
        )
        probe.feel(parts.plant.evidence, harmless, noticed=noticed)
        probe.price(parts.plant, parts.quadratic, parts.planner.stiffness, sure=self.identified)
