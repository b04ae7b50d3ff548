"""From log files to a summary, and from a summary to a folder of files."""

from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np
import pandas as pd

from pronc.logs import Log, Spelling, read_logs
from pronc.logs.history import COST, setpoint_column, write_history
from pronc_cli.identification.page import render
from pronc_cli.identification.starter import starter_config
from pronc_cli.identification.summary import Summary
from pronc_control.config import MAX_CONTEXT, MAX_INPUTS, MAX_NAME_LENGTH, MAX_OUTPUTS
from pronc_control.identification import Record, identify
from pronc_control.settings import InvalidInputError
from pronc_control.steps import MAX_HISTORY

REPORT, CONFIG, HISTORY = "report.html", "config.toml", "history.csv"


@dataclass(frozen=True)
class Roles:
    """The columns, as the user named them."""

    inputs: list[str]
    outputs: list[str]
    context: list[str]

    def __post_init__(self) -> None:
        for option, names, fewest, most in (
            ("--inputs", self.inputs, 1, MAX_INPUTS),
            ("--outputs", self.outputs, 1, MAX_OUTPUTS),
            ("--context", self.context, 0, MAX_CONTEXT),
        ):
            if not fewest <= len(names) <= most:
                raise InvalidInputError(
                    f"{option}: takes {fewest} to {most} names, not {len(names)}"
                )


class Job:
    def __init__(
        self, paths: list[Path], roles: Roles, period: float | None, spelling: Spelling
    ) -> None:
        self._paths, self._roles = paths, roles
        self._log = log = read_logs(
            paths,
            measured=[*roles.outputs, *roles.context],
            held=roles.inputs,
            optional=[*map(setpoint_column, roles.outputs), COST],
            period=period,
            spelling=spelling,
        )
        names = _signal_names(log, [*roles.outputs, *roles.inputs, *roles.context])
        record = Record(
            y=log.stack(roles.outputs),
            u=log.stack(roles.inputs),
            context=log.stack(roles.context),
            period=log.period,
            outputs=tuple(names[asked] for asked in roles.outputs),
            inputs=tuple(names[asked] for asked in roles.inputs),
        )
        units = {name: _printable(log.traces[asked].unit) for asked, name in names.items()}
        asked = {name: asked for asked, name in names.items()}
        self.summary = Summary(identify(record), units, asked, log.notes)

    def save(self, folder: Path) -> list[Path]:
        """Write the report and, if there is a model, the config and any history worth having."""
        folder.mkdir(parents=True, exist_ok=True)
        title = ", ".join(path.name for path in self._paths)
        (folder / REPORT).write_text(render(self.summary, title), encoding="utf-8")
        pairs = self.summary.result.pairs
        if informative := any(p.supported and p.doubt != "open loop only" for p in pairs):
            self._save_history(folder / HISTORY)
        if pairs:
            setpoints = self._log.stack([*map(setpoint_column, self._roles.outputs)])
            last = pd.DataFrame(setpoints).ffill().to_numpy()[-1]
            config = starter_config(self.summary, last, HISTORY if informative else None)
            (folder / CONFIG).write_text(config, encoding="utf-8")
        return [path for name in (REPORT, CONFIG, HISTORY) if (path := folder / name).exists()]

    def _save_history(self, path: Path) -> None:
        """Keep the stretch that teaches most, at the model's period, under the config's names."""
        result, traces = self.summary.result, self._log.traces
        record, stride = result.record, round(result.period / result.record.period)
        signals = np.hstack([record.y, record.u, record.context]).T
        columns = dict(zip(self.summary.units, signals, strict=True))
        for name, asked in zip(record.outputs, self._roles.outputs, strict=True):
            if trace := traces.get(setpoint_column(asked)):
                columns.setdefault(setpoint_column(name), trace.values)
        if COST in traces and result.period == self._log.own_period:
            columns.setdefault(COST, traces[COST].values)
        table = pd.DataFrame(columns)[record.busiest(MAX_HISTORY * stride)]
        steps = table.groupby(np.arange(len(table)) // stride)
        table = steps.first().assign(**{name: steps[name].mean() for name in record.inputs})
        write_history(path, result.period, {name: table[name].to_numpy() for name in columns})


def choose_folder(wanted: Path | None) -> Path:
    """Never one that has files of ours: its config may have been edited since."""

    def is_free(folder: Path) -> bool:
        return not any((folder / name).exists() for name in (REPORT, CONFIG, HISTORY))

    if wanted is None:
        names = chain(["identified"], (f"identified-{number}" for number in count(2)))
        return next(filter(is_free, map(Path, names)))
    if wanted.is_file() or not is_free(wanted):
        raise InvalidInputError(
            f"--out: {wanted} is a file or has results already. Name a new folder"
        )
    return wanted


def _signal_names(log: Log, asked: list[str]) -> dict[str, str]:
    """Return, for each column, a name that a config accepts."""
    names = {key: _printable(log.traces[key].name) for key in asked}
    for key, name in names.items():
        if list(names.values()).count(name) > 1:
            raise InvalidInputError(
                f"{key!r} and another signal are both called {name!r}. Rename one in its header"
            )
    return names


def _printable(text: str) -> str:
    """A historian's long tags differ at the end, so that is the part to keep."""
    return "".join(filter(str.isprintable, text))[-MAX_NAME_LENGTH:].strip()
