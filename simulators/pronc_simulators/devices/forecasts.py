"""The plant's forecast of its context, as a weather or price service would hand it out."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pronc_control.settings import InvalidInputError
from pronc_simulators.devices.plc import PLC

ISSUES = 8
"""How many forecasts are issued in the time that one covers."""


def issue_forecasts(plc: PLC, deliver: Callable[[str], None]) -> None:
    """Deliver CSV text now and as the plant runs: a row for the present, and each step ahead."""
    names, due = [signal.name for signal in plc.config.context], 0

    def issue() -> None:
        nonlocal due
        if plc.forecast is None or plc.run.steps < due or not plc.config.period:
            return
        due = plc.run.steps + len(plc.forecast) // ISSUES
        known = np.isfinite(plc.forecast).any(axis=0)
        rows = np.vstack([[plc.values[name] for name in names], plc.forecast])[:, known]
        lines = [",".join(["time", *np.compress(known, names)])]
        for step, row in enumerate(rows):
            time = datetime.fromtimestamp(plc.values["clock"] + step * plc.config.period, UTC)
            lines.append(",".join([f"{time:%Y-%m-%dT%H:%M:%SZ}", *(f"{v:.5g}" for v in row)]))
        deliver("\n".join([*lines, ""]))

    issue()
    plc.watchers.append(issue)


def keep_in_file(plc: PLC, path: Path) -> None:
    if plc.forecast is None:
        raise InvalidInputError(f"forecast-file: the {plc.name} has no forecast")
    if path.exists() and not _is_a_forecast_of(plc, path):
        raise InvalidInputError(f"forecast-file: {path} is there already, and holds something else")

    def replace(text: str) -> None:
        draft = path.with_name(f".{path.name}.new")  # so that a reader never sees half
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise InvalidInputError(f"forecast-file: {path}: {error.strerror}") from None

    issue_forecasts(plc, replace)


def _is_a_forecast_of(plc: PLC, path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        headings = set(file.readline(1000).strip().split(","))
    return headings <= {"time", *(signal.name for signal in plc.config.context)}
