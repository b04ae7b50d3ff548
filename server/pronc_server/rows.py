"""The stored form of a step: one row of little-endian doubles, and blocks of rows compressed.

This is part of the store's format, so a change here needs a new format version and a migration.
"""

import math
import struct
import zlib
from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from pronc_api.convert import MODE_CODES, SOURCE_CODES, SOURCES
from pronc_api.limits import MAX_COMPARATORS
from pronc_control.arrays import Array
from pronc_control.config import Config, Mode
from pronc_control.steps import Decision, Reading

_HEAD = range(11)
STEP, TIME, KIND, SKIPPED, DIGEST, MODE, SOURCE, COST, CURVATURE, OVERRIDDEN, HAS_APPLIED = _HEAD
"""The columns that every row starts with. Modes and sources are their numbers on the wire."""


class Kind(IntEnum):
    DECIDED = 0
    """The server chose the action."""
    REPORTED = 1
    """The client reported the step afterwards."""
    OVERRULED = 2
    """The row before this one again, with the action that the plant really got."""


class Head(NamedTuple):
    """How a step came to the server."""

    step: int
    kind: Kind
    skipped: int
    digest: int
    mode: Mode
    """The one that the step was really taken in."""


class Layout:
    """Where one plant's signals lie in a row."""

    def __init__(self, config: Config) -> None:
        inputs, outputs, context = len(config.inputs), len(config.outputs), len(config.context)
        widths = [len(_HEAD), outputs, outputs, context, inputs, inputs, MAX_COMPARATORS, 3]
        spans = [slice(*ends) for ends in pairwise(accumulate(widths))]
        self.y, self.setpoint, self.context, self.applied, self.u = spans[:5]
        self.regrets, self.estimate = spans[5:]
        """Measured regret for each comparator; then the estimated one, low and high."""
        self.width = sum(widths)
        self._row = struct.Struct(f"<{self.width}d")
        self._no_context, self._no_applied = [math.nan] * context, [math.nan] * inputs

    def pack(
        self,
        head: Head,
        reading: Reading,
        setpoint: Sequence[float],
        decision: Decision,
        regrets: Sequence[float],
    ) -> bytes:
        step, kind, skipped, digest, mode = head
        return self._row.pack(
            step,
            reading.time,
            kind,
            skipped,
            digest,
            MODE_CODES[mode],
            SOURCE_CODES[decision.source],
            reading.cost,
            reading.curvature,
            reading.overridden,
            len(reading.applied) > 0,
            *reading.y,
            *setpoint,
            *(reading.context or self._no_context),
            *(reading.applied or self._no_applied),
            *decision.u,
            *regrets,
        )

    def overrule(self, row: Sequence[float], taken: Decision) -> bytes:
        values = list(row)
        values[KIND], values[SOURCE] = Kind.OVERRULED, SOURCE_CODES[taken.source]
        values[self.u] = taken.u
        return self._row.pack(*values)

    def unpack(self, row: bytes) -> list[float]:
        return list(self._row.unpack(row))

    def reading(self, row: list[float]) -> Reading:
        applied = row[self.applied] if row[HAS_APPLIED] else []
        signals = (applied, row[self.setpoint], row[self.context])
        details = (row[CURVATURE], row[TIME], bool(row[OVERRIDDEN]))
        return Reading(row[self.y], row[COST], *signals, *details)

    def decision(self, row: list[float]) -> Decision:
        return Decision(row[self.u], SOURCES[int(row[SOURCE])])

    def table(self, rows: Sequence[bytes]) -> Array:
        return np.frombuffer(bytearray().join(rows), "<f8").reshape(-1, self.width)

    def compress(self, table: Array) -> bytes:
        """Put the same byte of each value in a column side by side, where it mostly repeats."""
        planes = table.view(np.uint8).T.copy()
        planes[8 * DIGEST : 8 * DIGEST + 8] = 0  # only the latest step can be retried
        return zlib.compress(planes.tobytes(), 1)

    def decompress(self, block: bytes) -> Array:
        planes = np.frombuffer(zlib.decompress(block), np.uint8).reshape(8 * self.width, -1)
        return planes.T.copy().view("<f8")

    def summarise(self, table: Array) -> bytes:
        """Return each column's least, mean and greatest finite value, as three rows."""
        finite = np.isfinite(table)
        values = np.where(finite, table, np.nan)
        with np.errstate(invalid="ignore", over="ignore"):
            mean = table.sum(axis=0, where=finite) / finite.sum(axis=0)
        rows = [np.fmin.reduce(values), mean, np.fmax.reduce(values)]
        return np.array(rows, "<f8").tobytes()
