"""A simulation's summary as a table: the controller's row, then each comparator's."""

from typing import Any

from pronc_cli.columns import align
from pronc_server.trials.words import is_rate

Figures = dict[str, Any]

SITE_LABELS = {"baseline": "conventional controller", "reference": "reference, told the plant"}


def describe(summary: Figures, title: str) -> str:
    title = f"{title}, {summary['steps']:,} steps"
    if summary["period"]:
        title += f" ({summary['steps'] * summary['period'] / 86_400:,.1f} days)"
    ours = f"pronc ({summary['controller']})"
    rows = _bills(summary, ours) if "out_of_range" in summary else _regrets(summary, ours)
    rows[0][0] = title
    lines = [align(rows, figures=True, gap=3)]
    if alone := summary["fallback_steps"]:
        lines.append(f"The server did not answer {alone:,} of these steps: the fallback took them.")
    return "\n".join(lines)


def _bills(summary: Figures, ours: str) -> list[list[str]]:
    unit, usual = summary["cost_unit"], summary["baseline_mean_cost"]
    heading, scale = ("mean", 1) if is_rate(unit) else ("bill", summary["steps"])
    runs = {ours: summary} | {SITE_LABELS[k]: run for k, run in summary["comparators"].items()}
    rows = [["", f"{heading}, {unit}", "saving", "time out of range"]]
    for label, run in runs.items():
        cost = run["mean_cost"]
        compared = usual and label != SITE_LABELS["baseline"]
        saving = f"{(usual - cost) / abs(usual):.1%}" if compared else ""
        rows.append([f"  {label}", f"{scale * cost:,.2f}", saving, f"{run['out_of_range']:.1%}"])
    return rows


def _regrets(summary: Figures, ours: str) -> list[list[str]]:
    rows = [["", "mean cost", "measured regret against it"]]
    rows.append([f"  {ours}", f"{summary['mean_cost']:.4g}", ""])
    for name, run in summary["comparators"].items():
        path = f" (path length {run['path_length']:.3g})" if run["path_length"] else ""
        rows.append([f"  {name}{path}", f"{run['mean_cost']:.4g}", f"{run['regret']:+,.1f}"])
    return rows
