"""Who acts at a step. The first of these that applies decides:

mode off or manual -> a fault -> no learner to ask -> shadow -> an alarm -> a trial's turn
                   -> the supervisor's objection -> the learner, within its trust region
"""

from dataclasses import dataclass

from pronc_control.actuators import Actuators
from pronc_control.learner import Learner
from pronc_control.learner_recovery import LearnerRecovery
from pronc_control.modes import Modes
from pronc_control.ride_through import RideThrough
from pronc_control.sensors.health import Health
from pronc_control.standby import Standby
from pronc_control.steps import Decision, Source, Turn
from pronc_control.supervisor import Supervisor
from pronc_control.targets import Targets
from pronc_control.transfer import Transfer

BLIND_PROBING = 0.5
"""The probing left near a limit to a learner with no model and no baseline to hand over to."""
STUDYING = "a new learner is learning from the history"


@dataclass(frozen=True, slots=True)
class Arbiter:
    """Decides once a controller's parts have taken in the reading. It remembers nothing itself."""

    modes: Modes
    targets: Targets
    actuators: Actuators
    health: Health
    baseline: Standby
    ride_through: RideThrough
    transfer: Transfer
    recovery: LearnerRecovery | None

    def overrule(self, turn: Turn, *, studying: bool) -> Decision | None:
        """Return the action if the mode, a fault, an alarm or a trial leaves the learner no say."""
        guard, baseline, mode = self.actuators.guard, self.baseline, self.modes.mode
        if mode == "off":
            return Decision(guard.safe(), "safe", "the mode is off")
        if mode == "manual":
            u = guard.limit(self.modes.manual or guard.applied)
            return Decision(u, "manual", "the mode is manual")
        if self.health.fault:
            return self._run_baseline(self.health.fault)
        if self.recovery is None:
            return self._run_baseline("running the baseline")
        if studying:
            return self._run_baseline(STUDYING)
        if mode == "shadow":
            return self._shadow(self.recovery)
        if alarm := self.health.alarms.tripped:
            able = baseline.has_feedback and len(baseline.lost) < len(guard.applied)
            if able and self.transfer.source == "learner":
                self.transfer.hurry()
            return self._run_baseline(alarm) if able else None
        if turn == "baseline" and not baseline.lost:
            return self._hand_back("it is the baseline's turn in a trial")
        return None

    def choose(self, supervisor: Supervisor) -> tuple[Decision, bool]:
        """Choose between the learner's proposal and the baseline's action.

        Return the decision, and whether its action is the one that the learner proposed.
        """
        assert self.recovery is not None
        if objection := supervisor.objection:
            if supervisor.urgent:
                self.transfer.hurry()
            return self._hand_back(objection), False
        proposal = self.recovery.propose(self._probing(self.recovery.learner))
        if proposal is None:
            return self._run_baseline("the learner is recovering from a numerical failure"), False
        u, deferral = proposal
        if deferral and self.baseline.lost:
            return self._run_baseline(deferral), False
        u = supervisor.confine(u, self.baseline.action())
        return self._feed_back(u, "baseline" if deferral else "learner", deferral), True

    def _probing(self, learner: Learner) -> float:
        if self.modes.mode == "frozen" or self.health.meter.dead:
            return 0.0
        if not self.health.near_limit(self.targets.setpoint):
            return 1.0
        blind = not self.baseline.has_feedback and learner.step_response() is None
        return BLIND_PROBING if blind else 0.0

    def _shadow(self, recovery: LearnerRecovery) -> Decision:
        reason = "the mode is shadow"
        if not self.actuators.known:
            reason += "; this step is not learned from, because `applied` is missing"
        proposal = recovery.propose(0.0)
        shown = None if proposal is None else self.actuators.guard.limit(proposal[0])
        return self._hand_back(reason)._replace(proposal=shown)

    def _hand_back(self, reason: str) -> Decision:
        """Give the baseline the plant for a while, at once if an output is leaving its range.

        With no feedback it would never undo what the fading action adds, as in a battery or a tank.
        """
        if self.health.leaving(self.targets.keep_low, self.targets.keep_high):
            self.transfer.hurry()
        return self._run_baseline(reason)

    def _run_baseline(self, reason: str) -> Decision:
        if not self.baseline.lost:
            return self._feed_back(self.baseline.action(), "baseline", reason)
        learning = self.recovery is not None and self.modes.mode != "shadow"
        return self.ride_through.decide(
            self.baseline, self.health, self.actuators.guard, self.transfer, learning=learning
        )

    def _feed_back(self, wanted: list[float], source: Source, reason: str) -> Decision:
        guard = self.actuators.guard
        if self.ride_through.end():
            self.transfer.request()
        smoothed = self.transfer.smooth(wanted, guard.applied, self.actuators.commanded, source)
        return Decision(guard.limit(smoothed), source, reason)
