"""Each signal's live value beside its raw words, for commissioning. Nothing here writes."""

from collections.abc import Iterator
from typing import NamedTuple

from pronc.bridge.cost import Meter
from pronc.bridge.device import Device, DeviceError, NoAnswerError
from pronc.bridge.registers import Register
from pronc.bridge.wiring import BridgeConfig
from pronc_control.config import Input, Output, Signal


class Line(NamedTuple):
    signal: str
    register: str
    raw: str
    value: str
    problem: str


def check(device: Device, config: BridgeConfig) -> Iterator[Line]:
    """Raises `NoAnswerError` if the device cannot be reached."""
    wiring = config.bridge
    for signal in config.signals:
        yield _line(device, signal.name, wiring.read[signal.name], signal)
        if signal.name in wiring.write:
            yield _line(
                device, f"{signal.name} command", wiring.write[signal.name], unit=signal.unit
            )
        if signal.name in wiring.setpoints:
            yield _line(device, f"{signal.name} setpoint", wiring.setpoints[signal.name], signal)
    for index, term in enumerate(wiring.cost):
        if isinstance(term, Meter):
            yield _line(device, f"cost[{index}]", term)
    for key in ("manual", "claim", "heartbeat"):
        if register := getattr(wiring, key):
            yield _line(device, key, register)


def _line(
    device: Device, name: str, register: Register, signal: Signal | None = None, unit: str = ""
) -> Line:
    try:
        words = device.read(register)
    except NoAnswerError:
        raise
    except DeviceError as error:
        return Line(name, str(register), "", "", str(error))
    value = register.decode(words)
    shown = f"{value:.6g} {signal.unit if signal else unit}".strip()
    raw = " ".join(f"{word:04X}" for word in words)
    return Line(name, str(register), raw, shown, _problem(value, register, signal))


def _problem(value: float, register: Register, signal: Signal | None) -> str:
    hint = ": check the type, scale and word order"
    if not register.accepts(value):
        return f"not valid{hint}"
    if isinstance(signal, Input | Output):
        slack = signal.slack if isinstance(signal, Input) else 0.0
        if signal.low is not None and value < signal.low - slack:
            return f"below low ({signal.low:g}){hint}"
        if signal.high is not None and value > signal.high + slack:
            return f"above high ({signal.high:g}){hint}"
    return ""
