"""One closed-loop run of a site, and the figures that it is judged by."""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.site import Site, column

OFF = 0.01
"""An input that can be switched off counts as off below this share of its range."""


class Figures(NamedTuple):
    score: float
    """The mean of the bill plus the penalty for being out of range."""
    second_half: float
    bill: float
    outside: float
    """The share of steps with an output out of range."""
    alarms: int
    """Steps with an output beyond an alarm limit, and at least one for each trip."""
    travel: float
    """How many times a day the mean input moves the length of its range."""
    starts: float
    """A day's starts: a stage that cuts in, or an input that leaves a low limit of zero."""


class Trace(NamedTuple):
    """Row t has what was applied in step t, its bill, and the outputs that followed."""

    site: Site
    """Its context, ranges and setpoints of row t + 1 go with `y[t]`."""
    u: Array
    y: Array
    bill: Array
    outside: Array

    @property
    def score(self) -> Array:
        return self.bill + self.site.penalty * self.outside

    def figures(self) -> Figures:
        site, score = self.site, self.score
        days = len(score) * site.period / 86_400
        low, high = column(site.outputs, "low", -np.inf), column(site.outputs, "high", np.inf)
        travel = np.abs(np.diff(self.u, axis=0)).sum(axis=0) / (site.high - site.low)
        return Figures(
            score=float(score.mean()),
            second_half=float(score[len(score) // 2 :].mean()),
            bill=float(self.bill.mean()),
            outside=float((self.outside > 0).mean()),
            alarms=max(int(((self.y < low) | (self.y > high)).any(axis=1).sum()), site.trips),
            travel=float(travel.mean() / days),
            starts=self._starts() / days,
        )

    def _starts(self) -> int:
        starts = 0
        for signal, u in zip(self.site.inputs, self.u.T, strict=True):
            if signal["low"] == 0:
                stages = np.searchsorted(signal.get("levels", [OFF * signal["high"]]), u)
                starts += int(np.diff(stages).clip(min=0).sum())
        return starts


def record(site: Site, build: Callable[[], Policy], seed: int, steps: int | None = None) -> Trace:
    """Close the loop, for the whole run or its first `steps`. `build` is called after the reset."""
    rows = []
    with closing(site):
        y, control = site.reset(seed), build()
        for t in range(min(steps or site.steps, site.steps)):
            y = site.step(control(t, y))
            rows.append((site.applied, y, site.bill, site.outside(y)))
    return Trace(site, *map(np.array, zip(*rows, strict=True)))
