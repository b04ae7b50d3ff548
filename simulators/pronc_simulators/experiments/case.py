"""One run of one contender on one plant: the unit of work that experiments share out."""

import time
import zlib
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.papers.build import build_paper_learner
from pronc_control.papers.learner import PaperLearner
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.tuning import Tuning
from pronc_simulators import local
from pronc_simulators.catalogue import make_plant
from pronc_simulators.experiments.lockstep import run_in_lockstep
from pronc_simulators.experiments.scalar import ScalarPlant
from pronc_simulators.experiments.skyline import Skyline
from pronc_simulators.lds import LDS
from pronc_simulators.plant import Comparator, Plant, replay

Pairs = tuple[tuple[str, Any], ...]
POINTS = 20
"""The cumulative cost is kept at this many steps."""


class Scenario(NamedTuple):
    plant: str
    steps: int
    variations: Pairs = ()


class Contender(NamedTuple):
    kind: str
    """A controller's kind, or the name of one of the plant's comparators."""
    tuning: str = ""
    """Empty for `auto` and for comparators."""
    options: Pairs = ()
    knows_plant: bool = False
    knows_gradient: bool = False
    knows_curvature: bool = True
    ablation: type[Tuning] | None = None
    stride: float | None = None
    """For a grid search: how far one update moves the decision at the baseline's mean cost."""
    timed: bool = False
    """Whether its running time is wanted, so that it must run by itself."""

    @property
    def is_comparator(self) -> bool:
        return not self.tuning and self.kind != "auto"

    def runs_in_lockstep(self, scenario: Scenario) -> bool:
        printed = self.tuning == "theory" and self.kind != "curvature" and not self.knows_gradient
        return printed and scenario.plant == LDS.name and not self.timed


class Case(NamedTuple):
    scenario: Scenario
    seed: int
    """It fixes the plant, its disturbances and its costs."""
    contender: Contender
    repeat: int = 0
    """Cases that differ only in this differ only in the learner's random draws."""

    @property
    def learner_seed(self) -> int:
        """The same for a panel's contenders, which pairs them, and unrelated to any other's."""
        draw = (tuple(self.scenario), self.seed, self.contender.knows_plant, self.repeat)
        return zlib.crc32(repr(draw).encode())

    @property
    def shared_work(self) -> Hashable:
        """Equal for the cases that share their work, and so go to `run_cases` together."""
        scenario, seed, contender, _ = self
        if contender.runs_in_lockstep(scenario):
            return scenario, seed, contender.knows_plant, dict(contender.options).get("memory")
        return (scenario, seed) if contender.is_comparator else self


class Outcome(NamedTuple):
    steps: list[int]
    cumulative_costs: list[float]
    seconds: float
    """Processor time, the simulator's included. Runs in lockstep share theirs equally."""
    path_length: float


def run_cases(cases: Sequence[Case]) -> list[Outcome]:
    """Run cases whose `shared_work` is equal."""
    scenario, seed, contender, _ = cases[0]
    plant = _plant(scenario, seed)
    if not (contender.runs_in_lockstep(scenario) and isinstance(plant, LDS)):
        return [run_case(case) for case in cases]
    started = time.process_time()
    costs = run_in_lockstep(plant, [_learner(case, _config(case)) for case in cases])
    seconds = (time.process_time() - started) / len(cases)
    return [_outcome(run, seconds) for run in costs]


def run_case(case: Case) -> Outcome:
    scenario, seed, contender, _ = case
    plant, path_length = _plant(scenario, seed), 0.0
    config = None if contender.is_comparator else _config(case)
    started = time.process_time()
    if config is None:
        costs, path_length = _comparator_costs(scenario, seed, contender.kind)
    elif contender.kind == "auto":
        costs = local.run(plant, config).cost
    else:
        learner = _learner(case, config)
        costs = local.run_bare(plant, config, learner, curvature=contender.knows_curvature)
    return _outcome(costs, time.process_time() - started, path_length)


def _outcome(costs: Array, seconds: float, path_length: float = 0.0) -> Outcome:
    steps = np.unique(np.linspace(0, len(costs), POINTS + 1).round().astype(int))[1:]
    return Outcome(steps.tolist(), costs.cumsum()[steps - 1].tolist(), seconds, path_length)


def _learner(case: Case, config: Config) -> PaperLearner:
    plant, contender = _plant(case.scenario, case.seed), case.contender
    if contender.knows_gradient and isinstance(plant, LDS):
        return Skyline(config, plant)
    if contender.ablation and isinstance(config.controller, PaperOptions):
        return PaperLearner(config, contender.ablation(config, config.controller))
    return build_paper_learner(config)


def _config(case: Case) -> Config:
    plant, contender = _plant(case.scenario, case.seed), case.contender
    options: dict[str, Any] = {"kind": contender.kind}
    if contender.tuning:
        options["tuning"] = contender.tuning
    if contender.knows_plant and isinstance(plant, LDS | ScalarPlant):
        options["model"] = plant.model()
    if contender.tuning == "theory":
        options |= _theory_options(case)
    return local.configure(plant, options | dict(contender.options), case.learner_seed)


def _theory_options(case: Case) -> dict[str, Any]:
    """The theorems need bounds that nobody has. These are a quadratic's, on the ball, if its
    largest value is the baseline's largest cost."""
    scenario, seed, contender, _ = case
    costs, _ = _comparator_costs(scenario, seed, "baseline")
    given = dict(contender.options)
    bound, radius = float(costs.max()), given.get("radius", 1.0)
    options = {"horizon": scenario.steps, "cost_bound": bound, "lipschitz": 2 * bound / radius}
    if contender.kind == "curvature":
        options["smoothness"] = 2 * bound / radius**2
    if contender.stride:
        config = _plant(scenario, seed).config()
        dimension = given["lags"] * len(config["inputs"]) * len(config["outputs"])
        estimate = dimension * float(costs.mean()) / given["perturbation"]
        options["step_size"] = contender.stride / estimate
    return options


# Cases are dealt out in order of scenario and seed, so a worker keeps only the last plant.
@lru_cache(1)
def _plant(scenario: Scenario, seed: int) -> Plant:
    if scenario.plant == ScalarPlant.name:
        return ScalarPlant(scenario.steps, seed, **dict(scenario.variations))
    return make_plant(scenario.plant, scenario.steps, seed, **dict(scenario.variations))


@lru_cache(1)
def _comparators(scenario: Scenario, seed: int) -> dict[str, Comparator]:
    return _plant(scenario, seed).comparators()


@lru_cache(3)
def _comparator_costs(scenario: Scenario, seed: int, name: str) -> tuple[Array, float]:
    plant = _plant(scenario, seed)
    comparator = plant.baseline() if name == "baseline" else _comparators(scenario, seed)[name]
    return replay(plant, comparator.policy), comparator.path_length
