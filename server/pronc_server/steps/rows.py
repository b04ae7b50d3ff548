"""The stored form of a step: one row of little-endian doubles.

In the journal a row comes after its layout's signature, and before whatever else the step carried,
exactly as it was sent. History keeps the rows alone.

This is part of the store's format, so a change here needs a migration.
"""

import math
import struct
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pronc_api.convert import MODE_CODES, SOURCE_CODES, SOURCES
from pronc_api.limits import MAX_COMPARATORS
from pronc_control import conditions
from pronc_control.arrays import Array
from pronc_control.config import Config, Mode, Signal
from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.steps import Decision, PlainReading, Turn
from pronc_server.steps.columns import Column, describe, signature

_HEAD = (
    *("step", "time", "kind", "skipped", "digest", "mode", "source", "cost", "curvature"),
    *("overridden", "has_applied", "delegated", "turn", "conditions"),
)
STEP, TIME, KIND, SKIPPED, DIGEST, MODE, SOURCE, COST, CURVATURE = range(9)
OVERRIDDEN, HAS_APPLIED, DELEGATED, TURN, CONDITIONS = range(9, len(_HEAD))
"""The columns that every row starts with. Modes and sources are their numbers on the wire."""

TURN_CODES: dict[Turn, int] = {"": 0, "learner": 1, "baseline": 2}
TURNS: dict[float, Turn] = {code: turn for turn, code in TURN_CODES.items()}

CONDITION_BITS: tuple[conditions.Kind, ...] = (
    *("alarm", "unresponsive", "frozen", "missing", "flapping", "wild", "stuck"),
    *("not_following", "dead_meter", "no_baseline", "irregular", "overridden"),
)
"""The kinds of condition, from the lowest bit of `CONDITIONS` up. A new one goes at the end."""

TARGETS = ("setpoint", "keep_low", "keep_high")

_NO_ESTIMATE = (math.nan,) * 3
_SIZES = struct.Struct("<8i")
"""How many values each of a step's four optional lists has; then how many rows each forecast."""
_NOT_GIVEN = -1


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


def has_condition(column: Array, *kinds: conditions.Kind) -> NDArray[np.bool_]:
    """Return in which rows of a `CONDITIONS` column any of these kinds was in force."""
    return (np.nan_to_num(column).astype(np.int64) & _mask(kinds)) > 0


