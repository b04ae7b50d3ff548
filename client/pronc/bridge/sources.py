"""Where a value comes from: a point, several, a schedule or a forecast. Its keys say which."""

import math
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from pronc.bridge.outside import NearbyPath
from pronc.bridge.points import BacnetObject, Node, Point, Topic, TopicName
from pronc.bridge.registers import Register
from pronc.schedules import FeedSettings, Schedule
from pronc_control.settings import Settings

MAX_SENSORS = 256
POINTS: dict[str, type[Settings]] = {
    "address": Register,
    "object": BacnetObject,
    "topic": Topic,
    "node": Node,
}


def told_by_keys(kinds: Mapping[str, type[Settings]]) -> PlainValidator:
    def parse(table: Any) -> Settings:
        for key, kind in kinds.items():
            if isinstance(table, kind) or (isinstance(table, dict) and key in table):
                return kind.model_validate(table)
        raise ValueError(f"must be a table with one of these keys: {', '.join(kinds)}")

    return PlainValidator(parse)


AnyPoint = Annotated[Point, told_by_keys(POINTS)]
Sensors = Annotated[tuple[AnyPoint, ...], Field(max_length=MAX_SENSORS)]


class Combination(Settings):
    """One reading from several sensors, whichever of them are alive."""

    highest: Sensors = ()
    lowest: Sensors = ()
    mean: Sensors = ()

    def __str__(self) -> str:
        rule = "highest" if self.highest else "lowest" if self.lowest else "mean"
        return f"{rule} of {len(self.points)}"

    @property
    def points(self) -> tuple[Point, ...]:
        return self.highest or self.lowest or self.mean

    def combine(self, values: Iterable[float]) -> float:
        if not (alive := [value for value in values if not math.isnan(value)]):
            return math.nan
        return max(alive) if self.highest else min(alive) if self.lowest else fmean(alive)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(self.model_fields_set) != 1 or not self.points:
            raise ValueError("takes one of highest, lowest and mean, with at least one point")
        return self


class Scheduled(Settings):
    schedule: Schedule

    def __str__(self) -> str:
        return "schedule"


class FeedFile(FeedSettings):
    file: NearbyPath

    def __str__(self) -> str:
        return self.file.name


class FeedTopic(FeedSettings):
    forecast_topic: TopicName
    device: str | None = None

    def __str__(self) -> str:
        return self.forecast_topic

    @property
    def point(self) -> Topic:
        return Topic(topic=self.forecast_topic, device=self.device, on_change=True)


KnownAhead = Scheduled | FeedFile | FeedTopic
Source = Point | Combination | KnownAhead

MEASURED = POINTS | dict.fromkeys(Combination.model_fields, Combination)
AHEAD: dict[str, type[Settings]] = {
    "schedule": Scheduled,
    "file": FeedFile,
    "forecast_topic": FeedTopic,
}
AnyMeasured = Annotated[Point | Combination, told_by_keys(MEASURED)]
AnyKnownAhead = Annotated[KnownAhead, told_by_keys(AHEAD)]
AnySource = Annotated[Source, told_by_keys(MEASURED | AHEAD)]


def points_of(source: Source) -> tuple[Point, ...]:
    """Return what must be read from devices for it."""
    match source:
        case Point():
            return (source,)
        case Combination():
            return source.points
        case FeedTopic():
            return (source.point,)
    return ()


def in_zone(table: Any, timezone: str) -> Any:
    """Return a source's table, with a time zone if it takes one and names none."""
    if not isinstance(table, dict) or not table.keys() & AHEAD.keys():
        return table
    if isinstance(schedule := table.get("schedule"), dict):
        return table | {"schedule": {"timezone": timezone} | schedule}
    return table if "schedule" in table else {"timezone": timezone} | table
