"""A seeded family of process plants. The first half was used in development, the second held out.

Inside, inputs range over [-1, 1] and gains are near one; each signal then gets its own unit and
offset. Every array may have leading axes, so that one pass simulates many candidate loops.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from pronc_control.arrays import Array

SEEDS = range(96)
DEVELOPMENT, HELD_OUT = SEEDS[:48], SEEDS[48:]
STEPS = 4000
DYNAMICS = ("lag", "dead_time", "inverse", "resonant", "integrator", "slow")
COSTS = ("quadratic", "absolute", "band", "tariff")
SIZES = (
    *((1, 1), (2, 2), (1, 1), (1, 2), (1, 1), (3, 3), (2, 2), (1, 1), (2, 1), (1, 1), (1, 1)),
    *((4, 4), (3, 2), (1, 1), (1, 1), (2, 3), (1, 1), (2, 2), (8, 8), (1, 1), (1, 1), (1, 1)),
    *((2, 2), (5, 6)),
)
"""(inputs, outputs) for seeds 0 and 1, 2 and 3, and so on, over again in the second half."""


class GeneratedPlant:
    """Delay and gain curve for each input, a lag for each pair, then dynamics for each output."""

    steps = STEPS

    def __init__(self, seed: int) -> None:
        rng, pair = np.random.default_rng([2024, seed]), seed // 2
        inputs, outputs = SIZES[pair % len(SIZES)]
        self.dynamics = DYNAMICS[pair % len(DYNAMICS)]
        self.cost_kind = COSTS[(pair + pair // 12) % len(COSTS)]
        self.name = f"{seed:02d}_{self.dynamics}_{self.cost_kind}_{inputs}x{outputs}"
        self.inputs: Sequence[str] = [f"u{i}" for i in range(inputs)]
        self.outputs: Sequence[str] = [f"y{i}" for i in range(outputs)]
        self.stable = self.dynamics != "integrator"
        self.pairing = [i % outputs for i in range(inputs)]
        self._draw_dynamics(rng)
        self._draw_units(rng)
        self._draw_scenario(rng)

    def reset(self, seed: int) -> Array:
        rng = np.random.default_rng([seed, self._scenario_seed])
        shape, t = (STEPS + 1, len(self.outputs)), np.arange(STEPS + 1)[:, None]
        wave = np.sin(2 * np.pi * (t / self._period + rng.random(shape[1])))
        changes = np.cumsum(rng.random(shape) < 1 / 250, axis=0, dtype=int)
        jumps = np.take_along_axis(rng.uniform(-1, 1, shape), changes, axis=0)
        gusts = lfilter([0.3], [1, -0.95], rng.normal(size=shape), axis=0)
        drift = t / STEPS * rng.choice([-1, 1], shape[1])
        self._load = np.stack([wave, jumps, gusts, drift], axis=-1) @ self._load_mix
        self._noise = rng.normal(size=shape) * self._noise_size
        self._pipes = [deque([np.zeros(())] * delay) for delay in self._delays]
        self._state = np.zeros(len(self._a))
        self._t = 0
        return self._measure()

    def step(self, u: Array) -> Array:
        v = (np.minimum(np.maximum(u, self.u_low), self.u_high) - self.u_nominal) / self._u_unit
        v = self._curve(v)
        for i, pipe in enumerate(self._pipes):
            pipe.append(v[..., i].copy())
            v[..., i] = pipe.popleft()
        self._state = self._state @ self._a + v @ self._b + self._load[self._t] @ self._e
        self._t += 1
        return self._measure()

    def setpoint(self, t: int) -> Array:
        return np.asarray(self._setpoints[t])

    def cost(self, t: int, y: Array, u: Array) -> float:
        return float(self.costs(t, y, u))

    def costs(self, t: int | slice, y: Array, u: Array) -> Array:
        """Return the cost of each row; with a slice, time is the last axis but one."""
        error = np.abs(y - self._targets[t]) / (self._y_unit * self._tolerance)
        v = (u - self.u_nominal) / self._u_unit
        if self.cost_kind == "quadratic":
            tracking, effort = error**2, v**2
        elif self.cost_kind == "absolute":
            tracking, effort = error, (v + 1) / 4
        elif self.cost_kind == "band":
            tracking, effort = np.maximum(error - 0.5, 0) ** 2, np.abs(v)
        else:
            tracking, effort = error**2, (v + 1) * self._tariff[t, None] / 2
        return np.asarray(self._money * (tracking @ self._weights + effort @ self._prices))

    def _measure(self) -> Array:
        y = self._state @ self._c + self._noise[self._t]
        if self._quantum:
            y = np.rint(y / self._quantum) * self._quantum
        return np.asarray(self._y_origin + self._y_unit * y)

    def _curve(self, v: Array) -> Array:
        if self._nonlinearity == "saturating":
            return np.tanh(1.5 * v) / 1.3
        return v + 0.3 * v * v if self._nonlinearity == "bent" else v

    def _draw_dynamics(self, rng: np.random.Generator) -> None:
        m, p, kind = len(self.inputs), len(self.outputs), self.dynamics
        lags = {"slow": (100, 300), "resonant": (2, 5), "integrator": (2, 8)}.get(kind, (2, 60))
        self.lag = lag = _log_uniform(rng, *lags)
        delay = rng.integers(8, 31) if kind == "dead_time" else rng.integers(0, 4)
        self._delays = [round(delay * share) for share in (1, *rng.uniform(0.5, 1, m - 1))]
        self._nonlinearity = rng.choice(["none", "none", "saturating", "bent"])
        gain = rng.uniform(-1, 1, (p, m)) * 0.6 / np.sqrt(max(m - 1, 1))
        gain[self.pairing, range(m)] = rng.uniform(0.8, 1.3, m) * rng.choice([-1, 1], m)
        gain[m:] += np.sign(gain[m:]) * 0.3
        self._paired_gain = gain[self.pairing, range(m)]

        size = p * (m + 2)
        a, b = np.zeros((size, size)), np.zeros((size, m))
        e, c = np.zeros((size, p)), np.zeros((p, size))
        for i in range(p):
            first, last = slice(i * (m + 2), i * (m + 2) + m), i * (m + 2) + m
            poles = np.exp(-1 / np.clip(lag * rng.uniform(0.6, 1.6, m), 2, 300))
            a[first, first], b[first] = np.diag(poles), np.diag((1 - poles) * gain[i])
            e[first.start + i % m, i] = 1 - poles[i % m]
            (a1, a2), (b1, b2) = self._second_stage(rng)
            a[last, last : last + 2], a[last + 1, last] = (a1, a2), 1
            a[last, first], b[last], e[last] = poles, b[first].sum(axis=0), e[first].sum(axis=0)
            c[i, last : last + 2] = b1, b2
        self._a, self._b, self._e, self._c = a.T, b.T, e.T, c.T
        self._sluggishness = lag + delay + (20 if kind in ("resonant", "integrator") else 0)

    def _second_stage(self, rng: np.random.Generator) -> tuple[tuple[float, float], ...]:
        """Return (a1, a2), (b1, b2) of the filter (b1 + b2 / z) / (1 - a1 / z - a2 / z^2)."""
        if self.dynamics == "resonant":
            frequency, damping = 2 * np.pi / rng.uniform(10, 50), rng.uniform(0.08, 0.3)
            radius = np.exp(-damping * frequency)
            a1, a2 = 2 * radius * np.cos(frequency * np.sqrt(1 - damping**2)), -(radius**2)
            return (a1, a2), (1 - a1 - a2, 0.0)
        if self.dynamics == "integrator":
            return (1.0, 0.0), (1 / rng.uniform(20, 100), 0.0)
        pole = np.exp(-1 / (self.lag * rng.uniform(0.05, 0.4)))
        lead = self.lag * rng.uniform(0.2, 0.6) if self.dynamics == "inverse" else 0.0
        return (pole, 0.0), (-(1 - pole) * lead, (1 - pole) * (1 + lead))

    def _draw_units(self, rng: np.random.Generator) -> None:
        m, p = len(self.inputs), len(self.outputs)
        self._u_unit, self._y_unit = (10 ** rng.uniform(-3, 5, size) for size in (m, p))
        self.u_nominal = self._u_unit * rng.choice([0.0, 1.0, 3.0], m)
        self.u_low, self.u_high = self.u_nominal - self._u_unit, self.u_nominal + self._u_unit
        self._y_origin = self._y_unit * rng.uniform(-2, 10, p)
        self.y_low, self.y_high = np.full(p, -np.inf), np.full(p, np.inf)
        self._money = 10 ** rng.uniform(-3, 5)
        cautious = 0.3 / self._paired_gain * self._u_unit / self._y_unit[self.pairing]
        self.first_guess = {
            "kind": "pi",
            "kp": cautious.tolist(),
            "ti": [float(self._sluggishness * (1 if self.stable else 8))] * m,
            "pairing": self.pairing,
        }

    def _draw_scenario(self, rng: np.random.Generator) -> None:
        m, p = len(self.inputs), len(self.outputs)
        self._scenario_seed = int(rng.integers(2**31))
        swing = 0.25 * min(1.0, 80 / self.lag)
        self._period = rng.uniform(4, 16, p) * (self._sluggishness + 8)
        self._load_mix = rng.uniform(0.2, 1, 4) * (0.1, 0.12, 0.04, 0.1)
        self._noise_size = swing * _log_uniform(rng, 0.005, 0.04)
        self._quantum = 2.5 * self._noise_size if rng.random() < 0.3 else 0.0
        self._tolerance = 0.15 * swing
        self._weights = np.where(np.arange(p) < m, rng.uniform(0.5, 2, p), 0.05)
        self._prices = 10 ** rng.uniform(-1, 0.2, m)
        self._tariff = np.resize(np.repeat(rng.uniform(0.2, 2, 6), rng.integers(150, 400)), STEPS)

        levels = np.zeros((STEPS, p))
        moving, ramp = rng.random() < 0.7, rng.choice([1, 1, 25])
        for i in range(min(m, p) if moving else 0):
            held = np.repeat(rng.uniform(-swing, swing, 16), rng.integers(300, 600))[:STEPS]
            levels[:, i] = lfilter(np.ones(ramp) / ramp, [1], held)
        self._targets = self._y_origin + self._y_unit * levels
        self._setpoints = np.where(np.arange(p) < m, self._targets, np.nan)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
