"""Which contenders meet which plants in each experiment, and how often."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, get_args

from pronc_simulators import patterns
from pronc_simulators.datacenter import YEAR
from pronc_simulators.experiments import scalar
from pronc_simulators.experiments.ablations import EqualPerturbation, SmallConstants, SmallestStep
from pronc_simulators.experiments.case import Case, Contender, Pairs, Scenario

PRONC_KINDS = ("bgd", "pbgd", "combine", "select")
ENSEMBLES = ("combine", "select")
VARIANTS = ("smooth", "lipschitz")
TUNINGS = ("practical", "theory")
GRID = "grid"
"""The names of the grid search's contenders start with this."""
META_SCALES = {"pbgd": 0.01, "combine": 10.0, "select": 100.0}
"""Section 5 scales the theory's meta rates. These cost least in the experiment `meta`."""
TUNING_SEED = 100
"""The first plant of that experiment, which shares none with the others."""


class Scale(NamedTuple):
    name: str
    plants: int
    repeats: int
    """Runs of a learner on one plant."""
    cheap_repeats: int
    """The same for those that run in lockstep."""
    dear_repeats: int
    """The same where a run is long, or the difference in question is large."""
    steps: int
    year: int
    horizons: tuple[int, ...]
    scalar_horizons: tuple[int, ...]


FULL = Scale(
    "full",
    plants=5,
    repeats=10,
    cheap_repeats=20,
    dear_repeats=3,
    steps=20_000,
    year=YEAR,
    horizons=(1_000, 10_000, 100_000, 1_000_000),
    scalar_horizons=(1_000, 10_000, 100_000),
)
QUICK = Scale(
    "quick",
    plants=2,
    repeats=1,
    cheap_repeats=2,
    dear_repeats=1,
    steps=500,
    year=1_300,
    horizons=(200, 600),
    scalar_horizons=(200, 600),
)


class NamedCase(NamedTuple):
    """A case under the names that it has in one experiment."""

    panel: str
    contender: str
    case: Case


class Experiment(NamedTuple):
    title: str
    entries: Callable[[Scale], Iterator[NamedCase]]


def _changing_costs(scale: Scale) -> Iterator[NamedCase]:
    beside = _untuned("baseline", "best_fixed", "auto")
    skylines = _named(ENSEMBLES, "grad.", knows_plant=True, knows_gradient=True)
    known = beside | _rivals(knows_plant=True) | skylines
    unknown = beside | _rivals() | _named(ENSEMBLES, "known.", knows_plant=True)
    for cost in ("gradual", "abrupt", "mixture"):
        scenario = _lds(scale.steps, "gaussian", cost)
        yield from _panel(f"{cost}, known plant", scenario, known, scale)
        yield from _panel(f"{cost}, unknown plant", scenario, unknown, scale)


