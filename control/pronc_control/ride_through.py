"""An input that nothing can control holds still for a few steps, and then goes safe."""

from pronc_control.config import Config
from pronc_control.guard import Guard
from pronc_control.sensors.health import Health
from pronc_control.standby import Standby
from pronc_control.state import Stateful, stored
from pronc_control.steps import Decision, Source
from pronc_control.transfer import Transfer


class RideThrough(Stateful):
    STATE = stored("stranded")

    def __init__(self, config: Config) -> None:
        self._names = [signal.name for signal in config.inputs]
        self._patience = config.ride_through
        self.stranded = [0] * len(config.inputs)
        """For how many steps in a row nothing has controlled each input."""

    def end(self) -> bool:
        """Note that every input is under control. Return whether any comes back from safe."""
        if not any(self.stranded):
            return False
        back, self.stranded = bool(self._expired()), [0] * len(self.stranded)
        return back

    def decide(
        self, baseline: Standby, health: Health, guard: Guard, transfer: Transfer, *, learning: bool
    ) -> Decision:
        """Return the action when the baseline is wanted, but has lost some or all of the inputs."""
        lost, reason = baseline.lost, health.fault or baseline.shortfall(health)
        if self._expired() - lost:
            transfer.request()
        nothing_to_hold = transfer.source == "safe" or not (transfer.source or transfer.due)
        endangered = health.alarms.beyond or health.leaving()
        at_once = lost if nothing_to_hold or endangered else health.unanswered
        self.stranded = [
            steps + 1 + self._patience * (i in at_once) if i in lost else 0
            for i, steps in enumerate(self.stranded)
        ]
        safe = self._expired()
        if len(safe) == len(self._names):
            return Decision(guard.safe(), "safe", reason)
        if safe:
            reason += f"; safe: {', '.join(self._names[i] for i in sorted(safe))}"
        if len(lost) == len(self._names):
            # A brief hold is no hand-over, so it stays the learner's if the learner was acting.
            learners = learning and transfer.source == "learner" and health.fault and not safe
            source: Source = "learner" if learners else "baseline"
            return Decision(guard.limit(guard.applied, safe), source, f"holding: {reason}")
        wanted = transfer.smooth(baseline.action(), guard.applied, guard.applied, "baseline")
        wanted = [guard.applied[i] if i in lost else u for i, u in enumerate(wanted)]
        return Decision(guard.limit(wanted, safe), "baseline", reason)

    def _expired(self) -> set[int]:
        return {i for i, steps in enumerate(self.stranded) if steps > self._patience}
