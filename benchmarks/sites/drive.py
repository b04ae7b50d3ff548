"""A site under a `Controller` in this process: what a session gives it, without the server."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.sites.trace import Trace, record
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.kinds import build_learner
from pronc_control.learner import Learner
from pronc_control.steps import Decision, PlainReading
from pronc_simulators.sites.site import Site, Way

Build = Callable[[Config], Learner]


class Run(NamedTuple):
    trace: Trace
    decisions: list[Decision]
    controller: Controller


def reading(site: Site, y: Array, way: Way = "declared") -> PlainReading:
    """Return what the site reports now. A forecast draws its errors, so call this once a step."""
    cost, details = site.cost(y, way), site.details(way)
    if "forecast" in details:
        details["forecast"] = Forecast(**details["forecast"])
    return PlainReading(y.tolist(), math.nan if cost is None else cost, **details)


def drive(
    site: Site,
    seed: int,
    way: Way = "declared",
    build: Build = build_learner,
    *,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    watch: Callable[[int, Controller], object] | None = None,
) -> Run:
    """Run the learner that `build` makes.

    `settings` replace keys of the site's config. `watch` is called after each step's decision.
    """
    config = Config.parse({**site.config(), "seed": seed, **(settings or {})})
    controller, decisions = Controller(config, build), []

    def control(t: int, y: Array) -> Array:
        decisions.append(controller.step(reading(site, y, way)))
        if watch:
            watch(t, controller)
        return np.array(decisions[-1].u)

    return Run(record(site, lambda: control, seed, steps), decisions, controller)
