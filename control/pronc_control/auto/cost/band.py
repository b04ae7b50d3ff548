"""Bands in which an output's error is free, though no range says so.

A parabola through a cost that is flat and then steep holds the output near the middle, and pays for
that with its inputs. So such a band is planned as a range, and its curve is left out of the plan.
"""

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import SIDES
from pronc_control.auto.cost.model import CostModel

FREE, DEAR = 0.03, 0.3
"""In excess costs above the floor of an output's curve."""
BROAD = 0.7
"""Of the errors that are not dear, at least this share are free. Under a parabola it is 0.32."""
ROOMY = 10.0
"""A band spans at least so many one-step errors of the plant model."""
EXACT = 0.01
"""Its ends are read only from a fit that leaves less than this share of the cost's variance."""
KEPT = 0.5
"""An output whose errors make up more of the excess cost does not keep to its band."""
BEYOND = 0.05
"""An end that has not shown yet is sought this share of the band beyond the furthest error."""
GRID = np.linspace(0, 1, 128)
NO_BAND = SIDES * np.inf


def free_bands(cost: CostModel, noise: Array, held: Array) -> Array:
    """Return a row of each output's least free error and one of its greatest, or `NO_BAND`.

    A plan keeps inside the band that is `held`, so the cost beyond it soon fades from the samples.
    That band therefore stands until it has grown dear inside.
    """
    errors = cost.weighted()[0][: len(noise)]
    grid = errors.min(axis=1)[:, None] + np.ptp(errors, axis=1)[:, None] * GRID
    curves = cost.shape.curves(grid)
    heights = (curves - curves.min(axis=1, keepdims=True)) / cost.excess
    free, fair = _ends(grid, heights < FREE), _ends(grid, heights < DEAR)
    width, outermost, had = np.ptp(fair, axis=0), heights[:, [0, -1]].T, np.isfinite(held[0])

    shown = outermost >= DEAR
    flat = (np.ptp(free, axis=0) > BROAD * width) & (cost.shape.unexplained < EXACT)
    new = shown.any(axis=0) & (np.ptp(free, axis=0) > ROOMY * noise)
    sought = SIDES * fair + BEYOND * width * (outermost < FREE)
    band = np.where(shown, free, SIDES * np.where(had, np.maximum(sought, SIDES * held), sought))
    stands = had & (width > BROAD * np.ptp(held.clip(grid[:, 0], grid[:, -1]), axis=0))
    band = np.select([flat & (had | new), stands], [band, held], NO_BAND)
    return np.where(cost.shares() < KEPT, band, NO_BAND)


def _ends(grid: Array, within: Mask) -> Array:
    least = grid.min(axis=1, where=within, initial=np.inf)
    return np.array([least, grid.max(axis=1, where=within, initial=-np.inf)])
