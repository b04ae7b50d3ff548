"""An identification in words and figures, the same on the terminal, in JSON and on the page."""

from dataclasses import dataclass
from typing import Any

from pronc_control.identification import Identification, Pair

HEADINGS = ("input", "output", "gain", "plausible range", "lag", "dead time", "fit", "verdict")


@dataclass(frozen=True)
class Summary:
    result: Identification
    units: dict[str, str]
    """By signal, in the order of outputs, inputs and context."""
    asked: dict[str, str]
    """By signal, what the user called it."""
    log_notes: list[str]

    @property
    def notes(self) -> list[str]:
        record, notes = self.result.record, list(self.log_notes)
        if spikes := self.result.spikes:
            notes.append(f"Readings far from their neighbours count as missing ({spikes}).")
        if gaps := len(record) - record.complete_rows:
            notes.append(f"Some rows lack a signal, and are left out where it is needed ({gaps}).")
        return notes

    @property
    def extent(self) -> str:
        record, split = self.result.record, self.result.split
        text = f"{len(record):,} rows, {duration(record.period)} apart."
        if self.result.is_tested:
            text += f" The model learns from the first {split:,} and is tested on the rest."
        elif self.result.pairs:
            text += " The model learns from all of them."
        if self.result.period != record.period:
            text += f" It takes a step every {duration(self.result.period)}."
        return text

    def is_reliable(self, output: str) -> bool:
        """Whether the output is predicted well, from at least one input that the log can judge."""
        findings = [f for f in self.result.findings if f.cause != "steps too short"]
        blocked = {s for f in findings if output in f.outputs for s in f.inputs}
        return self.result.fit[output] is not None and blocked != set(self.result.record.inputs)

    def fit_of(self, output: str) -> str:
        if (fit := self.result.fit[output]) is None:
            return "none"
        return f"{fit:.1f}%" if fit > -1000 else "below -1000%"

    def cells(self, pair: Pair) -> tuple[str, ...]:
        """One row under `HEADINGS`. A figure that the log cannot support is not shown."""
        verdict = self.fit_of(pair.output), pair.doubt or "confident"
        if not pair.supported:
            return (pair.input, pair.output, "", "", "", "", *verdict)
        over, under = self.units[pair.output], self.units[pair.input]
        unit = (f" {over}" if over else "") + (f" per {under}" if under else "")
        if pair.horizon:
            effect = f"unknown: about {pair.gain:.2g}{unit} after {duration(pair.horizon)}"
            return (pair.input, pair.output, effect, "", "", "", *verdict)
        low, high = pair.gain_range
        times = duration(pair.lag), duration(pair.dead_time)
        gain, spread = f"{pair.gain:.3g}{unit}", f"{low:.3g} to {high:.3g}"
        return (pair.input, pair.output, gain, spread, *times, *verdict)

    def as_json(self) -> dict[str, Any]:
        """Signals go by the names or numbers that they were asked for by."""
        result, asked = self.result, self.asked
        return {
            "rows": len(result.record),
            "log_period": result.record.period,
            "period": result.period,
            "units": {asked[name]: unit for name, unit in self.units.items()},
            "fit": {asked[name]: fit and round(fit, 2) for name, fit in result.fit.items()},
            "reliable": {asked[name]: self.is_reliable(name) for name in result.fit},
            "pairs": [
                {"input": asked[pair.input], "output": asked[pair.output], **_figures(pair)}
                for pair in result.pairs
            ],
            "findings": [{"cause": f.cause, "message": f.message} for f in result.findings],
            "notes": self.notes,
        }


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 5 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} s"


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def _figures(pair: Pair) -> dict[str, Any]:
    figures = {
        "gain": rounded(pair.gain),
        "gain_range": [rounded(end) for end in pair.gain_range],
        "lag": rounded(pair.lag),
        "dead_time": rounded(pair.dead_time),
    }
    effect = {"after": pair.horizon, "value": rounded(pair.gain)} if pair.horizon else None
    shown = figures if pair.supported and not effect else dict.fromkeys(figures)
    return shown | {"effect": effect, "confident": not pair.doubt, "doubt": pair.doubt or None}
