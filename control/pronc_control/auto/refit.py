"""Refitting, cut into jobs of similar size, one for each step, so that no step is slow."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.evidence import is_established, warranted_authority
from pronc_control.auto.objective import Objective
from pronc_control.auto.parts import Parts
from pronc_control.auto.planner import DOUBLINGS
from pronc_control.auto.probe import FELT
from pronc_control.learner import Driver
from pronc_control.state import Stateful, stored

LONGEST_CYCLE = 128
CAUTION = 1.5
"""The weight in the plan of the plant model's own uncertainty."""
NOTICE = 1.5
"""A cost this many times the mean excess has noticed the probe."""
PERSISTENCE = 0.2
"""An error in a slow filter's coefficient lasts, so caution grows as this power of its memory."""
HARMLESS = 0.5
"""A probe this share of the baseline's own swing is smaller than what it is already answering."""
PULL = 0.03
"""The fence withstands the price of this share of each input's range."""


class Refit(Stateful):
    """Plant model, cost model, objective, plan and probe, in that order, over and over."""

    STATE = stored(
        *("cursor", "stagger", "cycles", "live_steps", "caution", "setpoint", "identified"),
        *("calm", "driving", "objective"),
    )

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        bank = parts.bank
        poles = bank.decay.diagonal() * (bank.signal >= bank.outputs)
        self._lasting = ((1 + poles) / (1 - poles)) ** PERSISTENCE
        self.cursor = self.cycles = self.live_steps = 0
        self.stagger = 1.0
        self.caution = np.zeros((0, 0))
        self.setpoint = np.full(bank.outputs, np.nan)
        self.driving = False
        self.identified = False
        """Whether the inputs' effect is established."""
        self.calm = 0.0
        """The excess cost, but slow to rise, so that probing cannot pass off its own as usual."""
        self.objective = Objective(parts)
        # Unbound, so that no reference cycle keeps an evicted session in memory.
        self._jobs: list[Callable[[Refit], None]] = [
            *(partial(Refit._fit_plant, output=output) for output in range(bank.outputs)),
            Refit._review_plant,
            Refit._gather_cost,
            Refit._solve_cost,
            Refit._gather_rival,
            Refit._solve_cost,
            Refit._measure_cost,
            Refit._choose_objective,
            Refit._begin_plan,
            *[Refit._double] * (DOUBLINGS // 2),
            Refit._finish_plan,
            Refit._resize_probe,
        ]

    @property
    def warrant(self) -> float:
        """The most authority that the models can carry, which is none until there is a plan."""
        parts = self._parts
        noise = parts.cost.excess and not parts.cost.explains and not parts.supervisor.authority
        # The first plan is made without caution, which takes its weights from the one before.
        planned = parts.planner.plans > 1 and parts.quadratic.excess > 0
        if noise or not (self.identified and planned and parts.plant.evidence.any()):
            return 0.0
        return warranted_authority(parts.plant.evidence, aided=parts.baseline.has_feedback)

    @property
    def is_pressing(self) -> bool:
        """Whether the next job changes anything that an action is made from."""
        return self.cursor < len(self._jobs) and self._jobs[self.cursor] in _PRESSING

    def work(self, setpoint: Array, driver: Driver) -> None:
        """Do this step's job. Cycles lengthen as the models settle."""
        self.live_steps += driver != "log"
        if self.cursor < len(self._jobs):
            self.setpoint, self.driving = setpoint, driver == "learner"
            self._jobs[self.cursor](self)
        self.cursor += 1
        age = min(self._parts.plant.count, self.live_steps or math.inf)
        if self.cursor >= self.stagger * min(age / 6, LONGEST_CYCLE):
            self.hurry()

    def hurry(self) -> None:
        """Start the next cycle now, if the last is done."""
        if self.cursor >= len(self._jobs):
            # Plants that start together would refit together for ever, and swamp their server.
            # The last digits of a statistic part them, and keep each one reproducible.
            self.stagger = 0.6 + 0.8 * float(self._parts.plant.evidence[0] % 1)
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
        self.identified = is_established(plant.evidence, planning=parts.supervisor.authority > 0)

    def _gather_cost(self) -> None:
        if self._parts.cost.ready:
            self._parts.cost.gather(rival=False)

    def _gather_rival(self) -> None:
        cost = self._parts.cost
        due = self.cycles < 12 or self.cycles % 3 == 0
        if due and cost.ready and cost.shape.unexplained > 1e-4:
            cost.gather(rival=True)

    def _solve_cost(self) -> None:
        self._parts.cost.solve()

    def _measure_cost(self) -> None:
        if self._parts.cost.ready:
            self._parts.cost.measure(np.isfinite(self.setpoint) * 1.0)

    def _choose_objective(self) -> None:
        self.objective.choose(self.setpoint, self.live_steps)

    def _begin_plan(self) -> None:
        parts = self._parts
        if parts.quadratic.excess:
            caution = self.caution * self._lasting * self._lasting[:, None]
            parts.planner.begin(parts.plant, parts.quadratic, caution, self.objective.wear())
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
        parts = self._parts
        if parts.quadratic.excess:
            if self.driving:  # a probe that was never applied has not been shown to be harmless
                self._feel()
            power, stiffness = parts.loop.close(parts.plant.coefficients), parts.planner.stiffness
            parts.probe.price(parts.plant, parts.quadratic, power, stiffness, sure=self.identified)
        elif parts.cost.ready:
            parts.probe.pause()

    def _feel(self) -> None:
        parts, cost, compared = self._parts, self._parts.cost, self._parts.baseline.has_feedback
        settled = self.cycles > 5 and self.calm
        self.calm = min(cost.excess, 1.04 * self.calm) if settled else cost.excess
        # With no feedback the cost wanders by itself, so only alarm limits make it worth heeding.
        noticed = (compared or parts.fence.exists) and parts.supervisor.last > NOTICE * self.calm
        least = 2 * FELT if self.cycles > 28 else 0.0 if compared else FELT
        if parts.plant.evidence.max() < least:
            noticed = False  # a probe that the outputs do not show cannot be the cause
        swing = cost.shape.scale[parts.bank.outputs : cost.shape.steered]
        harmless = HARMLESS * swing * (compared and cost.ready and self.cycles < 3)
        parts.probe.feel(parts.plant.evidence, harmless, noticed=noticed)


_PRESSING = {
    Refit._review_plant,
    Refit._measure_cost,
    Refit._choose_objective,
    Refit._finish_plan,
    Refit._resize_probe,
}
"""Only these may write to anything that `propose` or `report` reads."""
