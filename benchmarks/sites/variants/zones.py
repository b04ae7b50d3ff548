"""A building of several zones round a floor, with a comfort band and a schedule, for six weeks.

Each zone has air and fabric, a facade that the sun reaches at its own hour, and two neighbours.
A heat pump heats or cools them. A kelvin hour outside the band costs 0.5 EUR in each zone.
"""

from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.linear import Linear
from pronc_simulators.sites.scenario import Tariff, daily, sunshine, time_of_use, wander
from pronc_simulators.sites.site import Site

HOURS, DAY = 0.25, 96
NEIGHBOURS = 0.1  # kW/K
MARGIN = 0.12  # K that the reference stays inside the band, for the sensors' noise
BAND = 3.0  # K between a thermostat's shut and its full power


@dataclass
class Zones(Site):
    """Today a tuned PI loop in each zone follows a clock, with an early start and a setback."""

    count: int = 8
    cooling: bool = False
    workdays: int = 7
    air: float = 0.8
    fabric: float = 8.0
    """A middling zone's heat capacities, in kWh/K."""
    inward: float = 0.5
    outward: float = 0.1
    """Its conductances from the air to the fabric and to the outdoors, in kW/K."""
    most: float = 6.0
    """kW, in each zone."""
    outdoor: float = 3.0
    early: float = 1.5
    """Hours by which the clock leads the occupants."""
    tariff: Tariff = time_of_use

    steps, period, horizon, penalty, cost_unit = 42 * DAY, 3600 * HOURS, DAY, 0.5 * HOURS, "EUR"

    def __post_init__(self) -> None:
        self._sign, self._comfort = (-1, 24.5) if self.cooling else (1, 21.0)
        zones = range(1, self.count + 1)
        power = {"unit": "kW", "low": 0, "high": self.most, "safe": 0, "nominal": self.most / 5}
        room = {"unit": "degC", "setpoint": self._comfort, "low": 10, "high": 35}
        self.inputs = [{"name": f"power_{n}", **power} for n in zones]
        self.outputs = [{"name": f"air_{n}", **room} for n in zones]
        self.context_errors = {"outdoor": 1.5, "sun": 0.1, "price": 0.0, "occupied": 0.0}
        self._close_loops(kp=self._sign * 3 * self.air, ti_steps=2)

    def reference(self) -> Policy:
        """The best in hindsight, planned for three days at a time and followed for two."""
        plan = np.empty((self.steps + DAY, self.count))

        def control(t: int, y: Array) -> Array:
            if t % (2 * DAY) == 0:
                days, after = slice(t, t + 3 * DAY), slice(t + 1, t + 1 + 3 * DAY)
                prices = np.tile(self._power_price[days, None], self.count)
                keep = self.keep_low[after] + MARGIN, self.keep_high[after] - MARGIN
                plan[days] = self._model.cheapest(
                    self._x, self._drift[days], prices, self.most, keep, self.penalty
                )
            return plan[t]

        return control

    def _close_loops(self, **gains: float) -> None:
        pairs = zip(self.inputs, self.outputs, strict=True)
        self.loops = [{"input": u["name"], "output": y["name"], **gains} for u, y in pairs]

    def _start(self, rng: np.random.Generator) -> None:
        rows, price = len(self.hour), self.tariff(self.elapsed)
        outdoor = self.outdoor + 4 * daily(self.hour, 15) + wander(rng, rows, 0.997, 3)
        sun = sunshine(rng, self.elapsed, daylight=14 if self.cooling else 8)
        working = (self.elapsed // 24 % 7 < self.workdays) & (self.hour < 18)
        occupied, running = working & (self.hour >= 8), working & (self.hour >= 8 - self.early)
        self.context = np.column_stack([outdoor, sun, price, occupied])
        self.keep_low[:] = np.where(occupied, 20.5, 15.0)[:, None]
        self.keep_high[:] = np.where(occupied, 25.0, 30.0)[:, None]
        self.setpoint[:] = np.where(running, self._comfort, self._comfort - 5 * self._sign)[:, None]
        lift = outdoor + 5 if self.cooling else 45 - outdoor
        self._power_price = HOURS * price * lift / (0.45 * 300)
        gains = [
            0.5 * sun * (1 + daily(self.hour, facing))
            + 0.4 * occupied
            + wander(rng, rows, 0.8, 0.05)
            for facing in np.linspace(6, 30, self.count, endpoint=False)
        ]
        a, b = self._build()
        self._model = Linear(a, self._sign * b[:, : self.count])
        self._drift = np.column_stack([*gains, outdoor]) @ b.T
        self._x = np.full(2 * self.count, self._comfort - self._sign)

    def _build(self) -> Linear:
        """Return the steps of the airs and fabrics, driven by each zone's heat and the outdoors."""
        each, none = np.eye(self.count), np.zeros((self.count, self.count))
        ring = np.roll(each, 1, axis=0) + np.roll(each, -1, axis=0) - 2 * each
        spread = np.linspace(-1, 1, self.count + 2)[1:-1]
        inward, outward = self.inward * each, self.outward * (1 + 0.4 * spread)
        flows = np.block(
            [
                [NEIGHBOURS * ring - inward - np.diag(outward), inward, each, outward[:, None]],
                [inward, -inward, none, none[:, :1]],
            ]
        )
        capacities = np.outer([self.air, self.fabric], 1 - 0.3 * spread).reshape(-1, 1)
        return Linear.sampled(flows / capacities, HOURS)

    def _advance(self, t: int, u: Array) -> float:
        self._x = self._model.a @ self._x + self._model.b @ u + self._drift[t]
        return float(self._power_price[t] * u.sum())

    def _measure(self) -> Array:
        return self._noise.normal(self._x[: self.count], 0.05)


class Thermostats(Zones):
    """The inputs are the setpoints of the zones' own proportional loops.

    A setpoint does nothing where its loop is shut or at full power, which is most of its range.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = (17, 31) if self.cooling else (14, 28)
        dial = {"low": low, "high": high, "safe": self._comfort, "nominal": self._comfort}
        self.inputs = [{"name": f"dial_{n + 1}", "unit": "degC", **dial} for n in range(self.count)]
        self._gain = self._sign * self.most / BAND
        self._close_loops(kp=1.0, ti_steps=2)

    def reference(self) -> Policy:
        """The setpoints that draw the powers that are best in hindsight."""
        power = super().reference()
        return lambda t, y: self._x[: self.count] + power(t, y) / self._gain

    def _advance(self, t: int, u: Array) -> float:
        return super()._advance(t, (self._gain * (u - self._x[: self.count])).clip(0, self.most))