def _disturbances(scale: Scale) -> Iterator[NamedCase]:
    contenders = _untuned("baseline", "best_fixed", "auto") | _rivals(knows_plant=True)
    fewer = scale._replace(repeats=scale.dear_repeats)  # a claim sums the eight panels
    for disturbance in patterns.DISTURBANCES[1:]:
        scenario = _lds(scale.steps // 2, disturbance, "gradual")
        yield from _panel(disturbance, scenario, contenders, fewer)


def _nonlinear(scale: Scale) -> Iterator[NamedCase]:
    """Each plant is one, so a seed draws only its disturbances.

    The paper gives no R. At 1, its algorithms topple the cartpole and overheat the data center.
    """
    year = Scenario("datacenter", scale.year, (("stabilised", True),))
    for scenario, periods, radius, repeats in (
        (Scenario("pendulum", scale.steps), 5, 1.0, scale.repeats),
        (Scenario("cartpole", scale.steps), 5, 0.1, scale.repeats),
        (year, 12, 0.1, scale.dear_repeats),
    ):
        contenders = _untuned("baseline", *(["best_fixed"] if scenario is year else []), "auto")
        for name, rival in _rivals().items():
            options: Pairs = (("restart_every", scenario.steps // periods),)
            options += (("radius", radius),) if rival.tuning == "theory" else ()
            if rival.kind == "bgd" or not rival.ablation:
                contenders[name] = rival._replace(options=rival.options + options)
        yield from _panel(
            scenario.plant, scenario, contenders, scale._replace(repeats=repeats), [1]
        )


def _running_time(scale: Scale) -> Iterator[NamedCase]:
    kinds = _named(PRONC_KINDS, knows_plant=True)
    contenders = _untuned("baseline", "auto")
    contenders |= {name: kind._replace(timed=True) for name, kind in kinds.items()}
    yield from _panel("lds", _lds(scale.steps, "gaussian", "abrupt"), contenders, scale, [0])


def _meta_rates(scale: Scale) -> Iterator[NamedCase]:
    contenders = _untuned("baseline")
    for tuning, kinds, powers in (
        ("theory", tuple(META_SCALES), range(-3, 6)),
        ("practical", ENSEMBLES, range(-1, 3)),
    ):
        for kind in kinds:
            for power in powers:
                options = (("meta_scale", 10.0**power),)
                name = f"{label(kind, tuning)} x{10.0**power:g}"
                contenders[name] = Contender(kind, tuning, options, knows_plant=True)
    alone = Contender("select", "theory", (("learners", 1),), knows_plant=True)
    contenders["select, first arm alone (theory)"] = alone
    seeds = range(TUNING_SEED, TUNING_SEED + scale.plants)
    fewer = scale._replace(repeats=scale.dear_repeats)
    yield from _panel("mixture", _lds(scale.steps, "gaussian", "mixture"), contenders, fewer, seeds)


def _curvatures(scale: Scale) -> Iterator[NamedCase]:
    contenders = _untuned("baseline", "best_fixed", "auto")
    contenders["bgd"] = Contender("bgd", "practical", knows_plant=True)
    for variant in VARIANTS:
        told = Contender("curvature", "practical", (("variant", variant),), knows_plant=True)
        contenders[variant] = told
        contenders[f"{variant}, not told"] = told._replace(knows_curvature=False)
        contenders[f"{variant} (theory)"] = told._replace(tuning="theory")
    for regime in get_args(patterns.Regime):
        yield from _panel(regime, _lds(scale.steps, "gaussian", regime), contenders, _once(scale))


def _curvature_rates(scale: Scale) -> Iterator[NamedCase]:
    for regime in ("quadratic", "corrupted", "decaying"):
        contenders = _untuned("baseline", "best_fixed")
        for variant in VARIANTS:
            options = (("variant", variant), *scalar.CONSTANTS, *scalar.CURVATURES)
            printed = Contender("curvature", "theory", options, knows_plant=True)
            contenders[variant] = told = printed._replace(ablation=SmallConstants)
            if regime == "quadratic":
                contenders[f"{variant}, not told"] = told._replace(knows_curvature=False)
                contenders[f"{variant} (theory)"] = printed
        for steps in scale.scalar_horizons:
            scenario = Scenario("scalar", steps, (("cost", regime),))
            yield from _panel(f"{regime}, T = {steps:,}", scenario, contenders, scale, [0])


def _tuning(scale: Scale) -> Iterator[NamedCase]:
    contenders = _untuned("baseline", "best_fixed")
    for kind in (*PRONC_KINDS, "curvature"):
        contenders[kind] = Contender(kind, "practical", knows_plant=True)
    for perturbation in (0.03, 0.1, 0.3):
        options = (("lags", 3), ("memory", 10), ("perturbation", perturbation))
        for stride in (0.003, 0.01, 0.03, 0.1):
            tuned = Contender("bgd", "theory", options, knows_plant=True, stride=stride)
            contenders[f"{GRID} {perturbation} {stride}"] = tuned
    once = scale._replace(repeats=1, cheap_repeats=scale.repeats)
    for noise in get_args(patterns.Noise):
        yield from _panel(noise, _lds(scale.steps, noise, "abrupt"), contenders, once)


def _regret(scale: Scale) -> Iterator[NamedCase]:
    contenders = _untuned("baseline", "best_fixed", "best_per_stage")
    contenders |= _named(ENSEMBLES, knows_plant=True)
    contenders["bgd (theory)"] = Contender("bgd", "theory", knows_plant=True)
    contenders["curvature"] = Contender("curvature", "practical", knows_plant=True)
    fewer = _once(scale)._replace(plants=min(scale.plants, 3))  # the last horizon is dear
    for steps in scale.horizons:
        scenario = _lds(steps, "gaussian", "abrupt")
        yield from _panel(f"T = {steps:,}", scenario, contenders, fewer)


EXPERIMENTS = {
    "costs": Experiment("Changing costs on the LDS (Figure 3)", _changing_costs),
    "disturbances": Experiment("Structured disturbances (Figure 4)", _disturbances),
    "nonlinear": Experiment("Nonlinear plants, with restarts (Figure 5)", _nonlinear),
    "time": Experiment("Running time (Figure 6)", _running_time),
    "meta": Experiment("The scale of the meta rates", _meta_rates),
    "curvature": Experiment("The poster's four curvature regimes on the LDS", _curvatures),
    "rates": Experiment(
        "The poster's rates on a scalar plant, with small constants and the theory's",
        _curvature_rates,
    ),
    "tuning": Experiment("The practical tuning against a grid search", _tuning),
    "regret": Experiment("Regret against the horizon", _regret),
}


def label(name: str, tuning: str) -> str:
    return name if tuning == "practical" else f"{name} ({tuning})"


def _lds(steps: int, disturbance: str, cost: str) -> Scenario:
    return Scenario("lds", steps, (("disturbance", disturbance), ("cost", cost)))


def _once(scale: Scale) -> Scale:
    return scale._replace(repeats=1, cheap_repeats=1)


def _untuned(*names: str) -> dict[str, Contender]:
    return {name: Contender(name) for name in names}


def _named(
    kinds: tuple[str, ...],
    prefix: str = "",
    *,
    knows_plant: bool = False,
    knows_gradient: bool = False,
) -> dict[str, Contender]:
    contenders = {}
    for tuning in TUNINGS:
        for kind in kinds:
            scaled = tuning == "theory" and kind in META_SCALES
            options = (("meta_scale", META_SCALES[kind]),) if scaled else ()
            contender = Contender(kind, tuning, options, knows_plant, knows_gradient)
            contenders[label(prefix + kind, tuning)] = contender
    return contenders


def _rivals(*, knows_plant: bool = False) -> dict[str, Contender]:
    """Return Section 5's four, and the ablations that make comparisons among them fair."""
    rivals = _named(PRONC_KINDS, knows_plant=knows_plant)
    rivals["bgd, smallest step"] = rivals["bgd"]._replace(ablation=SmallestStep)
    for kind in ("bgd", "select"):
        printed = rivals[label(kind, "theory")]
        rivals[f"{kind}, equal delta (theory)"] = printed._replace(ablation=EqualPerturbation)
    return rivals


def _panel(
    name: str,
    scenario: Scenario,
    contenders: dict[str, Contender],
    scale: Scale,
    seeds: Iterable[int] = (),
) -> Iterator[NamedCase]:
    for seed in seeds or range(scale.plants):
        for title, contender in contenders.items():
            for repeat in range(_repeats(contender, scenario, scale)):
                yield NamedCase(name, title, Case(scenario, seed, contender, repeat))


def _repeats(contender: Contender, scenario: Scenario, scale: Scale) -> int:
    if not contender.tuning:
        return 1
    if contender.runs_in_lockstep(scenario):
        return scale.cheap_repeats
    return scale.dear_repeats if contender.knows_gradient else scale.repeats
