"""The trials of the study, each beside its truth."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from benchmarks.sites.catalogue import SITES
from benchmarks.sites.drive import Build
from benchmarks.sites.trace import record
from benchmarks.trials.runs import alone, costs, on_trial
from benchmarks.trials.stand_ins import Copy, Reference
from pronc_control.clock import DAY
from pronc_control.kinds import build_learner
from pronc_control.trial import Interval, Schedule
from pronc_simulators.sites.house import House
from pronc_simulators.sites.site import Site, Way

T = TypeVar("T")


class SteadyHouse(House):
    """With no setback."""

    def _start(self, rng: np.random.Generator) -> None:
        super()._start(rng)
        self.keep_low[:], self.setpoint[:] = 20.5, 21.0


def long_summer() -> Site:
    """It is empty at weekends, so five rounds take 80 days."""
    site = SITES["summer_1"]()
    site.steps = round(88 * DAY / site.period)
    return site


PLANTS: dict[str, tuple[Callable[[], Site], Way]] = {
    **{name: (make, "declared") for name, make in SITES.items()},
    "summer_1": (long_summer, "declared"),
    "steady_house_priced": (SteadyHouse, "priced"),
    "battery_priced": (SITES["battery"], "priced"),
}
LEARNERS: dict[str, Callable[[Callable[[], Site], int], Build]] = {
    "auto": lambda make, seed: build_learner,
    "reference": Reference,
    "copy": Copy,
}


class Batch(NamedTuple):
    learner: str
    plant: str
    seeds: int
    lots: int
    """Orders of turns for each seed. They share its weather, and so its truth."""


class Outcome(NamedTuple):
    schedule: Schedule
    share: Interval | None
    truth: float


def outcomes(batch: Batch, folder: Path) -> Iterator[Outcome]:
    """Run the trials that `folder` does not hold yet, and work out every one's figure afresh."""
    for seed in range(batch.seeds):
        yield from _outcomes(batch, seed, folder)


def _outcomes(batch: Batch, seed: int, folder: Path) -> Iterator[Outcome]:
    (make, way), stem = PLANTS[batch.plant], f"{batch.plant}-{seed}"
    build = cache(partial(LEARNERS[batch.learner], make, seed))

    def kept(name: str, work: Callable[..., T], *arguments: object) -> T:
        if not (path := folder / f"{stem}-{name}.pickle").exists():
            path.write_bytes(pickle.dumps(work(*arguments)))
        return pickle.loads(path.read_bytes())

    site = make()
    baseline = kept("baseline", lambda: costs(record(site, site.conventional, seed), way))
    learner = kept(batch.learner, lambda: alone(make, seed, way, build()))
    for lot in (zlib.crc32(f"{stem}-{n}".encode()) for n in range(batch.lots)):
        recording = kept(
            f"{batch.learner}-{lot}", lambda n: on_trial(make, seed, way, build(), n), lot
        )
        account, time = recording.account(), recording.steps.time
        span = (time >= account.entries[0].start) & (time < account.entries[-1].end)
        truth = (baseline - learner)[span].sum() / abs(baseline[span].sum())
        yield Outcome(recording.standing.schedules[0], account.share, float(truth))
