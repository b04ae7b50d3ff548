"""Each signal's live value beside what its device sent, for commissioning. Nothing here writes."""

import math
import time
from collections.abc import Iterator
from contextlib import aclosing
from typing import NamedTuple

from pronc.bridge.actuators import lasting_commands
from pronc.bridge.clock import is_a_time
from pronc.bridge.config import BridgeConfig
from pronc.bridge.devices import Devices, Samples
from pronc.bridge.drivers.contract import Duty, NoAnswerError, PointValue
from pronc.bridge.forecasts import Forecaster
from pronc.bridge.points import Point, Topic
from pronc.bridge.scan import Scan, Scanner
from pronc.bridge.sources import Combination, Source, points_of
from pronc.bridge.wiring import Place
from pronc_control.config import Input, Output, Signal

RAW_WIDTH = 24


class Line(NamedTuple):
    signal: str
    point: str
    raw: str
    value: str
    problem: str


async def check(config: BridgeConfig) -> list[Line]:
    """Raises `NoAnswerError` if no device can be reached."""
    wiring = config.bridge
    # Nothing stands on a topic that takes commands, as they are never retained.
    unread = {place for place, point in wiring.written.items() if isinstance(point, Topic)}
    sources = {place: s for place, s in wiring.everything.items() if place not in unread}
    points = [point for source in sources.values() for point in points_of(source)]
    duty = Duty(config.period, frozenset(wiring.write.values()))
    async with aclosing(Devices(wiring, duty)) as devices:
        samples = await devices.read(points)
    if all(sample.lost for sample in samples.values()):
        raise NoAnswerError("; ".join({sample.fault: "" for sample in samples.values()}))
    now = samples[wiring.clock].value if wiring.clock else math.nan
    now, scanner = now if is_a_time(now) else time.time(), Scanner(config, devices)
    seen, forecaster = scanner.interpret(samples, now), Forecaster(scanner.timelines, config)
    forecaster.due(now, 1)
    for place, fault in (forecaster.faults | lasting_commands(wiring, devices)).items():
        seen.faults.setdefault(place.label, fault)
    signals = {signal.name: signal for signal in config.signals}
    order = sorted(sources, key=lambda place: [*signals, ""].index(place.signal))
    return [
        line
        for place in order
        for line in _lines(place, sources[place], signals.get(place.signal), samples, seen)
    ]


def _lines(
    place: Place, source: Source, signal: Signal | None, samples: Samples, seen: Scan
) -> Iterator[Line]:
    fault = seen.faults.get(place.label, "")
    if isinstance(source, Point):
        line = _line(place, source, samples[source], signal)
        yield line._replace(problem=line.problem or fault)
        return
    value = seen.tables[place.key][place.signal]
    yield Line(place.label, str(source), "", _shown(value, signal), fault)
    for point in source.points if isinstance(source, Combination) else ():
        yield _line(place, point, samples[point], signal)


def _line(place: Place, point: Point, sample: PointValue, signal: Signal | None) -> Line:
    raw = sample.raw if sample.raw.isprintable() else repr(sample.raw)
    raw = raw if len(raw) <= RAW_WIDTH else raw[: RAW_WIDTH - 3] + "..."
    if place.key == "write":
        problem = sample.fault or sample.override
    elif place.key == "clock" and not is_a_time(sample.value):
        problem = sample.fault or "is not a time in seconds since 1970"
    else:
        problem = sample.fault or _out_of_limits(sample.value, signal)
    return Line(place.label, str(point), raw, _shown(sample.value, signal), problem)


def _shown(value: float, signal: Signal | None) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.6g} {signal.unit}".strip() if signal else f"{value:.10g}"


def _out_of_limits(value: float, signal: Signal | None) -> str:
    hint = ": check the type, scale and order"
    if isinstance(signal, Input | Output):
        slack = signal.slack if isinstance(signal, Input) else 0.0
        if signal.low is not None and value < signal.low - slack:
            return f"below low ({signal.low:g}){hint}"
        if signal.high is not None and value > signal.high + slack:
            return f"above high ({signal.high:g}){hint}"
    return ""
