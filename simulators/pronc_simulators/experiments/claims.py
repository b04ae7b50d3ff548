"""What PRONC says of its experiments, and what the poster's theorems suggest, as paired tests."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from pronc_simulators.experiments.estimates import Mean, mean_of, mean_of_means
from pronc_simulators.experiments.findings import by_run
from pronc_simulators.experiments.plan import TUNINGS, VARIANTS, label

LINEAR = ("costs", "disturbances")


class PaperClaim(NamedTuple):
    text: str
    cheaper: str
    dearer: str
    experiments: tuple[str, ...]
    panels: str = ""
    """The claim is about the panels whose names start with this."""
    plant: str = "seed"
    """The column that tells its plants apart."""


class Verdict(NamedTuple):
    """A claim's advantage under one tuning: the dearer's cost less the cheaper's."""

    claim: PaperClaim
    tuning: str
    on_each_plant: dict[str, Mean]
    """By Section 5's protocol, in which only the learner's draws vary."""

    @property
    def across_plants(self) -> Mean:
        return mean_of([estimate.mean for estimate in self.on_each_plant.values()])

    @property
    def tally(self) -> str:
        """Count the plants on which the claim held, was not shown, and was reversed."""
        if any(math.isnan(estimate.margin) for estimate in self.on_each_plant.values()):
            return "not repeated"
        signs = [estimate.sign for estimate in self.on_each_plant.values()]
        return "/".join(str(signs.count(sign)) for sign in (1, 0, -1))


CLAIMS = (
    *(
        PaperClaim("Ensembles beat BGD on the LDS", ensemble, bgd, LINEAR)
        for ensemble, bgd in (
            ("combine", "bgd"),
            ("combine", "bgd, equal delta"),
            ("combine", "bgd, smallest step"),
            ("select", "bgd"),
            ("select", "bgd, smallest step"),
        )
    ),
    PaperClaim("The switching-cost term helps", "combine", "pbgd", LINEAR),
    PaperClaim("Select wins under gradual change", "select", "combine", ("costs",), "gradual"),
    PaperClaim("Combine wins under abrupt change", "combine", "select", ("costs",), "abrupt"),
    PaperClaim(
        "Combine wins under abrupt change", "combine", "select, equal delta", ("costs",), "abrupt"
    ),
    PaperClaim("True gradients beat estimates", "grad.combine", "combine", ("costs",)),
    PaperClaim("True gradients beat estimates", "grad.select", "select", ("costs",)),
    *(
        PaperClaim("Ensembles beat BGD on nonlinear plants", *pair, ("nonlinear",), plant="panel")
        for pair in (("combine", "bgd"), ("combine", "bgd, equal delta"), ("select", "bgd"))
    ),
)
POSTER_TESTS = tuple(
    PaperClaim(text, variant, dearer.format(variant), ("curvature",), regime)
    for text, dearer, regime in (
        ("Curvature helps", "{}, not told", "quadratic"),
        ("It still helps with corrupted rounds", "{}, not told", "corrupted"),
        ("The learner survives corrupted rounds", "baseline", "corrupted"),
    )
    for variant in VARIANTS
)
"""Ours: the poster has no experiments."""


def verdicts(runs: pd.DataFrame, claims: tuple[PaperClaim, ...] = CLAIMS) -> Iterator[Verdict]:
    """Judge each claim that these runs bear on, under each tuning, in shares of the baseline's."""
    tables = {name: by_run(runs, name) for name in runs.experiment.unique()}
    for claim in claims:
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
            plants = {
                str(plant): mean_of_means([gap.tolist() for _, gap in rows.groupby("panel").gap])
                for plant, rows in pairs[pairs.panel.str.startswith(claim.panels)].groupby(
                    claim.plant, sort=False
                )
            }
            if plants:
                yield Verdict(claim, tuning, plants)


def in_full(runs: pd.DataFrame, claims: tuple[PaperClaim, ...] = CLAIMS) -> pd.DataFrame:
    """Return a row for each verdict, with every plant's advantage."""
    return pd.DataFrame(
        {
            "claim": verdict.claim.text,
            "comparison": f"{verdict.claim.cheaper} < {verdict.claim.dearer}",
            "tuning": verdict.tuning,
            "on each plant, %": "; ".join(
                f"{plant}: {estimate.percent()}"
                for plant, estimate in verdict.on_each_plant.items()
            ),
            "held/not shown/reversed": verdict.tally,
            "across plants, %": verdict.across_plants.percent(),
        }
        for verdict in verdicts(runs, claims)
    )
