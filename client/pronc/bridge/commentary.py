"""What a bridge tells its operator: each change once, and now and then how things stand."""

import logging
import math
import time

from pronc.bridge.actuators import Owner
from pronc.bridge.config import BridgeConfig
from pronc.bridge.scan import Scan
from pronc.values import Action

STATUS_SECONDS = 10.0
STATUS_STEPS = 30
"""A status line comes after both this many seconds and this many steps."""

log = logging.getLogger(__name__)


class Commentary:
    def __init__(self, config: BridgeConfig) -> None:
        self._inputs = [signal.name for signal in config.inputs]
        self._faults: set[str] = set()
        self._standing = ""
        self._recent: list[float] = []
        self._missed = 0
        self._last_status = time.monotonic()

    def note(self, seen: Scan, action: Action, owner: Owner, cost: float, periods: int) -> None:
        self._note_faults(seen)
        self._recent.append(cost)
        self._missed += periods - 1
        self._note_standing(seen, action, owner)
        overdue = time.monotonic() - self._last_status > STATUS_SECONDS
        if overdue and len(self._recent) >= STATUS_STEPS:
            self._report_status(seen, action)

    def _note_faults(self, seen: Scan) -> None:
        for key, fault in seen.faults.items():
            if key not in self._faults:
                log.warning("%s: %s.", key, fault)
        if not seen.cut_off:
            for key in sorted(self._faults - seen.faults.keys()):
                log.info("%s: back to normal.", key)
            self._faults.clear()
        self._faults |= seen.faults.keys()

    def _note_standing(self, seen: Scan, action: Action, owner: Owner) -> None:
        if owner == "bridge":
            standing = f"Mode {action.mode}: writing the {action.source} action."
        elif owner == "plant" and action.mode == "shadow":
            standing = "Mode shadow: no actuator is written."
        elif owner == "plant":
            standing = "It is the baseline's turn: no actuator is written."
        elif seen.manual and not seen.cut_off:
            standing = "The plant is in manual: no actuator is written."
        elif seen.override:
            standing = f"{seen.override}: no actuator is written."
        else:
            standing = "The bridge is not in control."
        if standing != self._standing:
            why = action.reason if owner == "bridge" else ""
            log.info("%s%s", standing, why and f" ({why})")
        self._standing = standing

    def _report_status(self, seen: Scan, action: Action) -> None:
        parts = [f"{name} {value:.5g}" for name, value in seen.values.items()]
        if action.proposal is not None:
            proposed = zip(self._inputs, action.proposal, strict=True)
            parts += [f"proposed {name} {value:.5g}" for name, value in proposed]
        if costs := [cost for cost in self._recent if not math.isnan(cost)]:
            parts.append(f"mean cost of the last {len(costs)} steps {sum(costs) / len(costs):.4g}")
        if self._missed:
            parts.append(f"{self._missed} periods missed")
        log.info("Step %d: %s.", action.step, ", ".join(parts))
        self._recent, self._missed, self._last_status = [], 0, time.monotonic()
