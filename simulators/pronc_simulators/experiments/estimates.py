"""Means with 95% intervals."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats


class Mean(NamedTuple):
    mean: float
    margin: float
    """Half the interval; NaN if nothing was repeated."""

    @property
    def sign(self) -> int:
        """Return 1 or -1 if the interval excludes zero, and else 0."""
        return (self.mean > self.margin) - (self.mean < -self.margin)

    def percent(self) -> str:
        """Write it with as many decimals as the margin deserves."""
        mean, margin = 100 * self.mean, 100 * self.margin
        decimals = 0 if margin >= 3 else 1 if margin >= 0.3 else 2
        return f"{mean:+.{decimals}f} ± {margin:.{decimals}f}".removesuffix(" ± nan")


def mean_of(sample: Sequence[float]) -> Mean:
    """Student's interval."""
    return mean_of_means([sample])


def mean_of_means(samples: Sequence[Sequence[float]]) -> Mean:
    """Weigh independent samples equally, with the Welch-Satterthwaite degrees of freedom."""
    mean = statistics.fmean(map(statistics.fmean, samples))
    if min(map(len, samples)) < 2:
        return Mean(mean, math.nan)
    parts = [(statistics.variance(sample) / len(sample), len(sample) - 1) for sample in samples]
    variance = sum(part for part, _ in parts)
    if not variance:
        return Mean(mean, 0.0)
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)
    return Mean(mean, float(stats.t.ppf(0.975, freedom)) * math.sqrt(variance) / len(samples))
