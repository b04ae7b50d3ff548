"""Probing, as large as a budget of cost can buy. The budget falls as the model ages.

The probe is doublets of random sign at three time scales. A doublet pushes one way and then back,
so it leaves even an integrator where it was. Short ones find dead time and resonance; long ones
find the final gain, which an inverse response hides.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.model.plant import Dynamics
from pronc_control.auto.plan.problem import Problem
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

HALVES = np.array([2, 8, 32])
"""The steps in each half of each kind of doublet."""
KINDS, PERIOD = len(HALVES), 2 * int(HALVES[-1])
TAPER = np.sqrt(HALVES[0] / HALVES)[:, None]
"""Long doublets show their effect late, so they are smaller until they can be priced."""
LOBE = np.linspace(0, 2 * np.pi, 10)[1:-1]
"""The main lobe of a doublet's spectrum, in radians for each half."""
POWER = np.sin(LOBE / 2) ** 2 / LOBE
POWER = POWER**2 / np.sum(POWER**2)
Z = np.exp(1j * LOBE / HALVES[:, None]).ravel()

FAINTEST = 1e-4
"""A share of an input's range. With less, a noiseless plant would leave only rounding to fit."""
FREE = 0.015
"""What an input's own price cannot refuse while there is no model, and the most for a nudge."""
MOST = 0.08
"""The largest share for a doublet. An input with levels may move by half a level."""
SWAY = 0.12
"""By the model, the probe's standard deviation in an output is at most this share of the way from
its setpoint to a limit. That holds on thin evidence too, but leaves half of the first probe."""
PRICED = 8.0
"""The evidence of an input's effect at which the model sets the price of probing it."""
YOUTH = 110
"""Steps, plus one for each regressor, after which the budget falls as 1 / steps."""
LEAST_SHARE = 0.04
"""The share of the budget that age leaves."""
NUDGE = 0.04
"""With a bill, the share of its range by which the whole budget would move a planned input."""
RATE_SHARE = 0.2
"""A nudge adds up until the plan works it off, so it is at most this share of the plan's rate."""


