"""Draw the README's plot: `python -m benchmarks.headline docs/images/savings.png`."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from benchmarks.sites.catalogue import SITES
from benchmarks.sites.drive import drive
from benchmarks.sites.trace import Trace, record

OURS, USUAL, RANGE = "#1f6fb2", "#8a8a8a", "#dcefdc"
PANELS = {
    "hall": ("A data hall", "server inlet, °C", (23.5, 27.5)),
    "house": ("A house with a heat pump and a tariff", "room, °C", (16.0, 24.8)),
}
FIRST_DAY, LAST_DAY = 23, 24


def draw_days(axes: Axes, ours: Trace, usual: Trace, limits: tuple[float, float]) -> None:
    site = ours.site
    shown = np.arange(*(round(day * 86_400 / site.period) for day in (FIRST_DAY - 1, LAST_DAY)))
    hours = (shown - shown[0]) * site.period / 3600
    low, high = (end[shown + 1, 0].clip(*limits) for end in (site.keep_low, site.keep_high))
    axes.fill_between(hours, low, high, color=RANGE, linewidth=0, label="allowed range")
    axes.plot(hours, usual.y[shown, 0], color=USUAL, linewidth=1, label="conventional")
    axes.plot(hours, ours.y[shown, 0], color=OURS, linewidth=1.2, label="pronc")
    axes.set(
        xlabel=f"hour of days {FIRST_DAY} and {LAST_DAY}", ylim=limits, xticks=range(0, 49, 12)
    )


def draw_saving(axes: Axes, ours: Trace, usual: Trace) -> None:
    day = round(86_400 / ours.site.period)
    paid, would = (trace.bill.reshape(-1, day).sum(axis=1) for trace in (ours, usual))
    axes.bar(np.arange(len(paid)) + 1, 100 * (1 - paid / would), color=OURS)
    axes.axhline(0, color=USUAL, linewidth=0.8)
    axes.set(xlabel="day", ylabel="bill saved, %")
    axes.set_title(f"{1 - paid.sum() / would.sum():.1%} over the run, learning included", size=10)


def main(path: str) -> None:
    figure, grid = plt.subplots(2, 2, figsize=(10, 5.2), layout="constrained")
    for (name, (title, label, limits)), (left, right) in zip(PANELS.items(), grid, strict=True):
        ours, clone = drive(SITES[name](), 0).trace, SITES[name]()
        usual = record(clone, clone.conventional, 0)
        draw_days(left, ours, usual, limits)
        draw_saving(right, ours, usual)
        left.set_ylabel(label)
        left.set_title(title, size=10)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower left", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
