"""One output's coefficients in `auto`'s plant model, by `auto`'s regression on a whole record."""

import numpy as np
from scipy.signal import lfilter

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.plant_model import PlantModel

REFITS = 20
"""Each refit moves the priors towards the evidence, as `auto` does while it runs."""
SMOOTHINGS = (1, 2, 4, 8)
"""Steps. From one row to the next, sensor noise can drown a slow plant's change. Smoothing both
sides of the regression alike keeps the plant's part in it, and gives slow changes more weight.
Minimising the error many steps ahead would do so too, but makes a closed loop's gain too small."""
FORGETTING = 2.0
"""Plants drift, and the model is for the plant as it is now: the oldest row counts for e^-2."""
DRAWS = 30


def fit(bank: FilterBank, rows: Array, usable: Array) -> tuple[Array, Array]:
    """Return the mean of one fit for each of `SMOOTHINGS`, and `DRAWS` from each posterior.

    A row is a step's regressors and then the output's change; `usable` is 1 or 0 for each.
    """
    weights = np.exp(np.linspace(-FORGETTING, 0, len(rows)))
    weights /= weights.mean()
    rows, random = rows * usable[:, None], np.random.default_rng(0)
    fits, draws = [], []
    for steps in SMOOTHINGS:
        smoothed = lfilter([1 / steps], [1, 1 / steps - 1], rows, axis=0)
        model = PlantModel(bank)
        # Smoothed rows repeat one another, so they count as fewer.
        model.moments.total = (smoothed.T * weights) @ smoothed / steps
        model.moments.count = max(float(weights @ usable) / steps, 1.0)
        for _ in range(REFITS):
            covariance = model.fit(0)
        fits.append(model.coefficients[0])
        draws.append(fits[-1] + random.standard_normal((DRAWS, bank.size)) @ _root(covariance))
    return np.mean(fits, axis=0), np.vstack(draws)


def _root(covariance: Array) -> Array:
    """Return the symmetric root in scaled terms, so that a draw does not depend on the units."""
    scale = np.sqrt(covariance.diagonal().clip(min=1e-300))
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return np.asarray((vectors * np.sqrt(values.clip(min=0))) @ vectors.T * scale)