class Probe(Stateful):
    STATE = stored("rng", "shapes", "cursor", "size", "nudge")

    def __init__(self, config: Config, share: float, bank: FilterBank) -> None:
        """`share` is that of the excess cost which probing may add at first."""
        self._share, self._bank, inputs = share, bank, config.inputs
        self._span = np.array([signal.span for signal in inputs])
        self._least = np.array([max(s.deadband / 2, FAINTEST * s.span) for s in inputs]) * (
            share > 0
        )
        self._most = self._span * [
            1 / (len(s.levels) - 1) / 2 if s.levels else MOST for s in inputs
        ]
        self._rate = np.array([signal.max_rate or math.inf for signal in inputs])
        self._continuous = np.array([not signal.levels for signal in inputs])
        self._baseline = Baseline(config)
        self.rng = np.random.default_rng(config.seed)
        self.shapes = np.zeros((PERIOD, KINDS, bank.inputs))
        self.cursor = PERIOD - 1
        self.size = TAPER * FREE * self._span * (share > 0)
        """Of each kind of doublet, when added to the baseline's action."""
        self.nudge = np.zeros(bank.inputs)
        """The size of them all when added to a planned move, which the plan then works off."""

    def advance(self) -> None:
        self.cursor = (self.cursor + 1) % PERIOD
        if self.cursor == 0:
            for kind, half in enumerate(HALVES):
                signs = self.rng.choice([-1.0, 1.0], (PERIOD // half // 2, 1, self._bank.inputs))
                doublets = (signs * [[1], [-1]]).repeat(half, axis=1)
                self.shapes[:, kind] = doublets.reshape(PERIOD, -1)

    def around_baseline(self, trust: float) -> Array:
        """Return what to add to the baseline's action, shrunk to fit the trust region."""
        size = np.minimum(self.size, trust * self._span * TAPER / TAPER.sum())
        return np.asarray((self.shapes[self.cursor] * size).sum(axis=0))

    def around_plan(self) -> Array:
        return np.asarray(self.shapes[self.cursor].sum(axis=0) * self.nudge)

    def price(
        self, plant: Dynamics, problem: Problem, room: Array, excess: float, *, sure: bool
    ) -> None:
        """Size the probe around the baseline. Each output has so much `room` to an alarm limit."""
        outputs, inputs = self._bank.outputs, self._bank.inputs
        charges = problem.curvature.diagonal()[: outputs + inputs] / 2
        budget = excess * self._budget(plant.age) / KINDS
        if not sure:  # evidence costs the same whether it is bought quickly or slowly
            budget = 2 * excess * self._budget(plant.age / 2) / KINDS
            free = FREE * self._span * self._youth(plant.age / 2)
            charges[outputs:] = np.minimum(charges[outputs:], budget / 2 / free**2)
        power = self._loop_power(plant.coefficients)
        modelled = POWER @ (charges @ power).reshape(KINDS, -1, inputs)
        prices = np.where(plant.evidence > PRICED, modelled, charges[outputs:] / TAPER**2)
        if problem.tail:  # what a probe costs under a bill is not in the bill, but in the ranges
            most = self._most / KINDS
        else:
            most = np.minimum(self._most, self._safe(power[:, :outputs] / room[:, None] ** 2))
        most = np.where(self._continuous, most, self._most)
        self.size = np.clip(np.sqrt(budget / (prices + TINY)), self._least, most)

    def price_nudge(self, age: float, stiffness: Array | None, effort: Array, pace: float) -> None:
        """Size the probe around a plan whose `stiffness` and `effort` are in excess costs.

        A bill has next to none: what a nudge costs there is a wider margin. The plan moves at
        `pace` times `max_rate` at the most.
        """
        if stiffness is None:
            nudge = NUDGE * math.sqrt(self._share * self._youth(age)) * self._span
        else:
            affordable = np.sqrt(self._budget(age) / stiffness.diagonal())
            nudge = np.minimum(affordable / math.sqrt(KINDS), FREE * self._span)
        nudge = np.minimum(nudge, self._budget(age) / (effort + TINY))
        nudge = np.minimum(nudge, RATE_SHARE * pace * self._rate)
        self.nudge = np.maximum(nudge, self._least) * self._continuous

    def pause(self) -> None:
        """Stop until there is a cost to lower."""
        self.size, self.nudge = 0 * self.size, 0 * self.nudge

    def _safe(self, power: Array) -> Array:
        """Return the largest sizes that keep within SWAY, given the squared gains to the rooms."""
        variance = np.tensordot(POWER, power.reshape(KINDS, len(LOBE), *power.shape[1:]), (0, 1))
        sizes = SWAY / np.sqrt(KINDS * self._bank.inputs * variance.max(axis=1) + TINY)
        return np.asarray(np.maximum(sizes, TAPER * FREE * self._span / 2))

    def _youth(self, age: float) -> float:
        return min(1.0, max((YOUTH + self._bank.size) / age, LEAST_SHARE))

    def _budget(self, age: float) -> float:
        """Return the share of the excess cost that probing one input may add."""
        return self._share * self._youth(age) / self._bank.inputs

    def _loop_power(self, coefficients: Array) -> Array:
        """Return the squared gain from a probe to (y, u) in the baseline's loop, at each of Z.

        With the model A y = B u and the baseline u = L d - R gain y: (A + B R gain) y = B L d.
        R and L are the integral's parts: it takes in the error, and follows the probe d too.
        """
        outputs, inputs, gain = self._bank.outputs, self._bank.inputs, self._baseline.gain
        own = self._bank.signal[:, None] == np.arange(outputs + inputs)
        model = (_transfer(self._bank) * coefficients) @ (own + 0j)
        rates = self._baseline.reset_rate, self._baseline.led_rate
        reset, led = (1 + np.minimum(rate, 1.0) / (Z[:, None, None] - 1) for rate in rates)
        push = model[..., outputs:]
        loop = Z[:, None, None] * np.eye(outputs) - model[..., :outputs] + push * reset @ gain
        y = np.linalg.solve(loop, push * led)
        u = led * np.eye(inputs) - reset.transpose(0, 2, 1) * (gain @ y)
        return np.asarray(np.abs(np.concatenate([y, u], axis=1)) ** 2)


@lru_cache
def _transfer(bank: FilterBank) -> NDArray[np.complex128]:
    return bank.transfer(Z)[:, None, :]
