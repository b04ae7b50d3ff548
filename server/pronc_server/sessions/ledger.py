"""A session's running account of cost and measured regret."""

import math
from collections.abc import Mapping

from grpc import StatusCode

from pronc_api.limits import MAX_COMPARATORS
from pronc_control.config import check_name
from pronc_control.sensors import LARGEST
from pronc_control.settings import InvalidInputError
from pronc_control.state import Stateful, stored
from pronc_server.refusal import RefusedError

RECENT_STEPS = 100


class Ledger(Stateful):
    """Regret against a comparator sums over the steps that report both its cost and the plant's."""

    STATE = stored("count", "mean", "recent", "comparators", "regrets")

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        self.recent = 0.0
        self.comparators: list[str] = []
        self.regrets = [math.nan] * MAX_COMPARATORS

    def admit(self, costs: Mapping[str, float]) -> bool:
        """Check one step's comparator costs, and enter any new names. Return whether any were."""
        new = sorted(name for name in costs if name not in self.comparators)
        if len(self.comparators) + len(new) > MAX_COMPARATORS:
            raise RefusedError(
                StatusCode.RESOURCE_EXHAUSTED,
                f"comparator_costs: a session may have {MAX_COMPARATORS} comparators, "
                f"and this one has {self.comparators}",
            )
        for name in new:
            check_name(name, "comparator_costs")
        if any(map(math.isinf, costs.values())):
            raise InvalidInputError("comparator_costs: must be finite or missing, not infinity")
        self.comparators += new
        return bool(new)

    def charge(self, cost: float) -> None:
        if abs(cost) < LARGEST:
            self.count += 1
            self.mean += (cost - self.mean) / self.count
            self.recent += (cost - self.recent) / min(self.count, RECENT_STEPS)

    def compare(self, cost: float, costs: Mapping[str, float]) -> None:
        for slot, name in enumerate(self.comparators):
            excess = cost - costs.get(name, math.nan)
            if abs(excess) < LARGEST:
                before = self.regrets[slot]
                self.regrets[slot] = excess if math.isnan(before) else before + excess

    def measured(self) -> dict[str, float]:
        pairs = zip(self.comparators, self.regrets, strict=False)
        return {name: regret for name, regret in pairs if not math.isnan(regret)}
