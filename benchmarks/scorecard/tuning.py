"""The reference loops: PI gains found by an optimiser on the plant's own cost, and cached."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scorecard.family import SEEDS, GeneratedPlant
from benchmarks.scorecard.plant import Case, Gains, TrackingPlant
from pronc_control.arrays import Array

CACHE = Path(__file__).with_name("references.json")
TUNING_SEEDS = (10, 11)
ROUNDS, FINEST = 24, 0.06
ALARM_MARGIN = 0.5
"""Limits lie this share of an output's range of travel beyond what either reference loop needs."""


def tune(score: Callable[[Array, Array], Array], start: Gains) -> Gains:
    """Pattern search on log kp and log ti. `score` maps rows of (kp, ti) to their mean costs."""
    loops = len(start["kp"])
    signs = np.sign(start["kp"])
    moves = np.array([(1, 0), (0, 1), (1, 1)])
    directions = np.kron(moves, np.eye(loops))
    if loops > 1:
        directions = np.vstack([directions, np.kron(moves, np.ones(loops))])
    directions = np.vstack([directions, -directions])
    best, lowest = np.log(np.abs([*start["kp"], *start["ti"]])), np.inf
    stride, joint = 1.0, np.zeros(2 * loops)
    for _ in range(ROUNDS):
        points = best + np.vstack([stride * directions, joint, joint / 2])
        costs = score(signs * np.exp(points[:, :loops]), np.exp(points[:, loops:]))
        # With many loops, every move that helped is also tried together in the next round.
        single = np.abs(directions).sum(axis=1) == 1
        joint = stride * directions[single & (costs[:-2] < lowest)].sum(axis=0)
        if costs.min() > 0.997 * lowest:
            stride /= 2
        if costs.min() < lowest:
            best, lowest = points[costs.argmin()], costs.min()
        if stride < FINEST:
            break
    kp, ti = np.exp(best).reshape(2, loops)
    return {**start, "kp": _rounded(signs * kp), "ti": _rounded(ti)}


def run_pi(
    plant: TrackingPlant, kp: Array, ti: Array, pairing: list[int], seed: int
) -> list[Array]:
    """Close PI loops, one set for each row of gains. Return y and u, with time last but one."""
    y, integral = plant.reset(seed), np.zeros_like(kp)
    ys = np.empty((*kp.shape[:-1], plant.steps, len(y)))
    us = np.empty((*kp.shape[:-1], plant.steps, kp.shape[-1]))
    for t in range(plant.steps):
        push = kp * (plant.setpoint(t) - y).take(pairing, axis=-1)
        wanted = plant.u_nominal + push + integral
        u = np.minimum(np.maximum(wanted, plant.u_low), plant.u_high)
        integral += ((wanted - u) * push <= 0) * push / ti
        ys[..., t, :], us[..., t, :] = y, u
        y = plant.step(u)
    return [ys, us]


def tune_any(plant: TrackingPlant, start: Gains) -> Gains:
    """Tune a plant that simulates one loop at a time."""

    def cost(kp: Array, ti: Array) -> float:
        ys, us = run_pi(plant, kp, ti, start["pairing"], TUNING_SEEDS[0])
        return float(np.mean([plant.cost(t, ys[t], us[t]) for t in range(plant.steps)]))

    return tune(lambda kp, ti: np.array([cost(*row) for row in zip(kp, ti, strict=True)]), start)


def detune(gains: Gains) -> Gains:
    """Return a sluggish loop: a quarter of the gain and twice the integral time."""
    return {**gains, "kp": [kp / 4 for kp in gains["kp"]], "ti": [2 * ti for ti in gains["ti"]]}


def generated_case(seed: int) -> Case:
    """Return a plant of the family, with its cached loops and alarm limits."""
    plant = GeneratedPlant(seed)
    reference = json.loads(CACHE.read_text())[plant.name]
    plant.y_low, plant.y_high = np.array(reference["low"]), np.array(reference["high"])
    return Case(plant, reference["tuned"], detune(reference["tuned"]))


def reference(plant: GeneratedPlant) -> dict[str, Any]:
    def score(kp: Array, ti: Array) -> Array:
        runs = (run_pi(plant, kp, ti, plant.pairing, seed) for seed in TUNING_SEEDS)
        return np.asarray(sum(plant.costs(slice(None), *run).mean(axis=-1) for run in runs))

    tuned = tune(score, plant.first_guess)
    kp, ti = (np.array([tuned[key], detune(tuned)[key]]) for key in ("kp", "ti"))
    ys = np.vstack([run_pi(plant, kp, ti, plant.pairing, seed)[0] for seed in TUNING_SEEDS])
    low, high = ys.min(axis=(0, 1)), ys.max(axis=(0, 1))
    margin = ALARM_MARGIN * (high - low)
    return {"tuned": tuned, "low": _rounded(low - margin), "high": _rounded(high + margin)}


def rebuild_cache() -> None:
    plants = map(GeneratedPlant, SEEDS)
    lines = [f" {json.dumps(plant.name)}: {json.dumps(reference(plant))}" for plant in plants]
    CACHE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.6g}") for value in values]
