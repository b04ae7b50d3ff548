"""Where a value lives on a Modbus device, and how its 16-bit words become engineering units."""

import math
import struct
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from pronc_control.settings import Settings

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


class Register(Settings):
    """value = raw * scale + offset."""

    address: int = Field(ge=0, le=65_535, strict=True)
    """As sent on the wire, counting from 0: holding register 40001 is address 0."""
    table: Table = "holding"
    type: Type = "uint16"
    word_order: Literal["big", "little"] = "big"
    scale: float = 1.0
    offset: float = 0.0
    valid: tuple[float, float] | None = None
    """A reading outside this range is a fault, such as a broken wire, and counts as missing."""

    def __str__(self) -> str:
        return f"{self.table} {self.address}"

    @property
    def width(self) -> int:
        """How many words it takes up."""
        return struct.calcsize(self._format) // 2

    @property
    def is_bit(self) -> bool:
        return self.table in ("coil", "discrete")

    @property
    def is_integer(self) -> bool:
        return not self.type.startswith("float")

    @property
    def is_writable(self) -> bool:
        return self.table in ("holding", "coil")

    def overlaps(self, other: "Register") -> bool:
        apart = self.address + self.width <= other.address
        apart |= other.address + other.width <= self.address
        return self.table == other.table and not apart

    def decode(self, words: Sequence[int]) -> float:
        (raw,) = struct.unpack(self._format, struct.pack(f">{self.width}H", *self._ordered(words)))
        return float(raw * self.scale + self.offset)

    def accepts(self, value: float) -> bool:
        low, high = self.valid or (-math.inf, math.inf)
        return math.isfinite(value) and low <= value <= high

    def encode(self, value: float, low: float = -math.inf, high: float = math.inf) -> list[int]:
        """Return the words nearest to `value`, never rounding out of `low` to `high`.

        Raises `ValueError` if the register cannot hold the value.
        """
        raw = (value - self.offset) / self.scale
        try:
            if self.is_integer:
                raw = round(raw)
                written, step = raw * self.scale + self.offset, 1 if self.scale > 0 else -1
                slack = 1e-6 * abs(self.scale)
                raw += step * ((written < low - slack) - (written > high + slack))
            packed = struct.pack(self._format, raw)
        except (struct.error, OverflowError):
            packed = b""
        if not packed or (self.is_bit and raw > 1):
            kind = "bit" if self.is_bit else self.type
            raise ValueError(f"{value:g} is {raw:g} raw, which does not fit a {kind}")
        return self._ordered(struct.unpack(f">{self.width}H", packed))

    @property
    def _format(self) -> str:
        return ">" + _STRUCT_CODES[self.type]

    def _ordered(self, words: Sequence[int]) -> list[int]:
        return list(words if self.word_order == "big" else reversed(words))

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.scale == 0:
            raise ValueError("scale must not be 0")
        if self.is_bit and self.type != "uint16":
            raise ValueError(f"a {self.table} is one bit, and has no type")
        if self.address + self.width > 65_536:
            raise ValueError(f"a {self.type} at {self.address} runs past the last address")
        if self.valid and self.valid[0] >= self.valid[1]:
            raise ValueError("valid is [low, high], with low below high")
        return self
