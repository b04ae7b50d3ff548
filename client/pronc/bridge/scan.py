"""One reading of everything that a bridge watches."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from pronc.bridge.config import BridgeConfig, beyond_limits, crossed
from pronc.bridge.devices import Devices, Samples
from pronc.bridge.points import Point
from pronc.bridge.sources import Combination, FeedFile, FeedTopic, Scheduled, Source, points_of
from pronc.bridge.wiring import TARGETS, Place
from pronc.schedules import Feed
from pronc.schedules.timeline import Timeline


@dataclass
class Scan:
    """Values are NaN where they could not be read or believed, and `faults` says why."""

    tables: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    """By key in the file, and then by signal."""
    metered: list[float] = field(default_factory=list)
    manual: bool = False
    """Whether the plant's switch is at manual, or cannot be shown not to be."""
    override: str = ""
    """What has taken over one of the commands."""
    cut_off: str = ""
    """Why a device that is written to cannot be reached."""
    faults: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, float]:
        return self.tables["read"]


class Scanner:
    def __init__(self, config: BridgeConfig, devices: Devices) -> None:
        wiring = self._wiring = config.bridge
        self._devices = devices
        self._outputs = {signal.name: signal for signal in config.outputs}
        self._commands = [point for point in wiring.write.values() if point.SHOWS_OVERRIDES]
        self._written_to = {devices.name_of(point) for point in wiring.written.values()}
        self._points = [p for source in wiring.watched.values() for p in points_of(source)]
        self._arrivals: dict[Place, float] = {}
        self.timelines: dict[Place, Timeline] = {}
        """The sources that are known ahead."""
        for place, source in wiring.watched.items():
            if isinstance(source, Scheduled):
                self.timelines[place] = source.schedule
            elif isinstance(source, FeedFile | FeedTopic):
                self.timelines[place] = Feed(source, getattr(source, "file", None))

    async def scan(self, now: float, patience: float | None = None) -> Scan:
        """`patience` is how many seconds a device that was lost is waited for."""
        return self.interpret(
            await self._devices.read(self._points + self._commands, patience), now
        )

    def interpret(self, samples: Samples, now: float) -> Scan:
        seen = Scan()
        for point, sample in samples.items():
            if sample.lost:
                device = self._devices.name_of(point)
                seen.faults[device] = sample.fault
                seen.cut_off = sample.fault if device in self._written_to else seen.cut_off
        for place, source in self._wiring.watched.items():
            value = self._value(place, source, samples, now, seen.faults)
            if place.key in TARGETS and (
                problem := beyond_limits(place.key, value, self._outputs[place.signal])
            ):
                value, seen.faults[place.label] = math.nan, f"{problem}, so it is not used"
            seen.tables[place.key][place.signal] = value
        self._drop_crossed_ranges(seen)
        seen.metered = [samples[point].value for point in self._wiring.meters.values()]
        seen.manual = seen.tables["manual"].get("", 0) != 0
        seen.override = next(filter(None, (samples[p].override for p in self._commands)), "")
        return seen

    def _drop_crossed_ranges(self, seen: Scan) -> None:
        """A step with one such range would be refused, and every other output's lost with it."""
        lows, highs = seen.tables["keep_low"], seen.tables["keep_high"]
        for name in lows | highs:
            output = self._outputs[name]
            low, high = lows.get(name, output.keep_low), highs.get(name, output.keep_high)
            if low is not None and high is not None and low > high:
                fault = f"{crossed(low, high)}, so it is not used"
                for key in ("keep_low", "keep_high"):
                    if name in seen.tables[key]:
                        seen.tables[key][name] = math.nan
                        seen.faults[Place(key, name).label] = fault

    def _value(
        self, place: Place, source: Source, samples: Samples, now: float, faults: dict[str, str]
    ) -> float:
        if not isinstance(source, Point | Combination):
            return self._known_ahead(place, source, samples, now, faults)
        for point in points_of(source):
            if samples[point].fault and not samples[point].lost:
                label = place.label if point is source else f"{place.label} ({point})"
                faults[label] = samples[point].fault
        if isinstance(source, Point):
            return samples[source].value
        return source.combine(samples[point].value for point in source.points)

    def _known_ahead(
        self, place: Place, source: Source, samples: Samples, now: float, faults: dict[str, str]
    ) -> float:
        timeline = self.timelines[place]
        if not isinstance(timeline, Feed):
            return timeline.at(now)
        if isinstance(source, FeedTopic):
            message = samples[source.point]
            if message.raw and message.arrived != self._arrivals.get(place):
                timeline.receive(message.raw.encode(), now)
                self._arrivals[place] = message.arrived
        value, fault = timeline.at(now), timeline.fault(now)
        if not fault and math.isnan(value) and place.key != "forecast":
            fault = f"{source} has no row for now"
        if fault:
            faults[place.label] = fault
        return value
