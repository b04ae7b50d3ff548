"""From the rows of runs.csv to the figures that are reported."""

import numpy as np
import pandas as pd

from pronc_simulators.experiments.plan import GRID
from pronc_simulators.experiments.runs import KEY

PLANT = ["experiment", "panel", "seed"]
COMPARATORS = {"static": "best_fixed", "dynamic": "best_per_stage"}
EXPONENTS = {"bgd": (3 / 4, 3 / 4), "combine": (3 / 4, 3 / 4), "select": (5 / 6, 5 / 6)}
"""The power of T in each kind's static and dynamic bound, for a path length that does not grow."""
SMOOTH_QUADRATIC = (1 / 2, np.nan)
"""The poster's, which has no dynamic bound."""


def relative(runs: pd.DataFrame) -> pd.DataFrame:
    """Add `relative`: the cumulative cost as a share of the baseline's over the whole run."""
    totals = runs[runs.contender == "baseline"].groupby(PLANT).cumulative_cost.max()
    runs = runs.join(totals.rename("baseline_total"), on=PLANT, how="inner")
    return runs.assign(relative=runs.cumulative_cost / runs.baseline_total)


def finals(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each run's last row, with `relative`."""
    runs = relative(runs)
    return runs[runs.step == runs.groupby(KEY).step.transform("max")]


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the mean and the standard deviation over seeds, for each contender in each panel."""
    last = finals(runs)
    last = last.assign(cost=last.cumulative_cost / last.step, us=1e6 * last.seconds / last.step)
    groups = last.groupby(["experiment", "panel", "contender"], sort=False)
    return groups.agg(
        steps=("step", "max"),
        seeds=("seed", "count"),
        mean_cost=("cost", "mean"),
        relative_cost=("relative", "mean"),
        relative_cost_sd=("relative", "std"),
        microseconds=("us", "mean"),
        microseconds_sd=("us", "std"),
    ).reset_index()


def by_plant(runs: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """Return relative costs, with a row for each panel and seed and a column for each contender."""
    last = finals(runs[runs.experiment == experiment])
    return last.pivot_table("relative", ["panel", "seed"], "contender", sort=False)


def against_grid(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each kind with BGD at the grid point that is best for that very plant and run."""
    costs = by_plant(runs, "tuning")
    grid = [name for name in costs.columns if name.startswith(GRID)]
    costs = costs.assign(**{"best of the grid": costs[grid].min(axis=1)}).drop(columns=grid)
    rows = []
    for panel, plants in costs.groupby("panel", sort=False):
        savings = 1 - plants
        of_grid = savings.sum() / savings["best of the grid"].sum()
        of_best = savings.div(savings["best_fixed"], axis=0).median()
        rows += [
            {
                "disturbance": panel,
                "contender": name,
                "share of the grid's saving": of_grid[name],
                "share of the best fixed DRP's saving, median plant": of_best[name],
                "cost / no control, median plant": plants[name].median(),
                "the same, worst plant": plants[name].max(),
            }
            for name in plants.columns.drop(["baseline", "best_fixed"])
        ]
    return pd.DataFrame(rows)


def regrets(runs: pd.DataFrame, comparator: str) -> pd.DataFrame:
    """Return the mean regret at each horizon, in units of one step's cost under no control."""
    last = finals(runs[runs.experiment == "regret"])
    costs = last.pivot_table("relative", ["step", "seed"], "contender", sort=False)
    excess = costs.sub(costs[comparator], axis=0).groupby("step").mean()
    learners = excess.drop(columns=["baseline", *COMPARATORS.values()])
    return learners.mul(learners.index.to_numpy(), axis=0)


def slopes(runs: pd.DataFrame) -> pd.DataFrame:
    """Fit log regret to log T, over the horizons at which the regret is positive."""
    rows: dict[str, dict[str, object]] = {}
    for which, (name, comparator) in enumerate(COMPARATORS.items()):
        for contender, regret in regrets(runs, comparator).items():
            row = rows.setdefault(str(contender), {"contender": contender})
            positive = regret[regret > 0]
            logs = np.log(positive.index.to_numpy(float)), np.log(positive.to_numpy(float))
            row[f"{name} slope"] = np.polyfit(*logs, 1)[0] if len(positive) > 1 else np.nan
            row[f"{name} bound"] = EXPONENTS.get(str(contender).split()[0], SMOOTH_QUADRATIC)[which]
            row[f"{name} regret / T, last"] = regret.iloc[-1] / regret.index[-1]
    return pd.DataFrame(rows.values())
