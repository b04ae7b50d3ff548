"""Puts every check of a live step's readings together, and names what they find."""

import math
from collections.abc import Sequence

from pronc_control.actuators import Actuators
from pronc_control.conditions import Conditions
from pronc_control.config import Config
from pronc_control.sensors.alarms import Alarms
from pronc_control.sensors.dropouts import Dropouts
from pronc_control.sensors.loops import loops_of
from pronc_control.sensors.meter import Meter
from pronc_control.sensors.response import Response
from pronc_control.sensors.screen import LARGEST, Sensors
from pronc_control.sensors.stillness import Stillness
from pronc_control.state import Stateful, stored
from pronc_control.steps import PlainReading

LOOKAHEAD = 2
"""Steps: the next, and one more for the noise in a reading's last change."""
_CAUSES = {"missing": "is missing", "jumped": "jumped, and awaits confirmation", "wild": "is wild"}


class Health(Stateful):
    """After `see`, its attributes describe that step."""

    STATE = stored("sensors", "stillness", "dropouts", "responses", "alarms", "meter")

    def __init__(self, config: Config) -> None:
        self._config, loops = config, loops_of(config)
        inputs, outputs = config.inputs, config.outputs
        self.sensors = Sensors(outputs)
        self.stillness = [
            Stillness([loop for loop in loops if loop.output == j], inputs)
            for j in range(len(outputs))
        ]
        self.dropouts = [Dropouts(signal.name) for signal in (*outputs, *config.context)]
        self.responses = [Response(on, inputs[on.input], outputs[on.output]) for on in loops]
        self.alarms = Alarms(outputs)
        self.meter = Meter()

        self.readings = [math.nan] * len(outputs)
        """The outputs, with NaN for a missing or wild one."""
        self.y = self.readings
        """The same, with NaN for every one that is doubted."""
        self.cost = math.nan
        self.doubted: dict[int, str] = {}
        """Why each output that is not believed is not."""
        self.frozen: dict[int, int] = {}
        """For how many steps each frozen reading has been."""
        self.unanswered: dict[int, float | None] = {}
        """The inputs whose outputs do not answer, each with where it may stand. None is safe."""
        self.fault = ""
        """Why a learner cannot be asked to act, if it cannot."""

    @property
    def stuck(self) -> bool:
        """Whether an actuator with no readback may be elsewhere than it was told to be."""
        return bool(self.fault) and any(response.verdict == "stuck" for response in self.responses)

    def see(
        self,
        reading: PlainReading,
        setpoint: list[float],
        actuators: Actuators,
        conditions: Conditions,
    ) -> None:
        self.readings, self.cost = self.sensors.screen(reading)
        self.y, self.fault = self.readings, ""
        self.doubted, self.frozen, self.unanswered = {}, {}, {}
        self._see_outputs(actuators, conditions)
        self._see_context(reading, conditions)
        self._see_loops(setpoint, actuators, on_trust=actuators.known and not len(reading.applied))
        self._name_verdicts(conditions)
        if self.doubted:
            self._withhold()
        self.alarms.see(self.readings, conditions, complete=not self.fault)
        # A cost may be computed from the readings, so without them its absence proves nothing.
        blind = bool(self.doubted and self.fault)
        if not blind or self.meter.dead:
            cost = reading.cost if abs(reading.cost) < LARGEST else math.nan
            just_moved = 1 in actuators.guard.held  # the steps for which each input has stood
            self.meter.see(cost, conditions, inputs_moved=just_moved)
        if blind or self.meter.dead:
            self.cost = math.nan

    def near_limit(self, setpoint: list[float]) -> bool:
        return self.alarms.near(self.y, setpoint, self.sensors.jumps)

    def leaving(self, keep_low: Sequence[float] = (), keep_high: Sequence[float] = ()) -> bool:
        """Whether an output, at its present pace, is about to pass an alarm limit or a range."""
        for j, still in enumerate(self.stillness):
            low, high = self._config.outputs[j].limits
            if keep_low:
                low, high = max(keep_low[j], low), min(keep_high[j], high)
            pace = 0.0 if still.run else still.change
            coming = self.y[j] + LOOKAHEAD * pace
            if (pace > 0 and coming > high) or (pace < 0 and coming < low):
                return True
        return False

    def acquit(self) -> None:
        """Give every loop a fresh start, as when an operator has seen to the plant."""
        for response in self.responses:
            response.acquit()

    def inherit(self, old: "Health") -> None:
        """Go on from another config, with what is known of each signal and loop that remains."""
        parts = old._parts()
        for key, part in self._parts().items():
            if key in parts:
                part.restore(parts[key].state())

    def _parts(self) -> dict[tuple[object, ...], Stateful]:
        outputs = [signal.name for signal in self._config.outputs]
        names = outputs + [signal.name for signal in self._config.context]
        parts: dict[tuple[object, ...], Stateful] = {
            ("alarms",): self.alarms,
            ("meter",): self.meter,
        }
        for group in (self.sensors.jumps, self.stillness, self.dropouts):
            parts |= {(type(part), name): part for name, part in zip(names, group, strict=False)}
        for response in self.responses:
            loop = response.loop
            parts[loop.input, outputs[loop.output], loop.direction] = response
        return parts

    def _see_outputs(self, actuators: Actuators, conditions: Conditions) -> None:
        faults, guard = self.sensors.faults, actuators.guard
        applied = guard.applied if actuators.known else None
        for j, value in enumerate(self.readings):
            wild, dropouts = self.sensors.jumps[j].wild, self.dropouts[j]
            if j in faults:
                self._doubt(j, _CAUSES[faults[j]])
            elif self.stillness[j].see(value, applied, guard.held):
                self.frozen[j] = self.stillness[j].run
                text = self._doubt(j, f"is frozen at {value:g}")
                conditions.note("frozen", self._config.outputs[j].name, text)
            if wild or dropouts.count or j in faults:
                dropouts.see(conditions, missing=faults.get(j) == "missing", wild=wild)

    def _see_context(self, reading: PlainReading, conditions: Conditions) -> None:
        for k, dropouts in enumerate(self.dropouts[len(self.readings) :]):
            missing = not (len(reading.context) and abs(reading.context[k]) < LARGEST)
            if missing or dropouts.count:
                dropouts.see(conditions, missing=missing)

    def _see_loops(self, setpoint: list[float], actuators: Actuators, *, on_trust: bool) -> None:
        for response in self.responses:
            i, j = response.loop.input, response.loop.output
            if j not in self.doubted:
                position = actuators.guard.applied[i]
                response.see(self.readings[j], setpoint[j], position, on_trust=on_trust)

    def _name_verdicts(self, conditions: Conditions) -> None:
        for response in self.responses:
            if not response.verdict:
                continue
            i, j = response.loop.input, response.loop.output
            actuator, sensor = self._config.inputs[i].name, self._config.outputs[j].name
            if response.verdict == "stuck":
                self.fault = (
                    f"{actuator} is told to go to its limit, and {sensor} does not come back: "
                    "the actuator is stuck, or cannot keep up"
                )
                conditions.note("stuck", actuator, self.fault)
            else:
                self.unanswered[i] = response.allowance
                cause = f"stayed at {response.mark:.4g} with {actuator} at its limit"
                self.fault = self._doubt(j, f"does not answer: it {cause}")
                conditions.note("unresponsive", sensor, self.fault)

    def _doubt(self, j: int, cause: str) -> str:
        self.doubted[j] = f"the reading of {self._config.outputs[j].name} {cause}"
        return self.doubted[j]

    def _withhold(self) -> None:
        self.y = [math.nan if j in self.doubted else v for j, v in enumerate(self.readings)]
        blind = len(self.doubted) == len(self.y)
        needed = [
            text
            for j, text in self.doubted.items()
            if blind or not self._config.outputs[j].optional
        ]
        self.fault = "; ".join(needed) or self.fault
