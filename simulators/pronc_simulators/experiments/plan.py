"""Which contenders meet which plants in each experiment."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, get_args

from pronc_simulators import patterns
from pronc_simulators.datacenter import YEAR
from pronc_simulators.experiments.trial import Contender, Scenario, Trial

PRONC_KINDS = ("bgd", "pbgd", "combine", "select")
ENSEMBLES = ("combine", "select")
TUNINGS = ("practical", "theory")
GRID = "grid"
"""The names of the grid search's contenders start with this."""


class Scale(NamedTuple):
    name: str
    seeds: int
    steps: int
    year: int
    horizons: tuple[int, ...]


FULL = Scale("full", 5, 20_000, YEAR, (1_000, 10_000, 100_000, 1_000_000))
QUICK = Scale("quick", 2, 500, 1_300, (200, 600))


class Entry(NamedTuple):
    """A trial under the names that it has in one experiment."""

    panel: str
    contender: str
    trial: Trial


class Experiment(NamedTuple):
    title: str
    entries: Callable[[Scale], Iterator[Entry]]


def _changing_costs(scale: Scale) -> Iterator[Entry]:
    for cost in ("gradual", "abrupt", "mixture"):
        scenario = _lds(scale.steps, "gaussian", cost)
        beside = _untuned("baseline", "best_fixed", "auto")
        skylines = _named(ENSEMBLES, "grad.", knows_plant=True, knows_gradient=True)
        known = beside | _named(PRONC_KINDS, knows_plant=True) | skylines
        unknown = beside | _named(PRONC_KINDS) | _named(ENSEMBLES, "known.", knows_plant=True)
        yield from _panel(f"{cost}, known plant", scenario, known, scale.seeds)
        yield from _panel(f"{cost}, unknown plant", scenario, unknown, scale.seeds)


def _disturbances(scale: Scale) -> Iterator[Entry]:
    contenders = _untuned("baseline", "best_fixed", "auto") | _named(PRONC_KINDS, knows_plant=True)
    for disturbance in patterns.DISTURBANCES[1:]:
        scenario = _lds(scale.steps // 2, disturbance, "gradual")
        yield from _panel(disturbance, scenario, contenders, scale.seeds)


def _nonlinear(scale: Scale) -> Iterator[Entry]:
    for scenario, periods in (
        (Scenario("pendulum", scale.steps), 5),
        (Scenario("cartpole", scale.steps), 5),
        (Scenario("datacenter", scale.year, (("stabilised", True),)), 12),
    ):
        restarts = (("restart_every", scenario.steps // periods),)
        contenders = {kind: Contender(kind, "practical", restarts) for kind in PRONC_KINDS}
        hindsight = ["best_fixed"] if scenario.plant == "datacenter" else []
        beside = _untuned("baseline", *hindsight, "auto")
        yield from _panel(scenario.plant, scenario, beside | contenders, scale.seeds)


def _running_time(scale: Scale) -> Iterator[Entry]:
    contenders = _untuned("baseline", "auto") | _named(PRONC_KINDS, knows_plant=True)
    yield from _panel("lds", _lds(scale.steps, "gaussian", "abrupt"), contenders, scale.seeds)


def _curvatures(scale: Scale) -> Iterator[Entry]:
    contenders = _untuned("baseline", "best_fixed", "auto")
    contenders["bgd"] = Contender("bgd", "practical", knows_plant=True)
    for variant in ("smooth", "lipschitz"):
        told = Contender("curvature", "practical", (("variant", variant),), knows_plant=True)
        contenders[variant] = told
        contenders[f"{variant}, not told"] = told._replace(knows_curvature=False)
        contenders[f"{variant} (theory)"] = told._replace(tuning="theory")
    for regime in get_args(patterns.Regime):
        yield from _panel(regime, _lds(scale.steps, "gaussian", regime), contenders, scale.seeds)


def _tuning(scale: Scale) -> Iterator[Entry]:
    contenders = _untuned("baseline", "best_fixed")
    for kind in (*PRONC_KINDS, "curvature"):
        contenders[kind] = Contender(kind, "practical", knows_plant=True)
    for perturbation in (0.03, 0.1, 0.3):
        options = (("lags", 3), ("memory", 10), ("perturbation", perturbation))
        for stride in (0.003, 0.01, 0.03, 0.1):
            tuned = Contender("bgd", "theory", options, knows_plant=True, stride=stride)
            contenders[f"{GRID} {perturbation} {stride}"] = tuned
    for noise in get_args(patterns.Noise):
        yield from _panel(noise, _lds(scale.steps, noise, "abrupt"), contenders, scale.seeds)


def _regret(scale: Scale) -> Iterator[Entry]:
    contenders = _untuned("baseline", "best_fixed", "best_per_stage")
    contenders |= _named(ENSEMBLES, knows_plant=True)
    contenders["bgd (theory)"] = Contender("bgd", "theory", knows_plant=True)
    contenders["curvature"] = Contender("curvature", "practical", knows_plant=True)
    for steps in scale.horizons:
        scenario = _lds(steps, "gaussian", "abrupt")
        yield from _panel(f"T = {steps:,}", scenario, contenders, scale.seeds)


EXPERIMENTS = {
    "costs": Experiment("Changing costs on the LDS (Figure 3)", _changing_costs),
    "disturbances": Experiment("Structured disturbances (Figure 4)", _disturbances),
    "nonlinear": Experiment("Nonlinear plants, with restarts (Figure 5)", _nonlinear),
    "time": Experiment("Running time (Figure 6)", _running_time),
    "curvature": Experiment("The poster's four curvature regimes", _curvatures),
    "tuning": Experiment("The practical tuning against a grid search", _tuning),
    "regret": Experiment("Regret against the horizon", _regret),
}


def label(name: str, tuning: str) -> str:
    return name if tuning == "practical" else f"{name} ({tuning})"


def _lds(steps: int, disturbance: str, cost: str) -> Scenario:
    return Scenario("lds", steps, (("disturbance", disturbance), ("cost", cost)))


def _untuned(*names: str) -> dict[str, Contender]:
    return {name: Contender(name) for name in names}


def _named(
    kinds: tuple[str, ...],
    prefix: str = "",
    *,
    knows_plant: bool = False,
    knows_gradient: bool = False,
) -> dict[str, Contender]:
    return {
        label(prefix + kind, tuning): Contender(kind, tuning, (), knows_plant, knows_gradient)
        for tuning in TUNINGS
        for kind in kinds
    }


def _panel(
    name: str, scenario: Scenario, contenders: dict[str, Contender], seeds: int
) -> Iterator[Entry]:
    for seed in range(seeds):
        for contender, settings in contenders.items():
            yield Entry(name, contender, Trial(scenario, seed, settings))
