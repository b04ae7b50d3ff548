"""The project's own simulators, against their best fixed policies in hindsight."""

from collections.abc import Iterator
from statistics import median

from benchmarks.scorecard.results import Results, table
from pronc_simulators.datacenter import YEAR, DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.local import run
from pronc_simulators.plant import replay

DISTURBANCES = ("gaussian", "sinusoid", "walk")
LDS_SEEDS = range(15)
"""The first five were used in development."""


def lds(disturbance: str) -> list[tuple[float, float]]:
    """Return, by plant, the share of the best fixed policy's saving, and the cost ratio to it."""
    outcomes = []
    for seed in LDS_SEEDS:
        plant = LDS(5000, seed, disturbance=disturbance)
        comparators = plant.comparators()
        idle, best = (
            replay(plant, comparators[name].policy).sum() for name in ("baseline", "best_fixed")
        )
        cost = run(plant).cost.sum()
        outcomes.append(((idle - cost) / (idle - best), cost / best))
    return outcomes


def datacenter(variant: str) -> float:
    """Return a year's mean cost: of the "thermostat", or of auto, "plain" or with "context"."""
    plant = DataCenter(YEAR, seed=1, context=variant == "context")
    if variant == "thermostat":
        return float(replay(plant, plant.comparators()["best_fixed"].policy).mean())
    return float(run(plant).cost.mean())


def report_lds(results: Results) -> Iterator[str]:
    rows = []
    for name, outcomes in zip(DISTURBANCES, results.map(lds, DISTURBANCES), strict=True):
        shares, ratios = zip(*outcomes, strict=True)
        figures = (median(shares), median(shares[5:]), min(shares), max(ratios))
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    header = ["median share", "on unseen plants", "worst share", "worst cost / best fixed DRP's"]
    yield table(["disturbance", *header], rows)


def report_datacenter(results: Results) -> Iterator[str]:
    variants = ("thermostat", "plain", "context")
    costs = results.map(datacenter, variants)
    rows = [
        [name, f"{cost:.5f}", f"{cost / costs[0]:.3f}"]
        for name, cost in zip(variants, costs, strict=True)
    ]
    yield table(["data center", "mean cost", "/ best thermostat's"], rows)
