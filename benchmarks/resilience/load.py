"""Plants that run in threads while the service is disturbed, and the audit of their runs."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np

import pronc
from benchmarks.rig import wait_until
from benchmarks.tanks import Tanks, tanks_config
from pronc.values import Details, to_step
from pronc_api.convert import reading_from_wire
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_server.steps import history
from pronc_server.steps.rows import KIND, Kind, Layout
from pronc_server.store import reads
from pronc_server.store.store import Store

KINDS = ("auto", "combine", "select", "curvature", "bgd", "pbgd")
HORIZON, FORECAST_EVERY = 48, 4


class PlantProgram:
    """One client with a connection of its own. It remembers every action that it was given."""

    def __init__(self, seed: int, *, pace: float = 0, period: float | None = None) -> None:
        self.name, self.seed, self.pace = f"plant-{seed}", seed, period or pace
        controller = {"kind": KINDS[seed % len(KINDS)] if period is None else "auto"}
        self.config = Config.parse(tanks_config(seed=seed, controller=controller, period=period))
        self.actions: list[pronc.Action] = []
        self.answered_at = 0.0
        """When the server last answered a step that was sent after `watch_from`."""
        self.watch_from = 0.0

    def run(self, address: str, stop: threading.Event) -> None:
        with pronc.connect(address, timeout=120, wait=60) as client:
            session, tanks = client.open(self.name, self.config), Tanks(self.seed)
            while not stop.wait(self.pace):
                sent = time.monotonic()
                action = session.step(tanks.y, cost=tanks.cost, **self._ranges(len(self.actions)))
                self.actions.append(action)
                tanks.apply(action.u.tolist())
                if action.source != "fallback" and self.answered_at < self.watch_from < sent:
                    self.answered_at = time.monotonic()

    def undisturbed(self) -> list[list[float]]:
        """Return the actions of a run of the same length with no server to disturb."""
        controller, tanks, actions = Controller(self.config, build_learner), Tanks(self.seed), []
        for step in range(len(self.actions)):
            sent = to_step(pronc.Reading(tanks.y, tanks.cost, **self._ranges(step)), self.config)
            actions.append(controller.step(reading_from_wire(sent, np.nan)).u)
            tanks.apply(actions[-1])
        return actions

    def _ranges(self, step: int) -> Details:
        """`auto` must plan for a ceiling that keeps coming down to the setpoint."""
        if self.config.controller.kind != "auto":
            return {}
        ceiling = np.where(np.arange(step, step + 1 + HORIZON) % 64 < 16, 50.0, 55.0)
        now, *ahead = np.column_stack([ceiling, ceiling]).tolist()
        return {
            "keep_high": now,
            "forecast": None if step % FORECAST_EVERY else {"keep_high": ahead},
        }


@contextmanager
def running(plants: Sequence[PlantProgram], address: str) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(len(plants)) as threads:
        runs = [threads.submit(plant.run, address, stop) for plant in plants]
        try:
            wait_until(lambda: all(plant.actions for plant in plants))
            yield
        finally:
            stop.set()
            for run in runs:
                run.result()


def time_to_answers(plants: Sequence[PlantProgram]) -> float:
    """Return the seconds until the server has answered a new step of every plant."""
    start = time.monotonic()
    for plant in plants:
        plant.watch_from = start
    wait_until(lambda: all(plant.answered_at > start for plant in plants))
    return max(plant.answered_at for plant in plants) - start


def audit(plants: Sequence[PlantProgram], location: str) -> Counter[str]:
    """Count the steps, the planned ones, and each way in which the store or an action is wrong."""
    findings: Counter[str] = Counter()
    with closing(Store(location)) as store:
        for plant in plants:
            layout = Layout(plant.config)
            rows = asyncio.run(_stored(store, plant.name, layout))
            given = np.array([action.u for action in plant.actions])
            answered = np.array([action.source != "fallback" for action in plant.actions])
            shared = min(len(rows), len(given))
            # A client fills in what the store lacks, so a loss shows as a row that it reported.
            refilled = answered[:shared] & (rows[:shared, KIND] != Kind.DECIDED)
            findings["steps"] += len(given)
            if plant.config.controller.kind == "auto":
                findings["planned"] += sum(
                    a.source == "learner" and not a.reason for a in plant.actions
                )
            findings["lost"] += int(refilled.sum()) + len(given) - shared
            findings["extra"] += len(rows) - shared
            findings["stored differently"] += _differing(rows[:shared, layout.u], given[:shared])
            if plant.config.period is None:
                findings["unlike an undisturbed run"] += _differing(plant.undisturbed(), given)
    return findings


async def _stored(store: Store, name: str, layout: Layout) -> np.ndarray:
    listing = await store.read(reads.listing, name)
    assert listing is not None
    return np.vstack([page async for page in history.pages(store, listing.lease.key, layout)])


def _differing(one: np.typing.ArrayLike, other: np.typing.ArrayLike) -> int:
    return int(np.not_equal(one, other).any(axis=1).sum())
