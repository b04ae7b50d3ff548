"""A simulated plant as a plain client of a pronc server."""

import secrets
import time
from collections.abc import Iterator, Mapping
from typing import Any

import pronc
from pronc_simulators.plant import Plant, Run


class Simulation:
    """Drives a plant through a session, with its comparators beside it on the same disturbances.

    With no `session` name it makes a new one, so it never touches another run's session.
    """

    def __init__(
        self,
        client: pronc.Client,
        plant: Plant,
        controller: Mapping[str, Any] | None = None,
        session: str | None = None,
    ) -> None:
        config = {**plant.config(), "controller": dict(controller or {}), "seed": plant.seed}
        self.session = client.open(session or f"{plant.name}-{secrets.token_hex(4)}", config)
        self._ours = Run(plant)
        self.plant = self._ours.plant
        self.plant.resume(self.session.next_step)
        self.comparators = self.plant.comparators()
        self._rivals = {name: Run(self.plant) for name in self.comparators}
        self._fallback_steps = 0

    def run(self, *, pace: float = 0.0, endless: bool = False) -> Iterator[int]:
        """Take the plant's steps, at least `pace` seconds apart, yielding the count after each."""
        plant, ours = self.plant, self._ours
        action = self.session.step(plant.measure(), **plant.details())
        while endless or ours.steps < plant.steps:
            due = time.monotonic() + pace
            self._fallback_steps += action.source == "fallback"
            curvature, cost = plant.curvature(), ours.take(action.u)
            others = {
                name: rival.follow(self.comparators[name].policy)
                for name, rival in self._rivals.items()
            }
            # A cost travels with the next reading, so the last one draws an action never used.
            action = self.session.step(
                plant.measure(),
                cost,
                curvature=curvature,
                comparator_costs=others,
                **plant.details(),
            )
            yield ours.steps
            if pace:
                time.sleep(max(due - time.monotonic(), 0.0))

    def summary(self) -> dict[str, Any]:
        """Return the figures so far. A regret is the total cost less the comparator's."""
        comparators = {
            name: {
                **rival.figures(),
                "regret": self._ours.total_cost - rival.total_cost,
                "path_length": self.comparators[name].path_length,
            }
            for name, rival in self._rivals.items()
        }
        return {
            "plant": self.plant.name,
            "controller": self.session.config.controller.kind,
            "session": self.session.name,
            "seed": self.plant.seed,
            "steps": self._ours.steps,
            "fallback_steps": self._fallback_steps,
            "period": self.session.config.period,
            "cost_unit": self.session.config.cost_unit,
            **self._ours.figures(),
            "baseline_mean_cost": comparators["baseline"]["mean_cost"],
            "regret": comparators["baseline"]["regret"],
            "regret_comparator": "baseline",
            "comparators": comparators,
        }
