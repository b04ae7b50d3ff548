"""The project's own simulators, against their best fixed policies in hindsight."""

from collections.abc import Iterator
from statistics import fmean, median

import numpy as np

from benchmarks.scorecard.results import Results, table
from pronc_control.arrays import Array
from pronc_simulators.datacenter import BAND, DAY, TARGET, DataCenter
from pronc_simulators.lds import LDS
from pronc_simulators.local import run
from pronc_simulators.plant import replay

DISTURBANCES = ("gaussian", "sinusoid", "walk")
LDS_SEEDS, SEEN = range(30), 15
"""The first SEEN were used in development."""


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


def foresight(plant: DataCenter) -> float:
    """Return the least cost of a thermostat that knows the true temperature of the next minute."""
    deadbands = np.linspace(1.5, 2.1, 13)
    offsets, total = np.zeros((2, len(deadbands)))
    for heat, noise in zip(plant.heat, plant.noise, strict=True):
        coming = offsets + heat
        pushes = coming - coming.clip(-deadbands, deadbands)
        total += np.abs(pushes) + np.maximum(np.abs(offsets + noise) - BAND, 0.0) ** 2
        offsets = coming - pushes
    return float(total.min() / plant.steps)


def datacenter(variant: str) -> float:
    """Return a month's mean cost: "thermostat", "foresight", or auto "plain" or with "context"."""
    plant = DataCenter(30 * DAY, seed=1, context=variant == "context")
    if variant == "thermostat":
        return float(replay(plant, plant.comparators()["best_fixed"].policy).mean())
    return foresight(plant) if variant == "foresight" else float(run(plant).cost.mean())


class CloseControl(DataCenter):
    """The data center with a sensor that lags by ten minutes, and no band in which heat is free."""

    sensed = TARGET

    def cost(self, u: Array) -> float:
        return 0.1 * abs(float(u[0])) + (self._reading() - TARGET) ** 2

    def _move(self, u: Array) -> None:
        self.sensed += (self.temperature - self.sensed) / 10
        super()._move(u)

    def _reading(self) -> float:
        return self.sensed + self.noise.item(self.t % self.steps)


def close_control(variant: str) -> float:
    """Return auto's mean cost after its first day of ten, "plain" or with "context"."""
    plants = (CloseControl(10 * DAY, seed, context=variant == "context") for seed in range(3))
    return fmean(run(plant).cost[DAY:].mean() for plant in plants)


def report_context(results: Results) -> Iterator[str]:
    plain, context = results.map(close_control, ("plain", "context"))
    row = [f"{plain:.4f}", f"{context:.4f}", f"{context / plain:.2f}"]
    yield table(["without context", "with context", "ratio"], [row])


def report_lds(results: Results) -> Iterator[str]:
    rows = []
    for name, outcomes in zip(DISTURBANCES, results.map(lds, DISTURBANCES), strict=True):
        shares, ratios = zip(*outcomes, strict=True)
        figures = (median(shares), median(shares[SEEN:]), min(shares), max(ratios))
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    header = ["median share", "on unseen plants", "worst share", "worst cost / best fixed DRP's"]
    yield table(["disturbance", *header], rows)


def report_datacenter(results: Results) -> Iterator[str]:
    variants = ("thermostat", "plain", "context", "foresight")
    costs = results.map(datacenter, variants)
    rows = [
        [name, f"{cost:.5f}", f"{cost / costs[0]:.3f}"]
        for name, cost in zip(variants, costs, strict=True)
    ]
    yield table(["data center", "mean cost", "/ best thermostat's"], rows)
