"""`pronc simulate` and the Gymnasium wrapper, for a short run and a tenfold one. In seconds."""

import time
from pathlib import Path

import gymnasium

import pronc
import pronc.gym
from benchmarks.rig import Server
from benchmarks.speed.figures import Figures, command_seconds


def short_and_long(folder: Path) -> Figures:
    figures = {}
    with Server(folder) as server, pronc.connect(server.address) as client:
        for steps in (500, 5000):
            for plant in ("house", "oven"):
                run = "simulate", plant, "--steps", str(steps), "--server", server.address
                figures[f"{steps} steps: simulate {plant}"] = command_seconds(*run)
            env = gymnasium.make("Pendulum-v1")
            session = client.open(f"pendulum-{steps}", pronc.gym.config_for(env))
            started = time.perf_counter()
            pronc.gym.drive(env, session, steps, seed=0)
            figures[f"{steps} steps: gym.drive"] = time.perf_counter() - started
    return figures
