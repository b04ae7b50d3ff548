"""One run of one contender on one plant: the unit of work that experiments share out."""

import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.kinds import build_learner
from pronc_control.learner import Learner
from pronc_simulators import local
from pronc_simulators.catalogue import make_plant
from pronc_simulators.experiments.skyline import Skyline
from pronc_simulators.lds import LDS
from pronc_simulators.plant import Comparator, Plant, replay

Pairs = tuple[tuple[str, Any], ...]
POINTS = 50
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
    stride: float | None = None
    """For a grid search: how far one update moves the decision at the baseline's mean cost."""

    @property
    def is_comparator(self) -> bool:
        return not self.tuning and self.kind != "auto"

    @property
    def uses_hindsight(self) -> bool:
        """Whether it needs the baseline's or the comparators' run on the same plant first."""
        return self.is_comparator or self.tuning == "theory"


class Trial(NamedTuple):
    scenario: Scenario
    seed: int
    contender: Contender


class Outcome(NamedTuple):
    steps: list[int]
    cumulative_costs: list[float]
    seconds: float
    """Processor time, the simulator's included."""
    path_length: float


def run_trial(trial: Trial) -> Outcome:
    scenario, seed, contender = trial
    plant, path_length = _plant(scenario, seed), 0.0
    options, started = _options(trial), time.process_time()
    if contender.is_comparator:
        costs, path_length = _comparator_costs(scenario, seed, contender.kind)
    elif contender.kind == "auto":
        costs = local.run(plant, local.configure(plant, seed=seed)).cost
    else:
        config = local.configure(plant, options, seed)
        learner = _learner(contender, config, plant)
        costs = local.run_bare(plant, config, learner, curvature=contender.knows_curvature)
    seconds = time.process_time() - started
    steps = np.unique(np.linspace(0, plant.steps, POINTS + 1).round().astype(int))[1:]
    return Outcome(steps.tolist(), costs.cumsum()[steps - 1].tolist(), seconds, path_length)


def _learner(contender: Contender, config: Config, plant: Plant) -> Learner:
    if contender.knows_gradient and isinstance(plant, LDS):
        return Skyline(config, plant)
    return build_learner(config)


def _options(trial: Trial) -> dict[str, Any]:
    scenario, seed, contender = trial
    plant = _plant(scenario, seed)
    options = {"kind": contender.kind, "tuning": contender.tuning, **dict(contender.options)}
    if contender.knows_plant and isinstance(plant, LDS):
        options["model"] = plant.model()
    if contender.tuning == "theory":
        # The theorems need bounds that nobody has. These are a quadratic's, on the unit ball, if
        # its largest value is the largest cost under no control.
        costs, _ = _comparator_costs(scenario, seed, "baseline")
        bound = float(costs.max())
        options |= {"horizon": plant.steps, "cost_bound": bound, "lipschitz": 2 * bound}
        if contender.kind == "curvature":
            options["smoothness"] = 2 * bound
        if contender.stride:
            config = plant.config()
            dimension = options["lags"] * len(config["inputs"]) * len(config["outputs"])
            estimate = dimension * float(costs.mean()) / options["perturbation"]
            options["step_size"] = contender.stride / estimate
    return options


# Trials are dealt out in order of scenario and seed, so a worker keeps only the last plant.
@lru_cache(1)
def _plant(scenario: Scenario, seed: int) -> Plant:
    return make_plant(scenario.plant, scenario.steps, seed, **dict(scenario.variations))


@lru_cache(1)
def _comparators(scenario: Scenario, seed: int) -> dict[str, Comparator]:
    return _plant(scenario, seed).comparators()


@lru_cache(3)
def _comparator_costs(scenario: Scenario, seed: int, name: str) -> tuple[Array, float]:
    plant = _plant(scenario, seed)
    comparator = plant.baseline() if name == "baseline" else _comparators(scenario, seed)[name]
    return replay(plant, comparator.policy), comparator.path_length