class Layout:
    """Where one plant's signals lie in a row."""

    def __init__(self, config: Config) -> None:
        self.columns = [*map(Column, _HEAD)]
        self.y = self._add("y", config.outputs)
        self.setpoint = self._add("setpoint", config.outputs)
        self.context = self._add("context", config.context)
        self.applied = self._add("applied", config.inputs)
        self.u = self._add("u", config.inputs)
        self.regrets = self._add("regret", map(str, range(MAX_COMPARATORS)))
        """Measured, for each comparator."""
        self.estimate = self._add("estimate", ("value", "low", "high"))
        """The regret that release 0.1.0 estimated. Later rows hold NaN."""
        self.keep_low = self._add("keep_low", config.outputs)
        self.keep_high = self._add("keep_high", config.outputs)
        self.baseline = self._add("baseline", config.inputs)
        """What the baseline would have done."""
        self.width = len(self.columns)
        self.signature = signature(self.columns)
        self._row = struct.Struct(f"<{self.width}d")
        self._no_context = [math.nan] * len(config.context)
        self._no_applied = [math.nan] * len(config.inputs)
        self._forecast_widths = (len(config.context), *[len(config.outputs)] * 3)

    @cached_property
    def header(self) -> bytes:
        return describe(self.columns)

    def pack(
        self,
        head: Head,
        reading: PlainReading,
        decision: Decision,
        controller: Controller,
        regrets: Sequence[float],
    ) -> bytes:
        step, kind, skipped, digest, mode = head
        in_force = controller.conditions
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
            reading.delegated,
            TURN_CODES[decision.turn],
            _mask(condition.kind for condition in in_force) if in_force else 0,
            *reading.y,
            *controller.setpoint,
            *(reading.context or self._no_context),
            *(reading.applied or self._no_applied),
            *decision.u,
            *regrets,
            *_NO_ESTIMATE,
            *controller.keep_low,
            *controller.keep_high,
            *controller.baseline.action(),
        )

    def overrule(self, row: bytes, taken: Decision, mode: Mode) -> bytes:
        values = self.unpack(row)
        values[KIND], values[SOURCE] = Kind.OVERRULED, SOURCE_CODES[taken.source]
        values[MODE], values[self.u] = MODE_CODES[mode], taken.u
        return self._row.pack(*values)

    def unpack(self, row: bytes) -> list[float]:
        return list(self._row.unpack(row))

    def table(self, rows: Iterable[bytes]) -> Array:
        return np.frombuffer(bytearray().join(rows), "<f8").reshape(-1, self.width)

    def entry(self, row: bytes, reading: PlainReading | None) -> bytes:
        """Return a row as the journal keeps it."""
        if reading is None:
            return self.signature + row
        lists = (reading.setpoint, reading.keep_low, reading.keep_high, reading.baseline)
        if reading.forecast is None and not any(map(len, lists)):
            return self.signature + row
        tables = reading.forecast or Forecast()
        sizes = (*map(len, lists), *(_NOT_GIVEN if t is None else len(t) for t in tables))
        given = [
            np.asarray(part, "<f8").tobytes() for part in (*lists, *tables) if part is not None
        ]
        return b"".join([self.signature, row, _SIZES.pack(*sizes), *given])

    def row_of(self, entry: bytes) -> bytes | None:
        """Return the row in a journal's entry, or None if it is of other signals than these."""
        start = len(self.signature)
        return entry[start : start + self._row.size] if entry[:start] == self.signature else None

    def reading(self, row: list[float], entry: bytes) -> PlainReading:
        """Return the reading that an entry was made from."""
        reading = PlainReading(
            row[self.y],
            row[COST],
            row[self.applied] if row[HAS_APPLIED] else [],
            context=row[self.context],
            curvature=row[CURVATURE],
            time=row[TIME],
            overridden=bool(row[OVERRIDDEN]),
            delegated=row[DELEGATED] > 0,
        )
        if not (rest := entry[len(self.signature) + self._row.size :]):
            return reading
        sizes = _SIZES.unpack_from(rest)
        shapes = [*zip(sizes[:4]), *zip(sizes[4:], self._forecast_widths, strict=True)]
        ends = np.cumsum([max(math.prod(shape), 0) for shape in shapes])
        parts = np.split(np.frombuffer(rest[_SIZES.size :], "<f8").copy(), ends[:-1])
        setpoint, keep_low, keep_high, baseline = (part.tolist() for part in parts[:4])
        tables = [
            None if shape[0] == _NOT_GIVEN else part.reshape(shape)
            for part, shape in zip(parts[4:], shapes[4:], strict=True)
        ]
        return reading._replace(
            setpoint=setpoint,
            keep_low=keep_low,
            keep_high=keep_high,
            baseline=baseline,
            forecast=Forecast(*tables) if max(sizes[4:]) > _NOT_GIVEN else None,
        )

    def targets(self, row: list[float]) -> dict[str, Any]:
        """Return the setpoints and ranges that were in force at a row, by a reading's names."""
        return {name: row[getattr(self, name)] for name in TARGETS}

    def decision(self, row: list[float]) -> Decision:
        return Decision(row[self.u], SOURCES[int(row[SOURCE])], turn=TURNS.get(row[TURN], ""))

    def _add(self, role: str, signals: Iterable[Signal | str]) -> slice:
        start = len(self.columns)
        self.columns += [
            Column(role, s) if isinstance(s, str) else Column(role, s.name, s.unit) for s in signals
        ]
        return slice(start, len(self.columns))


def _mask(kinds: Iterable[conditions.Kind]) -> int:
    return sum({1 << CONDITION_BITS.index(kind) for kind in kinds})
