"""A simulated plant as a plain client of a pronc server."""

import math
import secrets
import time
from collections.abc import Iterator, Mapping
from typing import Any

import pronc
from pronc_simulators.plant import Plant, costs_under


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
        self.plant = plant.twin()
        self.comparators = plant.comparators()
        config = {**plant.config(), "controller": dict(controller or {}), "seed": plant.seed}
        self.session = client.open(session or f"{plant.name}-{secrets.token_hex(4)}", config)
        self.steps = 0
        self.total_cost = 0.0
        self.comparator_totals = dict.fromkeys(self.comparators, 0.0)
        self._rivals = {
            name: costs_under(plant, comparator.policy)
            for name, comparator in self.comparators.items()
        }

    def run(self, *, pace: float = 0.0, endless: bool = False) -> Iterator[int]:
        """Take the plant's steps, at least `pace` seconds apart, yielding the count after each."""
        plant = self.plant
        action = self.session.step(plant.measure(), context=plant.context())
        while endless or self.steps < plant.steps:
            due = time.monotonic() + pace
            cost, curvature = plant.cost(action.u), plant.curvature()
            others = {name: next(costs) for name, costs in self._rivals.items()}
            plant.advance(action.u)
            # A cost travels with the next reading, so the last one draws an action never used.
            action = self.session.step(
                plant.measure(),
                cost,
                context=plant.context(),
                curvature=curvature,
                comparator_costs=others,
            )
            self.steps += 1
            self.total_cost += cost
            for name, other in others.items():
                self.comparator_totals[name] += other
            yield self.steps
            if pace:
                time.sleep(max(due - time.monotonic(), 0.0))

    def summary(self) -> dict[str, Any]:
        """Return the figures so far. A regret is the total cost less the comparator's."""
        steps = self.steps or math.inf
        comparators = {
            name: {
                "mean_cost": total / steps,
                "regret": self.total_cost - total,
                "path_length": self.comparators[name].path_length,
            }
            for name, total in self.comparator_totals.items()
        }
        return {
            "plant": self.plant.name,
            "controller": self.session.config.controller.kind,
            "session": self.session.name,
            "seed": self.plant.seed,
            "steps": self.steps,
            "mean_cost": self.total_cost / steps,
            "baseline_mean_cost": comparators["baseline"]["mean_cost"],
            "regret": comparators["baseline"]["regret"],
            "regret_comparator": "baseline",
            "comparators": comparators,
        }
