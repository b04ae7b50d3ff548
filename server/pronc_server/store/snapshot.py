"""State as bytes: a JSON header, then each array's raw contents. Reading one runs no code."""

import json
import struct
import zlib
from typing import Any

import numpy as np

from pronc_control.state import State

_LENGTH = struct.Struct("<I")
_COMPRESSED = _LENGTH.pack(0)
"""No header is empty, so this can mark a zlib stream."""


def encode(state: State) -> bytes:
    contents: list[bytes] = []

    def set_aside(array: np.ndarray[Any, Any]) -> dict[str, Any]:
        order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        contents.append(array.tobytes(order="A"))
        return {"$array": [array.dtype.str, array.shape, order]}

    header = json.dumps(state, default=set_aside, separators=(",", ":")).encode()
    return b"".join([_LENGTH.pack(len(header)), header, *contents])


def compress(data: bytes) -> bytes:
    """Return an encoded state in about half the space. `decode` takes either form."""
    return _COMPRESSED + zlib.compress(data, 1)


def decode(data: bytes) -> State:
    if data.startswith(_COMPRESSED):
        data = zlib.decompress(data[_LENGTH.size :])
    offset = _LENGTH.size + _LENGTH.unpack_from(data)[0]

    def take_back(table: dict[str, Any]) -> Any:
        nonlocal offset
        if "$array" not in table:
            return table
        dtype, shape, order = table["$array"]
        array = np.ndarray(shape, dtype, buffer=data, offset=offset, order=order)
        offset += array.nbytes
        return array

    state: State = json.loads(data[_LENGTH.size : offset], object_hook=take_back)
    return state
