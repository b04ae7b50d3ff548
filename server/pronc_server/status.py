"""How a session is doing: what the list, the metrics and the live page all show."""

import json
from typing import NamedTuple, Self

from pronc_control.config import Mode
from pronc_control.learner import Estimate
from pronc_control.steps import Source


class Status(NamedTuple):
    name: str
    controller: str
    period: float | None
    mode: Mode
    source: Source | None
    reason: str
    steps: int
    last_seen: float | None
    """When the last step arrived, on the server's clock."""
    attached: bool
    """Whether a writer has opened the session and not left."""
    alarm: str
    latency: float | None
    """Recent seconds from a step's arrival to its answer."""
    phase: str
    phase_reason: str
    authority: float
    failures: int
    mean_cost: float | None
    recent_cost: float | None
    regrets: dict[str, float]
    """Measured, by comparator."""
    estimate: Estimate | None
    """Estimated regret against the baseline."""

    def dumps(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def loads(cls, text: str) -> Self:
        status = cls(**json.loads(text))
        return status._replace(estimate=status.estimate and Estimate(*status.estimate))
