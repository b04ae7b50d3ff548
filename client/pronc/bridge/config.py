"""A bridge's file: a session's config with a `[bridge]` table, and the rules between the two."""

import math
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pronc.bridge.cost import Band, Deviation, MeterTerm, Priced
from pronc.bridge.points import Point
from pronc.bridge.sources import KnownAhead, Scheduled, points_of
from pronc.bridge.wiring import TARGETS, Place, Wiring
from pronc_control.config import LARGEST_SETTING, Config, Output


class BridgeConfig(Config):
    period: float = Field(ge=0.001, le=86_400)
    mode: Literal["shadow", "off"] = "shadow"
    bridge: Wiring

    def for_session(self) -> dict[str, Any]:
        """Return the keys that the file gives. A `mode` that it does not give is no request."""
        return {name: getattr(self, name) for name in self.model_fields_set - {"bridge"}}

    @property
    def fixed_ends(self) -> dict[str, dict[str, float]]:
        """The ends of the operating ranges that no point or schedule gives, by key and output."""
        return {
            key: {
                output.name: end
                for output, end in zip(self.outputs, getattr(self, key), strict=True)
                if output.name not in getattr(self.bridge, key)
            }
            for key in ("keep_low", "keep_high")
        }

    @model_validator(mode="after")
    def _wiring_fits_the_plant(self) -> Self:
        for rule in (_unwired, _deviceless, _unsafe_writes, _unsound_schedules, _unsound_cost):
            if problem := next(rule(self), None):
                raise ValueError(f"bridge.{problem}")
        return self


def beyond_limits(key: str, value: float, output: Output | None) -> str:
    """Say what is wrong with a value from one of the tables of targets, if anything."""
    if (key, value) in (("keep_low", -math.inf), ("keep_high", math.inf)):
        return ""
    if abs(value) > LARGEST_SETTING:
        return f"cannot be {value:g}"
    return output.objection(value) if output else ""


def crossed(low: float, high: float) -> str:
    return f"keep_low ({low:g}) is above keep_high ({high:g})"


def _unwired(config: BridgeConfig) -> Iterator[str]:
    wiring, external = config.bridge, config.baseline.kind == "external"
    if wiring.baseline and not external:
        yield 'baseline: is only for a session whose baseline has kind = "external"'
    for key, allowed, required in (
        ("read", config.signals, True),
        ("write", config.inputs, True),
        ("baseline", config.inputs, external),
        ("forecast", config.context, False),
        *((key, config.outputs, False) for key in TARGETS),
    ):
        names, wired = [signal.name for signal in allowed], getattr(wiring, key)
        for name in sorted(wired.keys() - names):
            yield f"{key}.{name}: is not one of {names}"
        for name in sorted(names - wired.keys()) if required else ():
            yield f"{key}: {name!r} has no register or other point"
    for signal in (*config.inputs, *config.outputs):
        if isinstance(wiring.read[signal.name], KnownAhead):
            yield f"read.{signal.name}: must be measured. Only context can be known ahead"
    if wiring.watchdog and wiring.watchdog <= config.period and not wiring.clock:
        yield (
            f"watchdog: {wiring.watchdog:g} s is within a period ({config.period:g} s), so the "
            "plant would take control back between beats. It is in seconds"
        )
    relinquishes = all(point.RELINQUISHES for point in wiring.write.values())
    if (key := wiring.hands_back_by) and not (wiring.claim or wiring.heartbeat or relinquishes):
        yield f"{key}: needs a claim or a heartbeat, or the plant would keep the last command"


def _deviceless(config: BridgeConfig) -> Iterator[str]:
    for place, source in config.bridge.everything.items():
        for point in points_of(source):
            try:
                config.bridge.device_of(point)
            except ValueError as error:
                yield f"{place}: {error}"


def _unsafe_writes(config: BridgeConfig) -> Iterator[str]:
    wiring = config.bridge
    ends = {Place("write", signal.name): (signal.low, signal.high) for signal in config.inputs}
    for place, point in wiring.written.items():
        if place not in ends and (point.scale, point.offset) != (1, 0):
            yield f"{place}: takes no scale or offset"
        try:
            point.check_writable(*ends.get(place, (0, 1)))
        except ValueError as error:
            yield f"{place}: {error}"
        for other, source in wiring.everything.items():
            if other in (place, Place("read", place.signal)):  # a command may be its own readback
                continue
            for neighbour in points_of(source):
                if _clash(wiring, point, neighbour):
                    yield f"{place}: writing {point} would overwrite {other} at {neighbour}"


def _clash(wiring: Wiring, point: Point, other: Point) -> bool:
    return wiring.device_of(point) == wiring.device_of(other) and point.overlaps(other)


def _unsound_schedules(config: BridgeConfig) -> Iterator[str]:
    outputs = {signal.name: signal for signal in config.outputs}
    for place, source in config.bridge.watched.items():
        for value in source.schedule.values if isinstance(source, Scheduled) else ():
            if problem := beyond_limits(place.key, value, outputs.get(place.signal)):
                yield f"{place}.schedule: {problem}"


def _unsound_cost(config: BridgeConfig) -> Iterator[str]:
    wiring, names = config.bridge, [signal.name for signal in config.signals]
    targeted = {s.name for s in config.outputs if s.setpoint is not None} | wiring.setpoints.keys()
    for index, term in enumerate(wiring.cost):
        if not isinstance(term, MeterTerm) and term.signal not in names:
            yield f"cost[{index}].signal: {term.signal!r} is not one of {names}"
        if isinstance(term, Priced) and isinstance(term.price, str) and term.price not in names:
            yield f"cost[{index}].price: {term.price!r} is not a number or one of {names}"
        if isinstance(term, Deviation) and term.target is None and term.signal not in targeted:
            yield f"cost[{index}]: needs a target, because {term.signal!r} has no setpoint"
    bound = {term.signal for term in wiring.cost if isinstance(term, Deviation | Band)}
    bound |= wiring.keep_low.keys() | wiring.keep_high.keys()
    if not any(
        s.name in bound or {s.low, s.high, s.keep_low, s.keep_high} != {None}
        for s in config.outputs
    ):
        yield (
            "cost: counts only energy, and no output has limits, so the controller would learn "
            "to switch the plant off. Give the outputs a range, with keep_low and keep_high"
        )
