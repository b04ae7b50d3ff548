"""One plant's control logic: a learner inside the modes, fault handling and guards.

The server runs it with a learner. The client runs it without one, follows the server's actions
with `follow`, and calls `step` only when it must act alone. So both obey the same rules.

    reading -> clock, targets, health -> baseline, supervisor, learner -> arbiter -> action
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pronc_control.actuators import Actuators
from pronc_control.arbiter import STUDYING, Arbiter
from pronc_control.clock import Clock
from pronc_control.conditions import Condition, Conditions
from pronc_control.config import Config, Mode
from pronc_control.learner import Learner, Report, Sample
from pronc_control.learner_recovery import LearnerRecovery
from pronc_control.modes import Modes
from pronc_control.ride_through import RideThrough
from pronc_control.sensors import believable
from pronc_control.sensors.health import Health
from pronc_control.standby import Standby
from pronc_control.state import State, Stateful, stored
from pronc_control.steps import Decision, PlainReading, Source, Turn
from pronc_control.supervisor import Side, Supervisor
from pronc_control.targets import Targets
from pronc_control.transfer import Transfer
from pronc_control.trial import Trial


class Controller(Stateful):
    """Turns readings into actions. `Controller(config, build_learner)` is the whole service.

    All that it stores is in its parts, and it is changed only through methods.
    """

    STATE = stored(
        *("modes", "trial", "clock", "targets", "actuators", "health", "baseline"),
        *("ride_through", "transfer", "supervisor"),
        failsafe="recovery",
        conditions="_conditions",
    )

    def __init__(self, config: Config, build: Callable[[Config], Learner] | None = None) -> None:
        self.config = config
        self.modes = Modes(config)
        self.trial = Trial()
        self.clock = Clock(config.period)
        self.targets = Targets(config)
        self.actuators = Actuators(config.inputs)
        self.health = Health(config)
        self.baseline = Standby(config, alone=build is None)
        self.ride_through = RideThrough(config)
        self.transfer = Transfer(config.inputs)
        self.recovery = LearnerRecovery(partial(build, config)) if build else None
        self.supervisor = Supervisor(config)
        self._arbiter = Arbiter(
            self.modes,
            self.targets,
            self.actuators,
            self.health,
            self.baseline,
            self.ride_through,
            self.transfer,
            self.recovery,
        )
        self._conditions = Conditions()
        self._studying = False

    @property
    def mode(self) -> Mode:
        return self.modes.mode

    @property
    def turn(self) -> Turn:
        """Whose turn the last step was. A trial counts only in the modes that let a learner act."""
        return self.trial.turn if self.modes.mode in ("learning", "frozen") else ""

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions in force, gravest first. It is the same object until the set changes."""
        return self._conditions.in_force

    @property
    def setpoint(self) -> list[float]:
        return self.targets.setpoint

    @property
    def keep_low(self) -> list[float]:
        return self.targets.keep_low

    @property
    def keep_high(self) -> list[float]:
        return self.targets.keep_high

    @property
    def commanded(self) -> list[float]:
        return self.actuators.commanded

    @property
    def source(self) -> Source | None:
        return self.transfer.source

    def report(self) -> Report:
        """Describe who is in charge, and why."""
        assert self.recovery is not None
        if self._studying:
            return Report("studying", STUDYING, 0.0)
        report = self.supervisor.report(self.recovery.learner.report())
        report = report._replace(solve_failures=self.recovery.unsolved)
        return report._replace(reason=self.clock.irregular) if self.clock.irregular else report

    def safe_action(self) -> list[float]:
        """Return the last reading's action on the way to the safe values. Change nothing."""
        return self.actuators.guard.safe()

    def check(self, reading: PlainReading) -> None:
        """Raise `InvalidInputError` unless this can be the next reading. Change nothing."""
        reading.check(self.config)
        self.targets.check(reading)

    def step(self, reading: PlainReading, skipped: int = 0) -> Decision:
        """Answer a reading that has passed `check`, after `skipped` unreported steps."""
        self._observe(reading, skipped)
        decision, proposed = self._arbiter.overrule(self.trial.turn, studying=self._studying), False
        if decision is None:
            decision, proposed = self._arbiter.choose(self.supervisor)
        self.commit(decision, proposed=proposed)
        return decision._replace(turn=self.turn) if self.trial.turn else decision

    def follow(self, reading: PlainReading, taken: Decision, skipped: int = 0) -> None:
        """Take in a step that was decided elsewhere."""
        self._observe(reading, skipped)
        self.transfer.cancel()
        self.ride_through.end()
        self.commit(taken)

    def commit(self, taken: Decision, *, proposed: bool = False) -> None:
        """Note the action for the last reading, in place of any noted before."""
        self.transfer.record(taken.source)
        shadow = self.modes.mode == "shadow"
        self.actuators.command(taken.u, "learner" if proposed else "unknown" if shadow else "other")

    def set_mode(self, mode: Mode, u: Sequence[float] = ()) -> None:
        """Make the latest request for a mode. It counts from the next step."""
        self.modes.request(mode, u)

    def resume(
        self,
        last: Decision | None = None,
        *,
        setpoint: Sequence[float] = (),
        keep_low: Sequence[float] = (),
        keep_high: Sequence[float] = (),
    ) -> None:
        """Join a run under way, knowing only its targets and its last action."""
        self.targets.resume(setpoint, keep_low, keep_high)
        if last is not None:
            self.actuators.guard.place(last.u, just_moved=True)
            self.baseline.take_up(last.u)
            self.transfer.enter(self.modes.mode)
            self.commit(last)

    def rejoin(self) -> None:
        """Note that something else may have run the plant unseen, as when a client returns."""
        self.actuators.lose_sight()

    def take_over(self) -> None:
        """Start the next action from the applied value, as when the client begins to act alone."""
        if self.source is not None:
            self.transfer.request()

    def await_learner(self) -> None:
        """Run the baseline until `roll_back` brings a learner that has studied the history."""
        self._studying = True

    def roll_back(self, learner: State | None) -> None:
        """Put the learner in an earlier state, or in its first."""
        assert self.recovery is not None
        self.recovery.revert(learner)
        self.supervisor.distrust()
        self._studying = False
        self.take_over()

    def inherit(self, old: "Controller", *, learning: bool) -> None:
        """Go on from a controller with the same inputs and another config."""
        for part in self.STATE.values():
            if part in ("targets", "health"):
                getattr(self, part).inherit(getattr(old, part))
            elif part == "supervisor":
                self.supervisor.inherit(old.supervisor)
            elif part != "recovery" or learning:
                getattr(self, part).restore(getattr(old, part).state())
        if self.config.baseline != old.config.baseline:
            self.take_over()
            if self.source is not None and self.config.baseline.kind != old.config.baseline.kind:
                self.baseline.take_up(self.actuators.guard.applied)

    def _observe(self, reading: PlainReading, skipped: int) -> None:
        conditions = self._conditions
        conditions.begin_step(reading.time)
        skipped = max(skipped, self.clock.tick(reading.time, conditions))
        self.trial.advance(reading.time)
        self.targets.advance(reading, 1 + skipped)
        self._enter_mode()
        skipped = self._close_step(reading, skipped)
        if skipped:
            self.health.sensors.pause()
        self.health.see(reading, self.setpoint, self.actuators, conditions)
        self.baseline.see(self.health, self.setpoint, reading.baseline, conditions)
        conditions.end_step()
        if self.recovery is None:
            return
        if self.modes.mode == "off":
            self.recovery.unseen += 1 + skipped
        else:
            sample = self._sample(reading, skipped)
            side = None if sample.skipped else self._side(reading)
            self.supervisor.observe(sample, side, self.commanded)
            sample.trust, sample.refuted = self.supervisor.trust, self.supervisor.refuted
            if self.turn == "baseline":
                # These would displace the learner's own costs, and handicap it in its next turn.
                sample.cost = math.nan
            self.recovery.observe(sample)

    def _side(self, reading: PlainReading) -> Side | None:
        """Return who drove the last step, if it was a fair measure of either side."""
        if self.health.fault or reading.overridden:
            return None
        if self.source == "learner" and self.actuators.driver == "learner":
            return "learner"
        return "baseline" if self.source == "baseline" and not self.baseline.lost else None

    def _enter_mode(self) -> None:
        left = self.transfer.enter(self.modes.mode)
        if left == "shadow":
            self.rejoin()
        elif left in ("manual", "off") and self.modes.mode not in ("manual", "off"):
            self.health.acquit()

    def _close_step(self, reading: PlainReading, skipped: int) -> int:
        """Settle what became of the last action. Return how many steps it leaves unexplained."""
        actuators, first = self.actuators, self.source is None
        displaced = reading.overridden or reading.delegated
        if displaced or self.modes.mode == "shadow":
            actuators.disown()
        if displaced:
            self.transfer.request()
        if reading.overridden:
            self._conditions.note("overridden", "", "something else drives the plant")
        actuators.settle(reading.applied, self._conditions, first=first)
        if first:
            self.transfer.start(positions_known=len(reading.applied) > 0)
        led = actuators.driver == "learner"
        drove = self.source == "baseline" and not led and not displaced
        self.baseline.close_step(self.commanded, actuators.guard.applied, drove=drove, led=led)
        if not actuators.moved_unseen(after_gap=skipped > 0):
            return skipped
        self.transfer.request()
        self.baseline.take_up(actuators.guard.applied)
        return max(skipped, 1)

    def _sample(self, reading: PlainReading, skipped: int) -> Sample:
        known, health = self.actuators.known, self.health
        return Sample(
            y=np.array(health.y),
            setpoint=np.array(self.setpoint),
            context=believable(reading.context, len(self.config.context)),
            applied=np.array(self.actuators.guard.applied),
            cost=health.cost if known and not skipped else math.nan,
            curvature=reading.curvature,
            driver="learner" if self.actuators.driver == "learner" else "other",
            skipped=skipped if known else max(skipped, 1),
            learn=known and self.modes.mode != "frozen" and not health.stuck,
            keep_low=np.array(self.keep_low),
            keep_high=np.array(self.keep_high),
            baseline=np.array(self.baseline.action()),
            forecast=self.targets.forecast,
            time=reading.time,
        )
