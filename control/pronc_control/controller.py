"""One plant's control logic: a learner inside the modes, fault handling and guards.

The server runs it with a learner. The client runs it without one, follows the server's actions
with `follow`, and calls `step` only when it must act alone. So both obey the same rules.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from pronc_control.baseline import Baseline
from pronc_control.conditions import Condition
from pronc_control.config import Config, Mode
from pronc_control.failsafe import Failsafe
from pronc_control.guard import NEVER, Guard
from pronc_control.learner import Learner, Report, Sample
from pronc_control.sensors import Sensors, believable
from pronc_control.settings import InvalidInputError
from pronc_control.state import State, Stateful, stored
from pronc_control.steps import Decision, Reading, Source, check_length
from pronc_control.transfer import Transfer

BLIND_PROBING = 0.5
"""The probing left near a limit to a learner with no model and no baseline to hand over to."""
COSTLESS_STEPS = 100
"""After this many steps without a cost, probing stops: nothing can be learned about its price."""
GAP_PERIODS = 1.5
"""Readings further apart than this have steps missing between them."""


class Controller(Stateful):
    """Turns readings into actions. `Controller(config, build_learner)` is the whole service."""

    STATE = stored(
        *("mode", "manual", "setpoint", "time", "costless", "commanded", "source", "tenure"),
        *("keep_low", "keep_high"),
        *("driver", "alone", "rejoined", "guard", "baseline", "sensors", "transfer", "failsafe"),
    )

    def __init__(self, config: Config, build: Callable[[Config], Learner] | None = None) -> None:
        self.config = config
        self.guard = Guard(config.inputs)
        self.baseline = Baseline(config)
        self.sensors = Sensors(config.outputs)
        self.transfer = Transfer()
        self.failsafe = Failsafe(partial(build, config)) if build else None
        self.mode: Mode = config.mode
        self.manual: list[float] | None = None
        """The operator's values, or None to stay where the actuators stand."""
        self.setpoint = config.setpoint
        self.keep_low, self.keep_high = config.keep_low, config.keep_high
        self.time = math.nan
        self.costless = 0
        self.commanded = list(self.guard.applied)
        self.source: Source | None = None
        self.tenure = NEVER
        """For how many steps in a row `source` has acted."""
        self.driver: Literal["learner", "other", "unknown"] = "other"
        """Whose action the plant was last given. In shadow mode it may not have been ours."""
        self.alone = 0
        """Steps decided without a learner or a baseline since the last that was followed."""
        self.rejoined = False
        """Whether something else may have run the plant unseen, as when a client returns."""
        self._applied_known = True

    def step(self, reading: Reading, skipped: int = 0) -> Decision:
        """Answer a reading that has passed `Reading.check`, after `skipped` unreported steps."""
        self._observe(reading, skipped)
        decision, proposed = self._decide()
        self.commit(decision)
        if proposed:
            self.driver = "learner"
        return decision

    def follow(self, reading: Reading, taken: Decision, skipped: int = 0) -> None:
        """Take in a step that was decided elsewhere."""
        self._observe(reading, skipped)
        self.transfer.cancel()
        self.alone = 0
        self.commit(taken)

    def commit(self, taken: Decision) -> None:
        """Note the action for the last reading, in place of any noted before."""
        self.tenure = self.tenure + 1 if self.source in (None, taken.source) else 1
        self.commanded, self.source = taken.u, taken.source
        self.driver = "unknown" if self.mode == "shadow" else "other"

    def resume(
        self,
        last: Decision | None = None,
        *,
        setpoint: Sequence[float] = (),
        keep_low: Sequence[float] = (),
        keep_high: Sequence[float] = (),
    ) -> None:
        """Join a run under way, knowing only its targets and its last action."""
        self.setpoint = list(setpoint) or self.setpoint
        self.keep_low = list(keep_low) or self.keep_low
        self.keep_high = list(keep_high) or self.keep_high
        if last is not None:
            self.guard.applied, self.guard.held = last.u, [0] * len(last.u)
            self.baseline.follow(last.u)
            self.commit(last)

    def rejoin(self) -> None:
        """Note that something else may have run the plant unseen, as when a client returns."""
        self.rejoined = True

    def take_over(self) -> None:
        """Start the next action from the applied value, as when the client begins to act alone."""
        self.transfer.due |= self.source is not None

    def roll_back(self, learner: State | None) -> None:
        """Put the learner in an earlier state, or in its first."""
        assert self.failsafe is not None
        self.failsafe.revert(learner)
        self.take_over()

    def report(self) -> Report:
        """Describe who is in charge, and why."""
        assert self.failsafe is not None
        return self.failsafe.learner.report()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions in force, gravest first. It is the same object until the set changes."""
        return ()

    def set_mode(self, mode: Mode, u: Sequence[float] = ()) -> None:
        """Change the mode. `u` is for manual mode, where the default is to stand still."""
        self.check_mode(mode, u)
        if mode != self.mode and self.source is not None:
            self.transfer.due = True
        self.mode, self.manual = mode, list(u) or None

    def check_mode(self, mode: Mode, u: Sequence[float]) -> None:
        if len(u):
            if mode != "manual":
                raise InvalidInputError(f"u: only manual mode takes values, not {mode}")
            check_length("u", u, self.config.inputs)
            for value, signal in zip(u, self.config.inputs, strict=True):
                if not signal.low <= value <= signal.high:
                    limits = f"{signal.low:g} to {signal.high:g}"
                    raise InvalidInputError(f"u: {signal.name} = {value:g} is outside {limits}")

    def _observe(self, reading: Reading, skipped: int) -> None:
        if self.config.period is not None:
            periods = (reading.time - self.time) / self.config.period
            if periods > GAP_PERIODS:
                skipped = max(skipped, round(min(periods, NEVER)) - 1)
            self.time = reading.time
        if reading.overridden:
            self.driver, self.transfer.due = "unknown", True
        known = self._close_step(reading.applied)
        if (skipped or self.rejoined) and self.guard.strayed_from(self.commanded):
            self.transfer.due, self.driver, skipped = True, "other", max(skipped, 1)
            self.baseline.start_over()
            self.baseline.follow(self.guard.applied)
        if skipped:
            self.sensors.forget()
        self.rejoined = not known
        for j, target in enumerate(reading.setpoint):
            if not math.isnan(target):
                self.setpoint[j] = target

        y, cost = self.sensors.screen(reading)
        self.costless = self.costless + 1 if math.isnan(reading.cost) else 0
        self.baseline.see(y, self.setpoint)

        if self.failsafe is None:
            return
        if self.mode == "off":
            self.failsafe.unseen += 1 + skipped
            return
        sample = Sample(
            y=np.array(y),
            setpoint=np.array(self.setpoint),
            context=believable(reading.context, len(self.config.context)),
            applied=np.array(self.guard.applied),
            cost=cost if known and not skipped else math.nan,
            curvature=reading.curvature,
            driver="learner" if self.driver == "learner" else "other",
            skipped=skipped if known else max(skipped, 1),
            learn=known and self.mode != "frozen",
        )
        self.failsafe.observe(sample)

    def _close_step(self, reported: Sequence[float]) -> bool:
        """Settle what the actuators did with the last action. Return whether that is known."""
        if len(reported):
            applied, known = self.guard.read_back(reported, self.commanded)
        else:
            applied, known = self.commanded, self.mode != "shadow" and self.driver != "unknown"
        if self.source is None:  # nothing was commanded: this is where the actuators stand
            self.guard.applied = applied
            self.transfer.due = len(reported) > 0
        else:
            self.guard.record(self.commanded, applied)
        if self.source == "baseline" and self.driver != "learner":
            self.baseline.advance(applied)
        else:
            self.baseline.follow(applied)
        self._applied_known = known
        return known

    def _decide(self) -> tuple[Decision, bool]:
        """Return the action, and whether the learner proposed it."""
        if self.mode == "off":
            return self._go_safe("the mode is off"), False
        if self.mode == "manual":
            u = self.guard.limit(self.manual or self.guard.applied)
            return Decision(u, "manual", "the mode is manual"), False
        if self.sensors.gap:
            return self._ride_through(), False
        if self.failsafe is None:
            return self._without_learner(), False
        if self.mode == "shadow":
            return self._shadow(self.failsafe), False
        if self.sensors.tripped and self.baseline.has_feedback:
            return self._run_baseline(self.sensors.alarm or "an alarm has just cleared"), False
        proposal = self.failsafe.propose(self._probing(self.failsafe.learner))
        if proposal is None:
            return self._run_baseline("the learner is recovering from a numerical failure"), False
        u, deferral = proposal
        return self._feed_back(u, "baseline" if deferral else "learner", deferral), True

    def _probing(self, learner: Learner) -> float:
        if self.mode == "frozen" or self.costless > COSTLESS_STEPS:
            return 0.0
        if not self.sensors.near_limit(self.setpoint):
            return 1.0
        blind = not self.baseline.has_feedback and learner.step_response() is None
        return BLIND_PROBING if blind else 0.0

    def _shadow(self, failsafe: Failsafe) -> Decision:
        reason = "the mode is shadow"
        if not self._applied_known:
            reason += "; this step is not learned from, because `applied` is missing"
        proposal = failsafe.propose(0.0)
        shown = None if proposal is None else self.guard.limit(proposal[0])
        return self._run_baseline(reason)._replace(proposal=shown)

    def _ride_through(self) -> Decision:
        nothing_to_hold = self.source == "safe" or (self.source is None and not self.transfer.due)
        if nothing_to_hold or self.sensors.gap > self.config.ride_through:
            return self._go_safe(self.sensors.fault)
        alarmed = self.sensors.tripped and self.baseline.has_feedback
        learners = self.source == "learner" and self.mode != "shadow" and not alarmed
        reason = f"holding: {self.sensors.fault}"
        u = self.guard.limit(self.guard.applied)
        return Decision(u, "learner" if learners else "baseline", reason)

    def _without_learner(self) -> Decision:
        if self.baseline.has_feedback:
            return self._run_baseline("running the baseline")
        self.alone += 1
        if self.source in (None, "safe") or self.alone > self.config.ride_through:
            return self._go_safe("there is no baseline to run")
        return Decision(self.guard.limit(self.guard.applied), "baseline", "holding")

    def _go_safe(self, reason: str) -> Decision:
        return Decision(self.guard.safe(), "safe", reason)

    def _run_baseline(self, reason: str) -> Decision:
        return self._feed_back(self.baseline.action(), "baseline", reason)

    def _feed_back(self, wanted: list[float], source: Source, reason: str) -> Decision:
        if self.source is not None and source != self.source and not self.transfer.due:
            if self.tenure == 1 and self.source not in ("safe", "manual"):
                # The last step stood still for a hand-over already. If sources that alternate
                # did so on every step, nothing would control the plant.
                self.transfer.cancel()
            else:
                self.transfer.due = True
        smoothed = self.transfer.smooth(wanted, self.guard.applied)
        return Decision(self.guard.limit(smoothed), source, reason)
