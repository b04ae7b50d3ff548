"""One run of a wrong learner, beside the baseline alone on the same noise."""

from functools import cache, partial
from typing import NamedTuple

from benchmarks.containment.faults import Spell, Turncoat
from benchmarks.scorecard import loops, trial
from benchmarks.scorecard.plant import config_table
from benchmarks.sites.catalogue import SITES
from benchmarks.sites.comparators import comparators
from benchmarks.sites.drive import drive
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_simulators.sites.site import Way


class Harm(NamedTuple):
    ratio: float
    """The whole run's score, over the baseline's."""
    crossed: bool
    """Whether it went beyond an alarm limit more than the baseline did."""
    has_feedback: bool

    def __str__(self) -> str:
        return f"{self.ratio:.2f}{'!' * self.crossed}"


def on_site(name: str, way: Way, fault: str, spell: Spell, seed: int = 0) -> Harm:
    site = SITES[name]()
    build = partial(Turncoat, fault=fault, spell=spell, steps=site.steps)
    trace, _, controller = drive(site, seed, way, build)
    ours, usual = trace.figures(), comparators(name, seed).conventional
    crossed = ours.alarms > usual.alarms
    return Harm(ours.score / usual.score, crossed, controller.baseline.has_feedback)


def on_plant(key: str, start: str, fault: str, spell: Spell, seed: int = 0) -> Harm:
    """`start` names the loop that is the baseline, as in the scorecard."""
    case = loops.load(key)
    plant, gains = case.plant, dict(loops.starts(case))[start]
    build = partial(Turncoat, fault=fault, spell=spell, steps=plant.steps)
    controller = Controller(Config.parse(config_table(plant, gains, seed)), build)
    ours, (cost, crossings) = trial.drive(plant, controller, seed), _alone(key, start, seed)
    return Harm(ours.whole / cost, ours.crossings(plant) > crossings, gains is not None)


@cache
def _alone(key: str, start: str, seed: int) -> tuple[float, int]:
    case = loops.load(key)
    trace = trial.run_loop(case.plant, dict(loops.starts(case))[start], seed)
    return trace.whole, trace.crossings(case.plant)
