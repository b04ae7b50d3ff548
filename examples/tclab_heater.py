"""Hold a TCLab board's first heater at 45 degC. Needs `pip install tclab` and `pronc serve`."""

import os

import tclab

import pronc

LOOP = {"input": "heater", "output": "temperature", "kp": 3, "ti_steps": 25}  # a sluggish PI
CONFIG = {
    "inputs": [{"name": "heater", "unit": "%", "low": 0, "high": 100, "safe": 0, "nominal": 30}],
    "outputs": [{"name": "temperature", "unit": "degC", "setpoint": 45, "low": 5, "high": 80}],
    "baseline": {"kind": "pi", "loops": [LOOP]},
}
Board = tclab.setup(connected=False, speedup=1000)  # the physical board: connected=True, speedup=1

with Board() as board, pronc.connect(os.environ.get("PRONC_SERVER", "127.0.0.1:50051")) as client:
    session, cost = client.open("tclab", CONFIG), None
    for _ in tclab.clock(5000, step=10, tol=float("inf")):  # seconds
        temperature = board.T1
        action = session.step([temperature], cost=cost)
        board.Q1(action.u[0])
        cost = (temperature - 45) ** 2 + 0.001 * action.u[0]
        if action.step % 50 == 0:
            print(f"step {action.step:4}: {temperature:5.1f} degC, cost {cost:.3f}")
