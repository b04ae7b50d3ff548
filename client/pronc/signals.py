"""Values for signals, as programs hold them, put in the config's order.

Whatever carries labels is read by them, never by position.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config, Signal
from pronc_control.forecast import MAX_FORECAST, Forecast
from pronc_control.settings import InvalidInputError
from pronc_control.steps import check_length


class ArrayLike(Protocol):
    """A numpy array, or a Series or DataFrame."""

    def __array__(self) -> Any: ...


Values = Sequence[float | None] | ArrayLike | Mapping[str, float | None]
"""One value for each signal: in the config's order, or by name. NaN or None is "missing"."""
Column = Sequence[float | None] | ArrayLike
Table = Sequence[Column] | Column | Mapping[str, Column]
"""Values over coming steps: an array of (steps, signals), or columns by name."""
Forecasts = Mapping[str, Table | None]


def number(field: str, value: Any) -> float:
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        if type(value).__name__ == "NAType":  # pandas' "missing", without importing pandas
            return math.nan
        raise InvalidInputError(f"{field}: must be a number, not {value!r:.60}") from None


def truth(field: str, value: object) -> bool:
    if isinstance(value, (str, bytes)):  # "0" and "false" would be true
        raise InvalidInputError(f"{field}: must be True or False, not {value!r:.60}")
    return bool(value)


def vector(field: str, values: Values | None, signals: Sequence[Signal]) -> list[float]:
    """Return one float for each signal, or none at all if `values` is None."""
    if values is None:
        return []
    if type(values) is list and len(values) == len(signals) and {*map(type, values)} <= {float}:
        return values.copy()
    if (named := _by_name(field, values, signals)) is not None:
        return [_lone(f"{field}[{s.name!r}]", named.get(s.name)) for s in signals]
    numbers: list[float] = _floats(field, values).ravel().tolist()
    check_length(field, numbers, signals)
    return numbers


def flags(given: Any, outputs: Sequence[Signal]) -> list[str]:
    """Return the outputs that are flagged: from a list of names, or a true or false by name."""
    if (named := _by_name("flagged", given, outputs)) is not None:
        return [name for name, bad in named.items() if truth(f"flagged[{name!r}]", bad)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InvalidInputError(f"flagged: must be a list of outputs' names, not {given!r:.60}")
    names = list(given)
    _check_names("flagged", names, [signal.name for signal in outputs])
    return names


def forecast(tables: Forecasts, config: Config) -> Forecast:
    if not isinstance(tables, Mapping):
        raise InvalidInputError(f"forecast: must be a mapping with any of {[*Forecast._fields]}")
    _check_names("forecast", tables, [*Forecast._fields])
    arrays = {}
    for key, table in tables.items():
        if table is not None:
            signals = config.context if key == "context" else config.outputs
            arrays[key] = _table(f"forecast.{key}", table, signals)
    return Forecast(**arrays)


def _check_names(field: str, given: Iterable[object], names: Collection[str]) -> None:
    for name in given:
        if name not in names:
            raise InvalidInputError(f"{field}: unknown name {name!r}; the names are {names}")


def _table(field: str, values: Any, signals: Sequence[Signal]) -> Array:
    if (named := _by_name(field, values, signals, over_time=True)) is not None:
        columns = [_column(f"{field}[{s.name!r}]", named.get(s.name)) for s in signals]
        table = np.full((max(map(len, columns), default=0), len(signals)), math.nan)
        for j, column in enumerate(columns):
            table[: len(column), j] = column
        return table
    if isinstance(values, list | tuple) and values and _labels(values[0]):
        values = [vector(f"{field}[{k}]", row, signals) for k, row in enumerate(values)]
    table = _floats(field, values)
    if table.ndim == 1 and (len(signals) == 1 or not table.size):
        return table.reshape(len(table), len(signals))
    return table  # `Reading.check` sees to its shape


def _column(field: str, values: Any) -> Array:
    column = _floats(field, () if values is None else values)
    if column.ndim != 1 or len(column) > MAX_FORECAST:
        expected = f"one value for each of at most {MAX_FORECAST} steps"
        raise InvalidInputError(f"{field}: expected {expected}, got the shape {column.shape}")
    return column


def _by_name(
    field: str, values: Any, signals: Sequence[Signal], *, over_time: bool = False
) -> Mapping[str, Any] | None:
    """Return the values by their labels, or None if they have none."""
    if type(values) in (list, tuple):
        return None
    names = [signal.name for signal in signals]
    if over_time and getattr(values, "ndim", None) == 1 and hasattr(values, "name"):
        # A Series over time has its label in its name, and its index holds times.
        return {values.name: values} if values.name in names else None
    labels = _labels(values)
    if labels is None:
        return None
    _check_names(field, labels, names)
    if len(set(labels)) < len(labels):
        raise InvalidInputError(f"{field}: a name is given twice in {labels}")
    if hasattr(values, "_asdict"):
        values = values._asdict()
    return {label: values[label] for label in labels}


def _labels(values: Any) -> list[Any] | None:
    """Those of a mapping, Series, DataFrame, named tuple or structured array."""
    if isinstance(values, Mapping):
        return list(values)
    if isinstance(values, np.ndarray | np.void):
        return list(values.dtype.names) if values.dtype.names else None
    if isinstance(values, set | frozenset | str | bytes):
        return None
    for attribute in ("_fields", "columns", "keys"):
        if (found := getattr(values, attribute, None)) is not None:
            labels = list(found() if callable(found) else found)
            # What was never given labels has numbers in their place.
            return None if all(isinstance(label, Integral) for label in labels) else labels
    return None


def _lone(field: str, value: Any) -> float:
    """Return a number, which a frame of one row holds as a column."""
    if value is None or isinstance(value, float | int):
        return number(field, value)
    array = _floats(field, value)
    if array.size != 1:
        raise InvalidInputError(f"{field}: must be one number, not {array.size}")
    return float(array.item())


def _floats(field: str, values: Any) -> Array:
    try:
        array = np.asanyarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        try:  # one by one, which finds pandas' "missing"
            cells = np.asarray(values, dtype=object)
            return np.reshape([number(field, cell) for cell in cells.ravel()], cells.shape)
        except ValueError:
            raise InvalidInputError(f"{field}: must be numbers: {error}") from None
    return array if type(array) is np.ndarray else np.ma.filled(array, math.nan)
