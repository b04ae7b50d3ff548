"""The baseline as the controller runs it: with readings that fail, and actuators that resist."""

import math
from collections.abc import Sequence

from pronc_control.baseline import Baseline
from pronc_control.conditions import Conditions
from pronc_control.config import Config
from pronc_control.sensors.health import Health
from pronc_control.state import Stateful, stored

BLOCKED_STEPS = 3
"""An actuator that stays short of a command at the end of its range for this long is blocked."""
LEEWAY = 0.1
"""The share of its range by which a frozen reading may move an input."""
FRESH = 2
"""The integral times after which that leeway starts to shrink."""


class Standby(Stateful):
    """Each step, `close_step` and then `see`. It then has an action, and knows what it has lost."""

    STATE = stored("law", "external", "idle", "before_freeze", "before_miss", "short", "applied")

    def __init__(self, config: Config, *, alone: bool) -> None:
        """It is `alone` where there is no learner, as in the client."""
        self.law = Baseline(config)
        self.has_feedback = self.law.has_feedback
        self._inputs, self._alone = config.inputs, alone
        self._is_external = config.baseline.kind == "external"
        self._is_pi = config.baseline.kind == "pi"
        self._ends = [(*signal.ends, signal.slack) for signal in config.inputs]
        count = len(config.inputs)
        self.external = self.law.action()
        """The last action that an external baseline gave."""
        self.idle: list[int] = []
        """The loops that could not run at the last step."""
        self.before_freeze = [0.0] * count
        """Each integral when its loop's reading last changed."""
        self.before_miss = [0.0] * count
        """Each integral when its actuator last did as it was told."""
        self.short = [0] * count
        """For how many steps each actuator has stayed short of a command at its range's end."""
        self.applied = self.law.action()
        self.lost: set[int] = set()
        """The inputs that the baseline cannot control at this step."""
        self._action = self.law.action()

    def action(self) -> list[float]:
        """Return what the baseline would do now. A lost input is left where it has settled."""
        return self._action

    def shortfall(self, health: Health) -> str:
        """Say why inputs are `lost`."""
        if self._is_external:
            names = ", ".join(self._inputs[i].name for i in sorted(self.lost))
            return f"the baseline's action for {names} is missing"
        return "; ".join(health.doubted.values()) or "there is no baseline to run"

    def take_up(self, applied: list[float]) -> None:
        """Take these positions for the plant's settled operating point."""
        self.law.start_over()
        self.law.follow(applied)
        self.before_freeze, self.before_miss = list(self.law.integral), list(self.law.integral)

    def close_step(
        self, commanded: list[float], applied: list[float], *, drove: bool, led: bool
    ) -> None:
        """Take a step that the baseline `drove`, that the learner `led`, or neither."""
        law, own = self.law, self.law.action() if led else commanded
        for i in law.integrating:
            if not (drove or led):
                self._track(i, applied[i])
                self.short[i], self.before_miss[i] = 0, law.integral[i]
            elif drove and i in self.idle:
                continue
            elif self._is_blocked(i, commanded[i], applied[i]):
                law.rewind(i, self.before_miss[i])
            elif drove:
                law.integrate(i, commanded[i])
            else:
                refused = 1 - law.led_rate[i] / min(law.reset_rate[i], 1.0)
                self._track(i, commanded[i] - refused * (commanded[i] - own[i]))
        law.close_step(applied)
        self.applied = applied

    def see(
        self,
        health: Health,
        setpoint: list[float],
        external: Sequence[float],
        conditions: Conditions,
    ) -> None:
        law = self.law
        law.see(health.readings, setpoint)
        for i, j in law.needs if self._is_pi else ():
            if not health.stillness[j].run:
                self.before_freeze[i] = law.integral[i]
        self._action, self.lost, self.idle = law.action(), set(), []
        if self._is_external:
            self._take(external)
            if self.lost:
                conditions.note("no_baseline", "", self.shortfall(health))
        elif not self.has_feedback:
            if self._alone or health.fault:
                self.lost = set(range(len(self._inputs)))
        elif health.doubted:
            self._do_without(health)
        for i, allowance in health.unanswered.items():
            if allowance is None:
                self.lost.add(i)
            else:
                self.lost.discard(i)
                self._action[i] = allowance

    def _is_blocked(self, i: int, commanded: float, applied: float) -> bool:
        """An actuator that rounds, sticks or has a floor gives way if the command goes far enough.

        So the integral runs on, however the readback lags. Only one that stays short of a command
        at the end of its range is blocked, and what was integrated in vain is then taken back.
        """
        law, (low, high, slack) = self.law, self._ends[i]
        miss = commanded - applied
        if abs(miss) <= slack or miss * law.push[i] <= 0:
            self.short[i], self.before_miss[i] = 0, law.integral[i]
        elif abs(applied - self.applied[i]) > slack:
            self.short[i] = 0
        elif self.short[i] >= BLOCKED_STEPS or not low < commanded < high:
            self.short[i] += 1
        return self.short[i] >= BLOCKED_STEPS

    def _track(self, i: int, applied: float) -> None:
        """Follow another source, but no deeper into saturation than the loop itself would go."""
        law, (low, high, _) = self.law, self._ends[i]
        wanted, push, integral = law.wanted(i), law.push[i], law.integral[i]
        saturated = law.started and (wanted > high if push > 0 else wanted < low)
        law.track(i, applied)
        if saturated and (law.integral[i] - integral) * push > 0:
            law.rewind(i, integral)

    def _take(self, external: Sequence[float]) -> None:
        for i, signal in enumerate(self._inputs):
            if len(external) and not math.isnan(external[i]):
                self.external[i] = min(max(float(external[i]), signal.low), signal.high)
            else:
                self.lost.add(i)
        self._action = list(self.external)

    def _do_without(self, health: Health) -> None:
        for i, j in self.law.needs:
            if j in health.doubted:
                calm = self._is_pi and j in health.frozen and j not in health.alarms.beyond
                if not (calm and self._hold_course(i, health.frozen[j])):
                    self.lost.add(i)
                    self.idle.append(i)
        if all(i in self.lost for i, _ in self.law.needs):
            # An input with no loop was right at nominal only because the loops made up for it.
            self.lost = set(range(len(self._inputs)))

    def _hold_course(self, i: int, steps: int) -> bool:
        """Keep a PI loop near where it had settled when its reading froze, if it had.

        For a few integral times the last error is the best guess at what the plant needs, so the
        loop goes on as it would alone, within a leeway that then shrinks. Its proportional action
        may always take it towards the safe value, as for a lower setpoint.
        """
        law, signal = self.law, self._inputs[i]
        settled, age = self.before_freeze[i], steps * law.reset_rate[i]
        leeway = LEEWAY * signal.span / max(age / FRESH, 1.0)
        law.rewind(i, min(max(law.integral[i], settled - leeway), settled + leeway))
        wanted, centre = law.wanted(i), signal.operating_point + settled
        bounded = min(max(wanted, centre - leeway), centre + leeway)
        safe = bounded if signal.safe == "hold" else signal.safe
        u = min(bounded, wanted, key=lambda u: abs(u - safe))
        self._action[i] = min(max(u, signal.low), signal.high)
        return signal.low < centre + law.push[i] < signal.high
