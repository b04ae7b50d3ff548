"""Inner loops that are stiff: they hold their output on the dial, whatever the load.

Such a loop's effort does not show in its gap, so a model takes holding any value to be free, and a
plan wanders. But the loop can keep a range by itself. So its dial rests just inside the end of the
range that the meter shows to be cheap, and leaves it in time to meet a tighter one.
"""

from collections.abc import Iterator

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.inner_loops import candidates
from pronc_control.auto.model.outlook import Coming
from pronc_control.auto.plan.margins import ALLOWED, PACE, WIDEST
from pronc_control.config import Config
from pronc_control.learner import Plan, Sample
from pronc_control.state import Stateful, stored

DROOP = 0.025
"""In the dearest steps, a stiff loop's output is usually this near its dial, as a share of the
dial's range. Its margin starts at the same."""
SHUT = 0.1
"""In the cheapest steps, its dial is at least this far away: on the side where it is shut."""
QUARTER = 0.25
"""The share of the steps that count as the dearest, and as the cheapest."""
FIRST_RAMP = 16
"""The steps in which a dial is at first taken through its whole range."""
LATE, EARLY = 0.8, 1.05
"""What an output's arriving late for a tighter range, or in time, multiplies its ramp's rate by."""


class OptimumStart(Stateful):
    """Ends of ranges are signed by `sides`, so that for every loop higher is cheaper."""

    STATE = stored("outputs", "sides", "rates", "margins", "ends")

    def __init__(self, config: Config) -> None:
        self._config, self._candidates = config, candidates(config)
        self._ranges = np.array([(signal.low, signal.high) for signal in config.inputs]).T
        self._span = self._ranges[1] - self._ranges[0]
        self._alarms = np.array([signal.limits for signal in config.outputs]).T
        self.outputs = [0] * len(config.inputs)
        self.sides = np.zeros(len(config.inputs))
        """For a stiff loop's dial, 1 if a high one shuts it and -1 if a low one does; else 0."""
        self.rates, self.margins = self._span / FIRST_RAMP, DROOP * self._span
        self.ends = np.full(len(config.inputs), np.nan)
        """Where the cheap end of each loop's range was at the last step."""

    def find(self, u: Array, y: Array, costs: Array) -> None:
        """Take actions, with the outputs and the cost that each led to."""
        closest = np.full(len(self._span), DROOP)
        for i, j in self._candidates:
            known = np.isfinite(u[:, i] + y[:, j] + costs)
            errors = (u[known, i] - y[known, j])[costs[known].argsort()] / self._span[i]
            if count := int(QUARTER * len(errors)):
                idle, busy = np.median(errors[:count]), np.median(np.abs(errors[-count:]))
                if busy < closest[i] and abs(idle) > SHUT:
                    closest[i], self.outputs[i], self.sides[i] = busy, j, np.sign(idle)

    def adapt(self, sample: Sample) -> None:
        """Take a step, and mend the margins and the ramps by how the ranges were kept."""
        before, self.ends = self.ends, self._cheap_ends(sample.keep_low, sample.keep_high)
        if sample.driver != "learner" or not sample.learn:
            return
        room, tighter = self.ends - self.sides * sample.y[self.outputs], self.ends < before
        self.rates *= np.where(tighter, np.where(room < -self.margins, LATE, EARLY), 1.0)
        self.rates = self.rates.clip(self._span / FIRST_RAMP**2, self._span)
        # A wider margin would not have mended a step that is far outside.
        near = (np.abs(room) < 2 * self.margins) & ~tighter & (self.sides != 0)
        change = near * ((room < 0) - 2 * ALLOWED / max(int(near.sum()), 1))
        self.margins = np.minimum(self.margins * (1 + PACE * change), WIDEST * self._span)

    def dials(self, coming: Coming) -> Array:
        """Return a row of inputs for each row of ranges: NaN for all but stiff loops with one."""
        ends = self._cheap_ends(coming.low, coming.high)
        ruled = (self.sides != 0) & np.isfinite(ends).any(axis=0)
        widths = (coming.high - coming.low)[:, self.outputs]
        clear = self._cheap_ends(*self._alarms) - WIDEST * self._span
        aims = np.where(np.isinf(ends), clear, ends - np.minimum(self.margins, widths / 2))
        ramps = self.rates * np.arange(len(ends))[:, None]
        latest = np.minimum.accumulate((aims + ramps)[::-1])[::-1] - ramps
        dials = np.where(self.sides < 0, -latest, latest).clip(*self._ranges)
        return np.where(ruled, dials, np.nan)

    def amend(self, plan: Plan, coming: Coming) -> Plan:
        """Put the dials in a plan. Their outputs are no longer as it predicts, so are left out."""
        dials = self.dials(coming).take(range(len(plan.u)), axis=0, mode="clip")
        ruled = np.flatnonzero(~np.isnan(dials[0]))
        if not len(ruled):
            return plan
        unknown = np.zeros(plan.y.shape[1])
        unknown[np.take(self.outputs, ruled)] = np.nan
        return plan._replace(
            u=np.where(np.isnan(dials), plan.u, dials),
            y=plan.y + unknown,
            binding="; ".join(self._bindings(ruled.tolist())),
        )

    def _bindings(self, ruled: list[int]) -> Iterator[str]:
        for side, end in ((1, "upper"), (-1, "lower")):
            names = [self._config.inputs[i].name for i in ruled if self.sides[i] == side]
            if names:
                yield f"the {end} limit of the range sets {', '.join(names)}"

    def _cheap_ends(self, low: Array, high: Array) -> Array:
        return np.where(self.sides < 0, -low[..., self.outputs], high[..., self.outputs])
