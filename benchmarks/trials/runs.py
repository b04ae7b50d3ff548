"""Runs a site on trial from its second week, and records what `pronc savings` would read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.sites.drive import Build, Run, drive
from benchmarks.sites.trace import Trace
from benchmarks.trials.stand_ins import Copy
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.savings import pacing
from pronc_control.savings.account import Settlement, settle
from pronc_control.savings.tally import Steps, Tally
from pronc_control.trial import Standing
from pronc_simulators.sites.site import START, Site, Way


class Recording(NamedTuple):
    config: Config
    standing: Standing
    steps: Steps

    def account(self) -> Settlement:
        tally, (schedule,) = Tally(self.config), self.standing.schedules
        tally.add(self.steps.take(self.steps.time >= schedule.start), schedule)
        return settle(tally, self.standing)


def on_trial(make: Callable[[], Site], seed: int, way: Way, build: Build, lot: int) -> Recording:
    """`lot` draws the order of the turns. All else about them is the default."""
    site, alarms = make(), []

    def watch(t: int, controller: Controller) -> None:
        _free_a_stand_in(t, controller)
        alarms.append(any(condition.kind == "alarm" for condition in controller.conditions))
        if (t + 1) * site.period == pacing.WEEK:
            response = controller.recovery.learner.step_response()
            cycle = pacing.cycle(_hourly(site), len(site.outputs))
            habits = pacing.Habits(site.period, response, cycle)
            schedule = pacing.schedule(controller.config, pacing.Request(), habits)
            controller.trial.start(schedule._replace(seed=lot))

    run = drive(site, seed, way, build, watch=watch)
    return Recording(run.controller.config, run.controller.trial.standing, _steps(run, way, alarms))


def alone(make: Callable[[], Site], seed: int, way: Way, build: Build) -> Array:
    """Return each step's cost in a run with no trial."""
    return costs(drive(make(), seed, way, build, watch=_free_a_stand_in).trace, way)


def costs(trace: Trace, way: Way) -> Array:
    """Return what the controller was told that each step cost."""
    return trace.score if way == "priced" else trace.bill


def _free_a_stand_in(t: int, controller: Controller) -> None:
    """It cannot plan within a trust region, so the supervisor would leave it nothing to save."""
    if isinstance(controller.recovery.learner, Copy):
        controller.supervisor.turn.left, controller.supervisor.region.radius = 0, 1.0


def _hourly(site: Site) -> Array:
    given = np.hstack([site.context, site.setpoint, site.keep_low, site.keep_high])[: site.t + 1]
    given = np.where(np.isfinite(given), given, np.nan)
    return given.reshape(round(pacing.WEEK / pacing.HOUR), -1, given.shape[1]).mean(axis=1)


def _steps(run: Run, way: Way, alarms: list[bool]) -> Steps:
    trace, site, count = run.trace, run.trace.site, len(alarms)
    turn = np.array([decision.turn for decision in run.decisions])
    source = np.array([decision.source for decision in run.decisions])
    never = np.zeros(count, bool)
    return Steps(
        time=START + site.period * np.arange(count),
        cost=costs(trace, way),
        u=trace.u,
        y=np.vstack([trace.y[:1], trace.y[:-1]]),
        setpoint=site.setpoint[:count],
        keep_low=site.keep_low[:count],
        keep_high=site.keep_high[:count],
        context=site.context[:count],
        learners_turn=turn == "learner",
        baselines_turn=turn == "baseline",
        halted=never,
        alone=never,
        safe=source == "safe",
        learner_acted=source == "learner",
        overridden=never,
        delegated=never,
        alarm=np.array(alarms),
    )
