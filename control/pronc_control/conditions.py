"""Named trouble. Events, status, metrics, alerts and the page all read this one set."""

from typing import Literal, NamedTuple, get_args

Kind = Literal[
    "alarm",
    "unresponsive",
    "frozen",
    "missing",
    "flapping",
    "wild",
    "stuck",
    "not_following",
    "dead_meter",
    "no_baseline",
    "irregular",
    "overridden",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The gravest first."""


class Condition(NamedTuple):
    """Something that is wrong. It is known by its kind and signal, and stays as it started."""

    kind: Kind
    signal: str
    """The name of the input, output or context signal; empty if it is the whole session's."""
    text: str
    since: float
    """Seconds on the plant's clock."""
