"""From the rows of runs.csv to the figures that are reported."""

import numpy as np
import pandas as pd

from pronc_simulators.experiments.estimates import mean_of
from pronc_simulators.experiments.plan import GRID
from pronc_simulators.experiments.runs import KEY

PLANT = ["experiment", "panel", "seed"]
COMPARATORS = {"static": "best_fixed", "dynamic": "best_per_stage"}
EXPONENTS = {"bgd": (3 / 4, 3 / 4), "combine": (3 / 4, 3 / 4), "select": (5 / 6, 5 / 6)}
"""The power of T in each kind's static and dynamic bound, for a path length that does not grow."""
SMOOTH_QUADRATIC = (1 / 2, np.nan)
"""The poster's, which has no dynamic bound."""
POSTER_EXPONENTS = {
    "smooth": {"convex": 2 / 3, "quadratic": 1 / 2, "corrupted": 1 / 2, "decaying": 5 / 8},
    "lipschitz": {"convex": 3 / 4, "quadratic": 2 / 3, "corrupted": 2 / 3, "decaying": 3 / 4},
}
"""Its table, for a curvature that decays as t^(-1/4). A learner that is not told has "convex"."""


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
    """Return the means for each contender in each panel, and the cost's two spreads.

    `relative_cost_sd` is between the plants' means. `repeat_sd` is between runs on one plant.
    """
    last = finals(runs)
    last = last.assign(cost=last.cumulative_cost / last.step, us=1e6 * last.seconds / last.step)
    names = ["experiment", "panel", "contender"]
    plants = last.groupby([*names, "seed"], sort=False).agg(
        steps=("step", "max"),
        repeats=("repeat", "count"),
        cost=("cost", "mean"),
        relative=("relative", "mean"),
        variance=("relative", "var"),
        us=("us", "mean"),
    )
    table = plants.groupby(names, sort=False).agg(
        steps=("steps", "max"),
        seeds=("steps", "count"),
        repeats=("repeats", "min"),
        mean_cost=("cost", "mean"),
        relative_cost=("relative", "mean"),
        relative_cost_sd=("relative", "std"),
        repeat_sd=("variance", "mean"),
        microseconds=("us", "mean"),
    )
    times = last.groupby(names, sort=False).us.std()
    return table.assign(repeat_sd=table.repeat_sd**0.5, microseconds_sd=times).reset_index()


def by_run(runs: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """Return relative costs: a row for each panel, seed and repeat, a column for each contender."""
    last = finals(runs[runs.experiment == experiment])
    return last.pivot_table("relative", ["panel", "seed", "repeat"], "contender", sort=False)


def by_plant(runs: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """Return the same, as means over the repeats."""
    return by_run(runs, experiment).groupby(["panel", "seed"], sort=False).mean()


def meta_sweep(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each kind's cost at each `meta_scale`: a geometric mean, so no plant dominates."""
    costs = by_plant(runs, "meta").drop(columns="baseline")
    means = costs.apply(np.log).mean().apply(np.exp).rename("cost").reset_index()
    parts = means.contender.str.partition(" x")
    means = means.assign(contender=parts[0], scale=parts[2].replace("", "1").astype(float))
    return means.pivot_table("cost", "scale", "contender", sort=False).sort_index()


def against_grid(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare each kind with BGD at the grid point that is best for that very plant."""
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


def scalar_regrets(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the regret against `best_fixed`, in the units of `regrets`.

    There is a row for each contender, regime and repeat, and a column for each horizon.
    """
    last = finals(runs[runs.experiment == "rates"])
    best = last[last.contender == "best_fixed"].set_index("panel").relative
    last = last[~last.contender.isin(["baseline", "best_fixed"])]
    last = last.assign(
        regret=(last.relative - last.panel.map(best)) * last.step,
        regime=last.panel.str.partition(",")[0],
    )
    return last.pivot_table("regret", ["contender", "regime", "repeat"], "step", sort=False)


def scalar_slopes(runs: pd.DataFrame) -> pd.DataFrame:
    """Fit log regret to log T for each repeat, and set the mean slope beside the poster's."""
    table = scalar_regrets(runs).sort_index(axis=1).dropna()
    horizons, rows = np.log(table.columns.to_numpy(float)), []
    for (name, regime), regret in table.groupby(["contender", "regime"], sort=False):
        contender = str(name)
        slope = mean_of(np.polyfit(horizons, np.log(regret.to_numpy()).T, 1)[0].tolist())
        last = mean_of(regret.iloc[:, -1].tolist())
        bounds = POSTER_EXPONENTS[contender.split()[0].rstrip(",")]
        rows.append(
            {
                "contender": contender,
                "costs": regime,
                "slope": f"{slope.mean:.2f} ± {slope.margin:.2f}".removesuffix(" ± nan"),
                "bound": bounds["convex" if contender.endswith("not told") else str(regime)],
                "last regret": f"{last.mean:,.0f} ± {last.margin:,.0f}".removesuffix(" ± nan"),
            }
        )
    return pd.DataFrame(rows)
