"""The `[bridge]` table of a bridge's file, which ties a session's signals to points."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, field_validator, model_validator

from pronc.bridge.cost import MeterTerm, Term
from pronc.bridge.network import Network
from pronc.bridge.points import Point
from pronc.bridge.sources import AnyKnownAhead, AnyMeasured, AnyPoint, AnySource, Source, in_zone
from pronc.spelling import Timezone
from pronc_control.config import Name

TARGETS = {"setpoints": "setpoint", "keep_low": "keep_low", "keep_high": "keep_high"}
"""The tables that give an output its targets, each with the field of a step that it fills."""
TABLES = ("read", *TARGETS, "baseline", "forecast")


class Place(NamedTuple):
    """Where in `[bridge]` a point or other source stands."""

    key: str
    signal: str = ""

    def __str__(self) -> str:
        return f"{self.key}.{self.signal}" if self.signal else self.key

    @property
    def label(self) -> str:
        """What an operator would call it."""
        role = {"read": "", "write": "command", **TARGETS}.get(self.key, self.key)
        return f"{self.signal} {role}".strip()


class Wiring(Network):
    model_config = ConfigDict(extra="forbid")

    session: Name
    heartbeat: AnyPoint | None
    """Required, so that going without a watchdog is a decision: `heartbeat = "none"`."""
    watchdog: float | None = Field(None, gt=0)
    """Seconds without a heartbeat after which the plant takes control back."""
    claim: AnyPoint | None = None
    """Written with 1 while the bridge holds control, and with 0 otherwise."""
    manual: AnyPoint | None = None
    """The plant's switch. Anything but 0 forbids the bridge to write an actuator."""
    clock: AnyPoint | None = None
    """The plant's time in seconds since 1970, which then sets the pace."""
    timezone: Timezone | None = None
    on_stop: Literal["safe", "release"] = "safe"
    baseline_turn: Literal["bridge", "plant"] = "bridge"
    """Who drives in the baseline's turns of a trial."""
    read: dict[str, AnySource]
    """For inputs too: in shadow, the command's point need not be what drives the plant."""
    write: dict[str, AnyPoint]
    setpoints: dict[str, AnySource] = Field(default_factory=dict)
    keep_low: dict[str, AnySource] = Field(default_factory=dict)
    keep_high: dict[str, AnySource] = Field(default_factory=dict)
    baseline: dict[str, AnyMeasured] = Field(default_factory=dict)
    """What the plant's own controller would do, for an `external` baseline."""
    forecast: dict[str, AnyKnownAhead] = Field(default_factory=dict)
    cost: tuple[Term, ...] = Field(min_length=1, max_length=100)

    @cached_property
    def meters(self) -> dict[Place, Point]:
        terms = enumerate(self.cost)
        return {Place(f"cost[{i}]"): term.point for i, term in terms if isinstance(term, MeterTerm)}

    @cached_property
    def watched(self) -> dict[Place, Source]:
        """All that is read each period."""
        sources = {Place(key, n): s for key in TABLES for n, s in getattr(self, key).items()}
        return sources | self.meters | self._given("manual")

    @cached_property
    def commands(self) -> dict[Place, Point]:
        return {Place("write", name): point for name, point in self.write.items()}

    @cached_property
    def written(self) -> dict[Place, Point]:
        return self.commands | self._given("claim", "heartbeat")

    @cached_property
    def everything(self) -> dict[Place, Source]:
        return self.watched | self._given("clock") | self.written

    @property
    def hands_back_by(self) -> str:
        """The key, if any, that counts on the plant's own controller taking over."""
        choices = {"baseline_turn": "plant", "on_stop": "release"}
        return next((key for key, choice in choices.items() if getattr(self, key) == choice), "")

    def _given(self, *keys: str) -> dict[Place, Point]:
        return {Place(key): point for key in keys if (point := getattr(self, key))}

    @field_validator("heartbeat", "claim", mode="before")
    @classmethod
    def _point_or_none(cls, value: Any) -> Any:
        if isinstance(value, str | int) and value != "none":
            raise ValueError('must be a point, such as { address = 100 }, or "none"')
        return None if value == "none" else value

    @model_validator(mode="before")
    @classmethod
    def _hand_down_the_zone(cls, table: Any) -> Any:
        if not isinstance(table, dict) or "timezone" not in table:
            return table
        return table | {
            key: {name: in_zone(source, table["timezone"]) for name, source in table[key].items()}
            for key in TABLES
            if isinstance(table.get(key), dict)
        }
