"""How often `pronc identify` holds the true gain in its range: python -m benchmarks.gain_ranges"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.signal import dstep, lfilter

from benchmarks.sites.trace import record
from benchmarks.sites.variants.draws import variant
from pronc_control.arrays import Array
from pronc_control.identification import Record, identify
from pronc_control.identification.horizon import EFFECT_TOLERANCE
from pronc_simulators.sites.linear import Linear

SEEDS = range(1000, 1100)
FORTNIGHT = 14 * 96

Span = tuple[float, float]
Case = tuple[Record, Array]
"""A log, and the true step response, which ends at a gain of 1."""


class Counts(NamedTuple):
    gains: int
    gains_held: int
    confident: int
    effects: int
    """Given in place of a gain."""
    effects_close: int
    """Within `EFFECT_TOLERANCE` of the truth."""


def stepped(slower: Span, held: Span, steps: Span, seed: int) -> Case:
    """Its sensor is noisy, and half of the plants have a drifting load that the log does not show.

    `slower` is the slow mode's lag over the fast one's, and it has 30 to 80% of the gain. `held`
    is how long a level lasts, in slow lags. Each span is drawn from on a logarithmic scale.
    """
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    fast, dead_time = between(4, 16), int(random.integers(0, 6))
    slow = fast * between(*slower)
    hold, count = max(slow * between(*held), 3), round(between(*steps))
    count = count if count == 1 else max(count, round(300 / hold))
    unlogged = count * (count > 1 and seed % 4 > 1)  # levels before the log, which is not from rest
    count += unlogged
    lengths = (hold * random.uniform(0.7, 1.3, count + 1)).round().astype(int)
    levels = random.uniform(-1, 1, count + 1) if seed % 2 else np.arange(count + 1) % 2
    u = np.repeat(levels, lengths).astype(float)
    share = random.uniform(0.3, 0.8)

    def answer(signal: Array) -> Array:
        late = np.pad(signal, (dead_time, 0))[: len(signal)]
        return (1 - share) * _lagged(late, fast) + share * _lagged(late, slow)

    y = answer(u - u[0])
    u, y = (signal[lengths[:unlogged].sum() :] for signal in (u, y))
    load = _lagged(random.standard_normal(len(u)), between(20, 200))
    load *= between(0.03, 0.2) / load.std() * random.integers(2)
    y += y.std() * (load + between(0.01, 0.1) * random.standard_normal(len(u)))
    log = Record(y[:, None], u[:, None], np.empty((len(u), 0)), 1.0, ("y",), ("u",))
    return log, answer(np.ones(len(u)))


def house(seed: int) -> Case:
    """Two weeks under a PI thermostat with a night setback, as in `examples/house_log.csv`."""
    site = variant("house", seed)
    run = record(site, site.conventional, seed, FORTNIGHT + 1)
    heat, context = run.u[1:] / site.outward, site.context[1 : FORTNIGHT + 1]
    flows = [
        [-site.inward - site.outward, site.inward, site.outward],
        [site.inward, -site.inward, 0],
    ]
    a, b = Linear.sampled(np.divide(flows, [[site.air], [site.fabric]]), site.period / 3600)
    truth = dstep((a, b, [[1, 0]], [[0]], 1), n=FORTNIGHT)[1][0][:, 0]
    return Record(run.y[:-1], heat, context, 1.0, ("air",), ("heat",)), truth


ONE, MANY = (1, 1), (8, 30)
FAMILIES: dict[str, Callable[[int], Case]] = {
    "one mode, held for 3 to 8 lags": partial(stepped, ONE, (3, 8), MANY),
    "one mode, held for 0.3 to 2 lags": partial(stepped, ONE, (0.3, 2), MANY),
    "one mode, a single step": partial(stepped, ONE, (4, 12), ONE),
    "two modes, held for 3 to 8 slow lags": partial(stepped, (3, 15), (3, 8), MANY),
    "two modes, held for 0.3 to 2 slow lags": partial(stepped, (5, 30), (0.3, 2), MANY),
    "two modes, held for 0.03 to 0.3 slow lags": partial(stepped, (20, 100), (0.03, 0.3), MANY),
    "two modes, a single short step": partial(stepped, (10, 100), (0.2, 2), ONE),
    "houses under a thermostat": house,
}


def counts(family: Callable[[int], Case], seeds: range) -> Counts:
    gains, effects, confident = [], [], 0
    for seed in seeds:
        log, truth = family(seed)
        for pair in identify(log).pairs:
            low, high = pair.gain_range
            if pair.horizon:
                effects.append(abs(pair.gain / truth[round(pair.horizon)] - 1) < EFFECT_TOLERANCE)
            elif pair.supported:
                gains.append(low <= 1 <= high)
                confident += not pair.doubt
    return Counts(len(gains), sum(gains), confident, len(effects), sum(effects))


def _lagged(signal: Array, lag: float) -> Array:
    pole = math.exp(-1 / lag)
    return np.asarray(lfilter([0, 1 - pole], [1, -pole], signal))


if __name__ == "__main__":
    print(f"| of {len(SEEDS)} plants | {' | '.join(Counts._fields)} |")
    print("|---" * (1 + len(Counts._fields)) + "|")
    for name, family in FAMILIES.items():
        print("|", " | ".join([name, *map(str, counts(family, SEEDS))]), "|", flush=True)
