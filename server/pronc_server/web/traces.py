"""A session's past and its plan, as the arrays that the page plots."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pronc_api.convert import SOURCES
from pronc_control.arrays import Array
from pronc_control.learner import Plan
from pronc_server.sessions.status import Status
from pronc_server.steps import rows
from pronc_server.web.envelope import Envelope

Json = dict[str, Any]


def pack(values: Array) -> Json:
    """Raw doubles carry NaN, which JSON cannot, and cost the event loop no formatting."""
    return {"doubles": base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()}


def history(
    points: Envelope, layout: rows.Layout, status: Status, comparators: Sequence[str]
) -> Json:
    """`comparators` are in the order of their columns."""

    def band(column: int) -> Json:
        return {name: pack(table[:, column]) for name, table in points._asdict().items()}

    def bands(columns: slice) -> list[Json]:
        return [band(column) for column in range(layout.width)[columns]]

    return {
        "step": band(rows.STEP),
        "time": band(rows.TIME),
        "drivers": _drivers(points, status),
        "turns": _names(points, rows.TURN, rows.TURNS),
        "troubled": (points.high[:, rows.CONDITIONS] > 0).tolist(),
        "cost": band(rows.COST),
        "outputs": bands(layout.y),
        "setpoint": _columns(points.mean[:, layout.setpoint]),
        # The widest that a point's range was, so that whatever looks outside it really was.
        "keep_low": _columns(points.low[:, layout.keep_low]),
        "keep_high": _columns(points.high[:, layout.keep_high]),
        "inputs": bands(layout.u),
        "context": bands(layout.context),
        "regrets": list(zip(comparators, _columns(points.mean[:, layout.regrets]), strict=False)),
    }


def plan(made: Plan, step: int) -> Json:
    tables = made._asdict()
    binding = tables.pop("binding")
    return {"step": step, "binding": binding} | {k: _columns(t) for k, t in tables.items()}


def _columns(table: Array) -> list[Json]:
    return [pack(column) for column in table.T]


def _drivers(points: Envelope, status: Status) -> list[str]:
    """Say who really drove the plant at each point, which may not be the action's source."""
    names = np.array(_names(points, rows.SOURCE, SOURCES), dtype=object)
    elsewhere = [rows.OVERRIDDEN, rows.DELEGATED]
    names[(points.high[:, elsewhere] > 0).any(axis=1)] = "several"
    names[(points.low[:, elsewhere] > 0).any(axis=1)] = "plant"
    if status.driver == "plant" and status.driver_since is not None:  # it may not have said so
        names[points.low[:, rows.TIME] >= status.driver_since] = "plant"
    return list(names)


def _names(points: Envelope, column: int, by_code: Mapping[Any, str]) -> list[str]:
    codes = zip(points.low[:, column].tolist(), points.high[:, column].tolist(), strict=True)
    return ["several" if high > low else by_code.get(low, "") for low, high in codes]
