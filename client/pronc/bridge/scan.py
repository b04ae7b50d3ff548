"""One reading of every register that a bridge watches."""

import math
from dataclasses import dataclass, field

from pronc.bridge.cost import Meter
from pronc.bridge.device import Device, DeviceError, NoAnswerError
from pronc.bridge.registers import Register
from pronc.bridge.wiring import Wiring


@dataclass
class Scan:
    """Values are NaN where they could not be read or were not valid, and `faults` says why."""

    values: dict[str, float] = field(default_factory=dict)
    setpoints: dict[str, float] = field(default_factory=dict)
    metered: list[float] = field(default_factory=list)
    manual: bool = False
    """Whether the PLC's switch is at manual, or cannot be shown not to be."""
    answered: bool = True
    faults: dict[str, str] = field(default_factory=dict)


def scan(device: Device, wiring: Wiring) -> Scan:
    result = Scan()

    def read(key: str, register: Register) -> float:
        if not result.answered:  # one time-out in a period is enough
            return math.nan
        try:
            value = register.decode(device.read(register))
        except NoAnswerError as error:
            result.answered, result.faults["device"] = False, str(error)
        except DeviceError as error:
            result.faults[key] = str(error)
        else:
            if register.accepts(value):
                return value
            result.faults[key] = f"{register} reads {value:g}, which is not valid"
        return math.nan

    result.values = {name: read(name, register) for name, register in wiring.read.items()}
    result.setpoints = {
        name: read(f"{name} setpoint", register) for name, register in wiring.setpoints.items()
    }
    result.metered = [
        read(f"cost[{index}]", term)
        for index, term in enumerate(wiring.cost)
        if isinstance(term, Meter)
    ]
    if wiring.manual:
        result.manual = read("manual", wiring.manual) != 0
    return result
