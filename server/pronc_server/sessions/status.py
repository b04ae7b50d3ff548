"""How a session is doing: what the list, the metrics and the live page all show."""

import json
from collections.abc import Mapping
from typing import NamedTuple, Self

from pronc_control import trial as trials
from pronc_control.conditions import Condition
from pronc_control.config import Mode
from pronc_control.steps import Source
from pronc_server.sessions.watch import Driver


class Status(NamedTuple):
    """Each default is also what a status stored by an earlier release is taken to say."""

    name: str
    controller: str = ""
    period: float | None = None
    cost_unit: str = ""
    mode: Mode = "off"
    manual: list[float] | None = None
    mode_revision: int = 0
    mode_taken: bool = True
    """Whether the plant is known to have taken the mode."""
    source: Source | None = None
    reason: str = ""
    driver: Driver | None = None
    """Who really drives the plant, which may not be the last action's source."""
    driver_since: float | None = None
    """On the plant's clock."""
    steps: int = 0
    plant_time: float | None = None
    """The plant's clock at the last step."""
    last_seen: float | None = None
    """When the last step arrived, on the server's clock."""
    opened: float | None = None
    """When the plant attached, on the server's clock."""
    attached: bool = False
    """Whether a writer has opened the session and not left."""
    conditions: tuple[Condition, ...] = ()
    out_of_range: float | None = None
    """The share of the steps with an operating range at which an output was outside its own."""
    ranged_steps: int = 0
    """How many such steps there were."""
    latency: float | None = None
    """Recent seconds from a step's arrival to its answer."""
    phase: str = ""
    phase_reason: str = ""
    authority: float = 0.0
    failures: int = 0
    solve_failures: int = 0
    mean_cost: float | None = None
    recent_cost: float | None = None
    regrets: Mapping[str, float] = {}
    """Measured, by comparator."""
    trial: trials.Standing | None = None
    damage: str = ""
    """Why what is stored of the session cannot be read. Nothing else is then known of it."""

    @property
    def alarm(self) -> str:
        """Which outputs are beyond their alarm limits."""
        return "; ".join(c.text for c in self.conditions if c.kind == "alarm")

    @classmethod
    def damaged(cls, name: str, cause: str) -> Self:
        return cls(name, damage=cause, mode_taken=False)

    def dumps(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def loads(cls, text: str) -> Self:
        known = {key: value for key, value in json.loads(text).items() if key in cls._fields}
        status = cls(**known)
        return status._replace(
            conditions=tuple(Condition(*condition) for condition in status.conditions),
            trial=status.trial and trials.Standing.load(status.trial),
        )
