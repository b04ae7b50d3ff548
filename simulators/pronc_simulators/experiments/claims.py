"""What the papers say of their experiments, each as a paired comparison on the same plants."""

from typing import NamedTuple

import pandas as pd
from scipy import stats

from pronc_simulators.experiments.findings import by_plant
from pronc_simulators.experiments.plan import TUNINGS, label

LINEAR = ("costs", "disturbances")


class Claim(NamedTuple):
    text: str
    cheaper: str
    dearer: str
    experiments: tuple[str, ...]
    panels: str = ""
    """The claim is about the panels whose names start with this."""


CLAIMS = (
    Claim("Ensembles beat BGD on the LDS", "combine", "bgd", LINEAR),
    Claim("Ensembles beat BGD on the LDS", "select", "bgd", LINEAR),
    Claim("Ensembles beat BGD on nonlinear plants", "combine", "bgd", ("nonlinear",)),
    Claim("Ensembles beat BGD on nonlinear plants", "select", "bgd", ("nonlinear",)),
    Claim("The switching-cost term helps", "combine", "pbgd", LINEAR),
    Claim("Select wins under gradual change", "select", "combine", ("costs",), "gradual"),
    Claim("Combine wins under abrupt change", "combine", "select", ("costs",), "abrupt"),
    Claim("True gradients beat estimates", "grad.combine", "combine", ("costs",)),
    Claim("True gradients beat estimates", "grad.select", "select", ("costs",)),
    *(
        Claim(text, variant, dearer.format(variant), ("curvature",), regime)
        for text, dearer, regime in (
            ("`curvature` gains from curvature", "{}, not told", "quadratic"),
            ("It still gains with corrupted rounds", "{}, not told", "corrupted"),
            ("It survives corrupted rounds", "baseline", "corrupted"),
        )
        for variant in ("smooth", "lipschitz")
    ),
)


def verdicts(runs: pd.DataFrame) -> pd.DataFrame:
    """Judge each claim that these runs bear on, under each tuning.

    The advantage is the dearer's cost less the cheaper's, as a share of the baseline's. Runs that
    share a seed share a plant, so they are averaged first; the interval is Student's 95% one.
    """
    tables = {name: by_plant(runs, name) for name in runs.experiment.unique()}
    rows = []
    for claim in CLAIMS:
        for tuning in TUNINGS:
            cheaper = label(claim.cheaper, tuning)
            dearer = claim.dearer if claim.dearer == "baseline" else label(claim.dearer, tuning)
            gaps = [
                (costs[dearer] - costs[cheaper]).rename("gap").reset_index()
                for name, costs in tables.items()
                if name in claim.experiments and {cheaper, dearer} <= set(costs.columns)
            ]
            if not gaps:
                continue
            pairs = pd.concat(gaps).dropna()
            advantages = pairs[pairs.panel.str.startswith(claim.panels)].groupby("seed").gap.mean()
            if len(advantages) > 1:
                names = {"claim": claim.text, "comparison": f"{cheaper} < {dearer}"}
                rows.append(names | _judge(advantages))
    return pd.DataFrame(rows)


def _judge(advantages: "pd.Series[float]") -> dict[str, str]:
    mean, count = advantages.mean(), len(advantages)
    margin = float(stats.t.ppf(0.975, count - 1) * advantages.std() / count**0.5)
    verdict = "held" if mean > margin else "reversed" if mean < -margin else "not shown"
    return {
        "advantage": f"{100 * mean:+.2f}% ± {100 * margin:.2f}",
        "seeds in favour": f"{(advantages > 0).sum()} of {count}",
        "verdict": verdict,
    }
