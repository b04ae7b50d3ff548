"""The difference between the sides, with the weather's part in it taken out.

Each round gives one difference: the baseline's cost minus the learner's. It is corrected by a
regression on the covariates that is fitted to the other rounds alone. Since chance set the order
within the round, the correction has a mean of zero however wrong the regression is, and a poor one
can only widen the interval. That is Student's, over the corrected differences.

A building's fabric remembers the turn before for longer than any washout that one can afford. That
shows as a saving that differs between the washout and the measured part, and is still on its way.
What may be yet to come is a second error, on that side alone, and adds to the first in quadrature.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pronc_control.arrays import Array
from pronc_control.trial import Interval

CONFIDENCE = 0.9
MIN_ROUNDS = 5
"""With fewer, luck alone gives one side the cheaper turn of every round over 5% of the time."""
MOST_FOLDS = 12
TURNS_PER_COVARIATE = 3
YET_TO_COME = 0.5
"""Of the change seen since the washout. It is exact for a memory that fades to a third in one."""
ROUNDING = 1e-9
"""Relative differences below this are the arithmetic's, and not the plant's."""


class Turns(NamedTuple):
    """The counted turns, a row each. Every round has one of the baseline's, and one more."""

    cost: Array
    rise: Array
    """By how much the cost is above the washout's; 0 where the two cannot be compared."""
    covariates: Array
    """NaN is "not known"."""
    baselines: NDArray[np.bool_]
    round: NDArray[np.intp]
    """From 0, in order, with none skipped."""
    length: Array


class Estimate(NamedTuple):
    per_step: Interval
    share: Interval | None
    adjusted: Array
    """Each turn's cost, had its covariates been the trial's means."""
    used: list[int]
    """The covariates that most of the regressions chose."""


def estimate(turns: Turns) -> Estimate:
    """Needs `MIN_ROUNDS` rounds."""
    weights = turns.length[turns.baselines] / turns.length[turns.baselines].sum()
    adjusted, chosen = _adjust(turns, turns.cost)
    baseline, learner = _sides(turns, adjusted)
    value = float(weights @ (baseline - learner))
    margin = _margin(baseline - learner - value, weights, slopes=chosen.sum())
    margin = max(margin, ROUNDING * float(abs(turns.cost).mean()))
    change = float(weights @ np.subtract(*_sides(turns, _adjust(turns, turns.rise)[0])))
    below, above = (math.hypot(margin, YET_TO_COME * max(way * change, 0)) for way in (-1, 1))
    saving = Interval(value, value - below, value + above)
    share = _as_share(saving, midway=float(weights @ (baseline + learner)) / 2)
    return Estimate(saving, share, adjusted, np.flatnonzero(chosen > 0.5).tolist())


def _sides(turns: Turns, values: Array) -> tuple[Array, Array]:
    """Return the baseline's value in each round, and the mean of the learner's."""
    rounds = turns.round[~turns.baselines]
    learner = np.bincount(rounds, values[~turns.baselines]) / np.bincount(rounds)
    return values[turns.baselines], np.asarray(learner, float)


def _margin(errors: Array, weights: Array, slopes: float) -> float:
    """Return half the interval of a weighted mean.

    Each round's correction rests on the others, so their errors are not quite independent. The
    variance is raised by what that adds in a regression with this many slopes.
    """
    rounds = 1 / float(weights @ weights)
    variance = (weights**2 / (1 - weights)) @ errors**2 * (1 + slopes / rounds)
    return float(stdtrit(max(rounds - 1, 1), (1 + CONFIDENCE) / 2) * np.sqrt(variance))


def _as_share(saving: Interval, midway: float) -> Interval | None:
    """The mean of the two sides is what the plant paid. The baseline's is half the saving more."""
    baselines = [midway + end / 2 for end in saving]
    if min(baselines) <= 0 <= max(baselines):
        return None
    return Interval(*(end / abs(cost) for end, cost in zip(saving, baselines, strict=True)))


def _adjust(turns: Turns, cost: Array) -> tuple[Array, Array]:
    """Return the corrected costs, and the share of the regressions that chose each covariate."""
    covariates = _standardise(turns.covariates)
    folds = turns.round % MOST_FOLDS
    adjusted, votes = cost.copy(), np.zeros(covariates.shape[1])
    for fold in range(folds.max() + 1):
        held = folds == fold
        slopes = _slopes(covariates[~held], cost[~held], turns.baselines[~held])
        adjusted[held] -= covariates[held] @ slopes
        votes += slopes != 0
    return adjusted, votes / (folds.max() + 1)


def _standardise(covariates: Array) -> Array:
    """What is unknown gets the mean. What does not vary becomes zero."""
    known = np.isfinite(covariates)
    counts = np.maximum(known.sum(axis=0), 1)
    means = covariates.sum(axis=0, where=known) / counts
    centred = np.where(known, covariates - means, 0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > ROUNDING * np.maximum(abs(means), 1), spread, np.inf)


def _slopes(covariates: Array, cost: Array, baselines: NDArray[np.bool_]) -> Array:
    """Regress the cost on the side, and on each covariate that improves Akaike's criterion.

    They are added one at a time, the best first, as there may be more of them than turns.
    """
    turns, count = covariates.shape
    columns = np.column_stack([covariates, cost])
    for side in (baselines, ~baselines):
        columns[side] -= columns[side].mean(axis=0)
    left, chosen = columns.copy(), list[int]()
    while len(chosen) < turns // TURNS_PER_COVARIATE:
        squares = (left**2).sum(axis=0)
        usable = np.where(squares[:-1] > ROUNDING * turns, squares[:-1], np.inf)
        gains = (left[:, -1] @ left[:, :-1]) ** 2 / usable
        best = int(gains.argmax())
        dearer = _penalty(len(chosen) + 1, turns) - _penalty(len(chosen), turns)
        if gains[best] <= squares[-1] * -np.expm1(-dearer / turns):
            break
        chosen.append(best)
        left -= np.outer(left[:, best], left[:, best] @ left / squares[best])
    slopes = np.zeros(count)
    slopes[chosen] = np.linalg.lstsq(columns[:, chosen], columns[:, -1])[0]
    return slopes


def _penalty(covariates: int, turns: int) -> float:
    """Akaike's, corrected for small samples. The two sides' means and the variance count too."""
    parameters = covariates + 3
    return 2 * parameters * turns / (turns - parameters - 1)
