"""EnergyPlus, one step at a time."""

import json
import queue
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from pronc_control.arrays import Array

Model = dict[str, Any]
Schedules = dict[str, float]

HOURS, DAY = 0.25, 96  # a step in hours, and a day in steps
WEATHER_RUN = 3  # the kind of simulation that follows sizing


class Engine:
    """EnergyPlus owns its loop, so it runs in a thread that waits for each step's schedules.

    A reading is the variables at the end of a step, then the meters in kW over that step.
    """

    def __init__(
        self,
        model: Model,
        weather: Path,
        variables: list[tuple[str, str]],
        meters: list[str],
        schedules: Schedules,
    ) -> None:
        from pyenergyplus.api import EnergyPlusAPI

        self._weather, self._variables, self._meters = weather, variables, meters
        kinds = ("Schedule:Compact", "Schedule:Constant", "Schedule:Year")
        self._kinds = {name.upper(): kind for kind in kinds for name in model.get(kind, ())}
        self._folder = tempfile.TemporaryDirectory(prefix="energyplus")
        self._input = Path(self._folder.name, "in.epJSON")
        self._input.write_text(json.dumps(model))
        self._schedules: Schedules | None = schedules
        self._actuators: dict[str, int] = {}
        self._orders: queue.SimpleQueue[Schedules | None] = queue.SimpleQueue()
        self._readings: queue.SimpleQueue[Array | str] = queue.SimpleQueue()
        self._api = EnergyPlusAPI()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def read(self) -> Array:
        reading = self._readings.get()
        if not isinstance(reading, str):
            return reading
        self.close()
        self._readings.put(reading)  # so that a later step fails too, and does not wait
        raise RuntimeError(f"EnergyPlus stopped: {reading}")

    def step(self, schedules: Schedules) -> Array:
        self._orders.put(schedules)
        return self.read()

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join()
        self._folder.cleanup()

    def _run(self) -> None:
        api, folder, log = self._api, self._input.parent, "it wrote no log"
        state = api.state_manager.new_state()
        try:
            api.runtime.set_console_output_status(state, False)
            for name, key in self._variables:
                api.exchange.request_variable(state, name, key)
            api.runtime.callback_end_zone_timestep_after_zone_reporting(state, self._exchange)
            arguments = ["-w", self._weather, "-d", folder, self._input]
            api.runtime.run_energyplus(state, [str(argument) for argument in arguments])
            log = (folder / "eplusout.err").read_text(errors="replace")[-3000:]
        finally:
            self._readings.put(log)
            api.state_manager.delete_state(state)

    def _exchange(self, state: int) -> None:
        x = self._api.exchange
        if self._schedules is None or not x.api_data_fully_ready(state):
            return
        if x.kind_of_sim(state) != WEATHER_RUN:
            return
        if not self._actuators and (missing := self._connect(state, list(self._schedules))):
            self._readings.put(f"the model lacks {missing}")
            self._schedules = None
        elif not x.warmup_flag(state):
            values = [x.get_variable_value(state, handle) for handle in self._sensors]
            joules = [x.get_meter_value(state, handle) for handle in self._counters]
            self._readings.put(np.array(values + [j / (3.6e6 * HOURS) for j in joules]))
            self._schedules = self._orders.get()
        if self._schedules is None:
            self._api.runtime.stop_simulation(state)
            return
        for name, value in self._schedules.items():
            x.set_actuator_value(state, self._actuators[name], float(value))

    def _connect(self, state: int, schedules: list[str]) -> list[object]:
        """Look up the handles, and return the names that have none."""
        x = self._api.exchange
        self._sensors = [x.get_variable_handle(state, *name) for name in self._variables]
        self._counters = [x.get_meter_handle(state, name) for name in self._meters]
        for name in schedules:
            kind = self._kinds.get(name.upper(), "")
            self._actuators[name] = x.get_actuator_handle(state, kind, "Schedule Value", name)
        names = [*self._variables, *self._meters, *schedules]
        handles = [*self._sensors, *self._counters, *self._actuators.values()]
        return [name for name, handle in zip(names, handles, strict=True) if handle < 0]
