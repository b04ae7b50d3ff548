"""What each column of stored steps holds, by name, so that history outlives a change of signals."""

import json
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array

_LENGTH = struct.Struct("<I")


class Column(NamedTuple):
    role: str
    name: str = ""
    unit: str = ""


def describe(columns: Sequence[Column]) -> bytes:
    """Return the header with which a block starts."""
    text = zlib.compress(json.dumps(columns, separators=(",", ":")).encode())
    return _LENGTH.pack(len(text)) + text


def split(blob: bytes) -> tuple[bytes, bytes]:
    """Return a block's header, and the rest."""
    end = _LENGTH.size + _LENGTH.unpack_from(blob)[0]
    return blob[:end], blob[end:]


@lru_cache(256)
def described(header: bytes) -> tuple[Column, ...]:
    return tuple(map(Column._make, json.loads(zlib.decompress(header[_LENGTH.size :]))))


def signature(columns: Sequence[Column]) -> bytes:
    """Return four bytes that differ between plants whose signals differ in name or order."""
    signals = [column[:2] for column in columns if column.role in ("y", "context", "u")]
    return _LENGTH.pack(zlib.crc32(json.dumps(signals).encode()))


def rearrange(table: Array, header: bytes, wanted: bytes) -> Array:
    """Give a table the columns of another header, with NaN in those that it lacks."""
    if header == wanted:
        return table
    sources, targets = _matches(header, wanted)
    result = np.full((len(table), len(described(wanted))), np.nan)
    result[:, targets] = table[:, sources]
    return result


@lru_cache(256)
def _matches(header: bytes, wanted: bytes) -> tuple[list[int], list[int]]:
    """A name that has come back with another unit is another signal."""
    places = {column[:2]: (index, column.unit) for index, column in enumerate(described(header))}
    sources, targets = [], []
    for target, column in enumerate(described(wanted)):
        source, unit = places.get(column[:2], (None, ""))
        if source is not None and (unit == column.unit or not unit or not column.unit):
            sources.append(source)
            targets.append(target)
    return sources, targets
