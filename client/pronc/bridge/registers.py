"""Where a value lives on a Modbus device, and how its 16-bit words become engineering units."""

import math
import struct
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from pronc.bridge.points import BEATS, Point

Table = Literal["holding", "input", "coil", "discrete"]
Type = Literal["uint16", "int16", "uint32", "int32", "float32", "uint64", "int64", "float64"]

_STRUCT_CODES: dict[Type, str] = {
    "uint16": "H",
    "int16": "h",
    "uint32": "I",
    "int32": "i",
    "float32": "f",
    "uint64": "Q",
    "int64": "q",
    "float64": "d",
}


class Register(Point):
    PROTOCOL = "modbus"

    address: int = Field(ge=0, le=65_535, strict=True)
    """As sent on the wire, counting from 0: holding register 40001 is address 0."""
    table: Table = "holding"
    type: Type = "uint16"
    word_order: Literal["big", "little"] = "big"
    byte_order: Literal["big", "little"] = "big"
    """Within each word."""
    on_change: bool = False
    """Whether it is written only when it holds another value, as each write wears it."""

    def __str__(self) -> str:
        return f"{self.table} {self.address}"

    @property
    def width(self) -> int:
        """How many words it takes up."""
        return struct.calcsize(self._format) // 2

    @property
    def end(self) -> int:
        """The first address after it."""
        return self.address + self.width

    @property
    def is_bit(self) -> bool:
        return self.table in ("coil", "discrete")

    @property
    def is_integer(self) -> bool:
        return not self.type.startswith("float")

    @property
    def beats(self) -> int:
        return 2 if self.is_bit else BEATS

    def overlaps(self, other: Point) -> bool:
        if not isinstance(other, Register) or self.table != other.table:
            return False
        return self.address < other.end and other.address < self.end

    def check_writable(self, low: float, high: float) -> None:
        if self.table not in ("holding", "coil"):
            raise ValueError(f"the {self.table} table cannot be written")
        try:
            same = self.encode(low, low, high) == self.encode(high, low, high)
        except ValueError as error:
            raise ValueError(f"{error}. Check its type and scale") from None
        if same:
            raise ValueError("low and high are the same raw value. Check its scale")

    def decode(self, words: Sequence[int]) -> float:
        (raw,) = struct.unpack(self._format, struct.pack(self._words, *self._ordered(words)))
        return self.from_raw(raw)

    def encode(self, value: float, low: float = -math.inf, high: float = math.inf) -> list[int]:
        """Return the words nearest to `value`, never rounding out of `low` to `high`.

        Raises `ValueError` if the register cannot hold the value.
        """
        raw = self.to_raw(value)
        try:
            if self.is_integer:
                raw = self.to_whole(value, low, high)
            packed = struct.pack(self._format, raw)
        except (struct.error, OverflowError):
            packed = b""
        if not packed or (self.is_bit and raw > 1):
            kind = "bit" if self.is_bit else self.type
            raise ValueError(f"{value:g} is {raw:g} raw, which does not fit a {kind}")
        return self._ordered(struct.unpack(self._words, packed))

    @property
    def _format(self) -> str:
        return ">" + _STRUCT_CODES[self.type]

    @property
    def _words(self) -> str:
        return f"{'>' if self.byte_order == 'big' else '<'}{self.width}H"

    def _ordered(self, words: Sequence[int]) -> list[int]:
        return list(words if self.word_order == "big" else reversed(words))

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.is_bit and (self.type != "uint16" or self.byte_order != "big"):
            raise ValueError(f"a {self.table} is one bit, and has no type or byte order")
        if self.end > 65_536:
            raise ValueError(f"a {self.type} at {self.address} runs past the last address")
        return self
