"""What the PLC shows of a plant, whatever the protocol."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pronc_control.config import Config, Signal

Role = Literal[
    "output",
    "context",
    "applied",
    "own",
    "cost",
    "clock",
    "command",
    "heartbeat",
    "claim",
    "manual",
]
WRITABLE: tuple[Role, ...] = ("command", "heartbeat", "claim", "manual")
FIRST_NUMBER: dict[Role, int] = {
    "output": 0,
    "context": 100,
    "applied": 200,
    "cost": 300,
    "own": 400,
    "clock": 500,
}
"""Where each role's readings begin, in protocols that go by number."""


class PLCPoint(NamedTuple):
    name: str
    role: Role
    meaning: str
    position: int = 0
    """Among the points of its role."""
    unit: str = ""


def points_of(config: Config) -> list[PLCPoint]:
    groups: tuple[tuple[Sequence[Signal], Role, str, str], ...] = (
        (config.outputs, "output", "{}", "{}"),
        (config.context, "context", "{}", "{}"),
        (config.inputs, "applied", "{}", "{} as applied"),
        (config.inputs, "own", "{}_own", "{} as the PLC's own loop wants it"),
        (config.inputs, "command", "{}_command", "{} command"),
    )
    return [
        *(
            PLCPoint(name.format(signal.name), role, meaning.format(signal.name), at, signal.unit)
            for signals, role, name, meaning in groups
            for at, signal in enumerate(signals)
        ),
        PLCPoint("cost", "cost", "cost of the last step"),
        PLCPoint("clock", "clock", "the plant's clock, in Unix seconds", unit="s"),
        PLCPoint("manual", "manual", "manual switch"),
        PLCPoint("claim", "claim", "claim"),
        PLCPoint("heartbeat", "heartbeat", "heartbeat"),  # last, as its step uses the others
    ]
