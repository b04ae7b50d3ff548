"""A place on a device where one number is read or written, in each protocol's own terms."""

import math
import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pronc_control.settings import Settings

BEATS = 2**15
"""A heartbeat counts up to here and starts again, so that a signed word holds it too."""


class Point(Settings):
    """value = raw * scale + offset."""

    PROTOCOL: ClassVar[str]
    SHOWS_OVERRIDES: ClassVar[bool] = False
    """Whether reading a command's point tells if something else has taken it over."""
    RELINQUISHES: ClassVar[bool] = False
    """Whether releasing it can give it back to the device's own control, with no claim point."""

    device: str | None = None
    """May be left out where the file has one device of the point's protocol."""
    scale: float = 1.0
    offset: float = 0.0
    valid: tuple[float, float] | None = None
    """A reading outside this range is a fault, such as a broken wire, and counts as missing."""

    @property
    def beats(self) -> int:
        """How many values it runs through as a heartbeat."""
        return BEATS

    def overlaps(self, other: "Point") -> bool:
        """Whether writing this would change the other, were they on one device."""
        return str(self) == str(other)

    def check_writable(self, low: float, high: float) -> None:
        """Raise `ValueError` unless it can carry every command from `low` to `high`."""

    def accepts(self, value: float) -> bool:
        low, high = self.valid or (-math.inf, math.inf)
        return math.isfinite(value) and low <= value <= high

    def from_raw(self, raw: float) -> float:
        return float(raw) * self.scale + self.offset

    def to_raw(self, value: float) -> float:
        return (value - self.offset) / self.scale

    def to_whole(self, value: float, low: float, high: float) -> int:
        """Return the whole raw number nearest to `value`, never rounding out of the range."""
        raw = round(self.to_raw(value))
        written, slack = self.from_raw(raw), 1e-6 * abs(self.scale)
        step = 1 if self.scale > 0 else -1
        return raw + step * ((written < low - slack) - (written > high + slack))

    def _check_whole(self, low: float, high: float, least: float, most: float) -> None:
        ends = {self.to_whole(end, low, high) for end in (low, high)}
        if len(ends) == 1:
            raise ValueError("low and high are the same raw value. Check its scale")
        if min(ends) < least or max(ends) > most:
            raise ValueError(
                f"{low:g} to {high:g} is {min(ends)} to {max(ends)} raw, but {self} takes "
                f"{least:g} to {most:g}. Check its scale and offset"
            )

    @model_validator(mode="after")
    def _scales(self) -> Self:
        if self.scale == 0:
            raise ValueError("scale must not be 0")
        if self.valid and self.valid[0] >= self.valid[1]:
            raise ValueError("valid is [low, high], with low below high")
        return self


OBJECT_TYPES = {
    "analog-input": "ai",
    "analog-output": "ao",
    "analog-value": "av",
    "binary-input": "bi",
    "binary-output": "bo",
    "binary-value": "bv",
    "multi-state-input": "msi",
    "multi-state-output": "mso",
    "multi-state-value": "msv",
    "integer-value": "iv",
    "positive-integer-value": "piv",
    "large-analog-value": "lav",
    "accumulator": "acc",
    "pulse-converter": "pc",
    "loop": "lp",
}
"""The BACnet objects whose present value is a number, each with its usual abbreviation."""
WHOLE_VALUES = {
    "binary": (0, 1),
    "multi-state": (1, 2**32 - 1),
    "integer": (-(2**31), 2**31 - 1),
    "positive-integer": (0, 2**32 - 1),
}
LAST_INSTANCE = 2**22 - 2


class BacnetObject(Point):
    """The present value of a BACnet object."""

    PROTOCOL = "bacnet"
    SHOWS_OVERRIDES = True
    RELINQUISHES = True

    object: str
    """Its type and instance: "analog-input,3", or as other tools print it, such as "AI:3"."""

    def __str__(self) -> str:
        return self.object

    @property
    def whole_values(self) -> tuple[int, int] | None:
        """The least and the most that it holds, if it holds only whole numbers."""
        return WHOLE_VALUES.get(self.object.rpartition("-")[0])

    @property
    def beats(self) -> int:
        return 2 if self.object.startswith("binary") else BEATS

    def check_writable(self, low: float, high: float) -> None:
        if not self.object.partition(",")[0].endswith(("-output", "-value")):
            raise ValueError(f"{self} cannot be written: only outputs and values can")
        if self.whole_values:
            self._check_whole(low, high, *self.whole_values)

    @field_validator("object")
    @classmethod
    def _standard_spelling(cls, text: str) -> str:
        if match := re.fullmatch(r"\s*([A-Za-z_ -]+)[,:]?\s*([0-9]{1,7})\s*", text):
            letters = re.sub("[^a-z]", "", match[1].lower())
            for kind, short in OBJECT_TYPES.items():
                if letters in (short, kind.replace("-", "")) and int(match[2]) <= LAST_INSTANCE:
                    return f"{kind},{int(match[2])}"
        raise ValueError(
            f'{text!r:.80} is not a type and an instance, such as "analog-input,3". '
            f"The types are {', '.join(OBJECT_TYPES)}"
        )


def _one_topic(topic: str) -> str:
    if not topic.isprintable() or topic != topic.strip() or {"+", "#"} & set(topic):
        raise ValueError(f"{topic!r:.80} has a wildcard, a control character or a space at one end")
    return topic


TopicName = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_one_topic)]


class Topic(Point):
    """An MQTT topic, or one field of the JSON that it carries."""

    PROTOCOL = "mqtt"

    topic: TopicName
    field: str = ""
    """A path into a JSON payload, such as "ENERGY.Power" or "zones.0.temperature"."""
    states: tuple[str, ...] = ()
    """Words that stand for 0, 1, 2 and so on."""
    on_change: bool = False
    """Whether it is sent only when it changes, so that an old or retained value still stands."""
    max_age: float | None = Field(default=None, gt=0)
    availability: TopicName | None = None
    """A topic on which its sender says "online" or "offline"."""

    def __str__(self) -> str:
        return f"{self.topic} {self.field}".rstrip()

    @property
    def beats(self) -> int:
        return len(self.states) or BEATS

    def overlaps(self, other: Point) -> bool:
        return (
            isinstance(other, Topic)
            and self.topic == other.topic
            and (self.field == other.field or "" in (self.field, other.field))
        )

    def check_writable(self, low: float, high: float) -> None:
        if self.states:
            self._check_whole(low, high, 0, len(self.states) - 1)

    @field_validator("field")
    @classmethod
    def _plain_text(cls, field: str) -> str:
        if not field.isprintable():
            raise ValueError(f"{field!r:.80} has a control character")
        return field


class Node(Point):
    """The value of an OPC UA variable. Its data type is asked of the server."""

    PROTOCOL = "opcua"
    SHOWS_OVERRIDES = True

    node: str

    def __str__(self) -> str:
        return self.node

    @property
    def beats(self) -> int:
        return 2  # which fits every data type

    @field_validator("node")
    @classmethod
    def _node_id(cls, text: str) -> str:
        guid = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
        form = f"(ns=[0-9]{{1,4}};)?(i=(?P<number>[0-9]{{1,10}})|s=.+|g={guid}|b=.+)"
        match = re.fullmatch(form, text.strip())
        if not (match and text.isprintable() and int(match["number"] or 0) < 2**32):
            raise ValueError(f'{text!r:.80} is not a node id, such as "ns=2;s=Oven.Temperature"')
        return text.strip()
