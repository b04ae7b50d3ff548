"""What a bridge tells its operator: each change once, and the mean cost under each driver."""

import logging
import math
import time
from collections import Counter, defaultdict

from pronc.bridge.scan import Scan
from pronc.bridge.wiring import BridgeConfig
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
        self._driver = ""
        self._totals: dict[str, float] = defaultdict(float)
        self._steps: Counter[str] = Counter()
        self._recent: list[float] = []
        self._missed = 0
        self._last_status = time.monotonic()

    def note(self, seen: Scan, action: Action, cost: float, periods: int) -> None:
        self._note_faults(seen)
        if self._driver and not math.isnan(cost):  # the cost is that of the step before
            self._totals[self._driver] += cost
            self._steps[self._driver] += 1
        self._recent.append(cost)
        self._missed += periods - 1
        if seen.answered:
            self._driver = "the PLC's manual" if seen.manual else action.mode
            self._note_standing(seen, action)
        else:
            self._driver = self._standing = ""
        overdue = time.monotonic() - self._last_status > STATUS_SECONDS
        if overdue and len(self._recent) >= STATUS_STEPS:
            self._report_status(seen, action)

    def sum_up(self) -> None:
        for driver, steps in self._steps.items():
            mean = self._totals[driver] / steps
            log.info("Mean cost in %s mode: %.4g over %d steps.", driver, mean, steps)

    def _note_faults(self, seen: Scan) -> None:
        for key, fault in seen.faults.items():
            if key not in self._faults:
                log.warning("%s: %s.", key, fault)
        if seen.answered:
            for key in sorted(self._faults - seen.faults.keys()):
                log.info("%s: back to normal.", key)
            self._faults.clear()
        self._faults |= seen.faults.keys()

    def _note_standing(self, seen: Scan, action: Action) -> None:
        if seen.manual:
            standing = "The PLC is in manual: no actuator is written."
        elif action.mode == "shadow":
            standing = "Mode shadow: no actuator is written."
        else:
            standing = f"Mode {action.mode}: writing the {action.source} action."
        if standing != self._standing:
            why = action.reason if action.mode != "shadow" and not seen.manual else ""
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
