"""The bridge at work: once a period, read the plant, step the session, and write if allowed."""

import logging
import math
from collections.abc import Sequence
from contextlib import aclosing, suppress

from pronc.aio import Client, Session
from pronc.bridge.actuators import Actuators, Owner, StaleError, lasting_commands
from pronc.bridge.clock import Clock, PlantClock, Tick, WallClock
from pronc.bridge.commentary import Commentary
from pronc.bridge.config import BridgeConfig
from pronc.bridge.cost import Cost
from pronc.bridge.devices import Devices
from pronc.bridge.drivers.contract import DeviceError, Duty
from pronc.bridge.forecasts import Forecaster
from pronc.bridge.leaving import Departure
from pronc.bridge.scan import Scan, Scanner
from pronc.bridge.stop import Stop
from pronc.bridge.wiring import Wiring
from pronc.errors import ConflictError, FencedError, InvalidArgumentError
from pronc.values import Action, Details, Reading

log = logging.getLogger(__name__)


async def run_bridge(
    client: Client, config: BridgeConfig, history: Sequence[Reading], stop: Stop, *, resume: bool
) -> None:
    wiring = config.bridge
    duty = Duty(config.period, frozenset(wiring.write.values()), wiring.claim)
    async with aclosing(Devices(wiring, duty)) as devices:
        if not (wiring.claim or wiring.heartbeat):
            await devices.read(point for point in duty.commands if point.RELINQUISHES)
            _refuse_lasting_commands(wiring, devices)
        opening = client.open(
            wiring.session, config.for_session(), history=history, new_mode="shadow"
        )
        if not (session := await stop.unless_requested(opening)):
            return
        await session.confirm()
        if not resume and session.mode not in ("shadow", "off"):
            log.info("The session was in mode %s; --resume would keep that.", session.mode)
            with suppress(ConflictError):  # someone has just asked for another, which stands
                await session.set_mode("shadow")
        await Bridge(config, devices, session, stop).run()


def _refuse_lasting_commands(wiring: Wiring, devices: Devices) -> None:
    for place, cause in lasting_commands(wiring, devices).items():
        raise InvalidArgumentError(f"bridge.{place}: {cause}")


class Bridge:
    def __init__(
        self, config: BridgeConfig, devices: Devices, session: Session, stop: Stop
    ) -> None:
        self._config, self._devices, self._session, self._stop = config, devices, session, stop
        self._scanner = Scanner(config, devices)
        self._actuators = Actuators(devices, config)
        self._forecaster = Forecaster(self._scanner.timelines, config)
        self._cost = Cost(config.bridge.cost)
        self._commentary = Commentary(config)
        self._clock: Clock = WallClock(config.period, stop)
        if point := config.bridge.clock:
            self._clock = PlantClock(config.period, stop, devices, point)
        self._setpoints = {s.name: v for s, v in zip(config.outputs, config.setpoint, strict=True)}
        self._unsent_ends = config.fixed_ends
        """Sent once, to replace those that an earlier version of the file left standing."""
        self._owner: Owner = "plant"
        self._turn = ""

    async def run(self) -> None:
        """Work until a request to stop or an error. Then leave the plant safe, if it is ours."""
        ours = True
        if not self._actuators.can_hand_back:
            log.warning(
                "With no claim or heartbeat, the plant keeps the last command in shadow and "
                "after a stop, unless its own controller writes over it."
            )
        try:
            while (tick := await self._clock.tick()) and not self._stop.requests:
                await self._cycle(tick)
        except FencedError:
            ours = False
            raise
        finally:
            if ours:
                parts = self._session, self._scanner, self._actuators, self._clock, self._stop
                await Departure(self._config, *parts).leave()

    async def _cycle(self, tick: Tick) -> None:
        self._actuators.begin()
        seen = await self._scanner.scan(tick.now, patience=self._config.period / 4)
        _refuse_lasting_commands(self._config.bridge, self._devices)  # a device may come late
        read = seen.tables["setpoints"]
        self._setpoints |= {name: value for name, value in read.items() if not math.isnan(value)}
        cost = self._cost.of_step(seen.values, self._setpoints, seen.metered, tick.periods)
        action = await self._stop.unless_requested(self._step(seen, cost, tick))
        if action is None or self._stop.requests:
            return
        if action.source != "fallback":  # which knows of no trial
            self._turn = action.turn
        self._owner = "unplanned"
        try:
            self._owner = await self._write(action, seen)
        except StaleError as error:
            seen.faults["timing"] = str(error)
        self._commentary.note(seen, action, self._owner, cost, tick.periods)

    async def _step(self, seen: Scan, cost: float, tick: Tick) -> Action:
        config, values = self._config, seen.values
        lapsed = self._owner == "bridge" and not self._actuators.in_control(values)
        overridden = self._owner == "unplanned" or lapsed or seen.manual or bool(seen.override)
        y = [values[signal.name] for signal in config.outputs]
        details = Details(
            applied=[values[signal.name] for signal in config.inputs],
            context=[values[signal.name] for signal in config.context],
            baseline=seen.tables["baseline"] or None,
            setpoint=self._setpoints,
            time=tick.now,
            overridden=overridden,
            delegated=self._owner == "plant" and not overridden,
            forecast=self._forecaster.due(tick.now, tick.periods),
        )
        seen.faults |= {f"{p.label}, ahead": why for p, why in self._forecaster.faults.items()}
        low, high = (
            self._unsent_ends.get(key, {}) | seen.tables[key] or None
            for key in ("keep_low", "keep_high")
        )
        try:
            ranges = Details(keep_low=low, keep_high=high)
            action = await self._session.step(y, cost, **(details | ranges))
        except InvalidArgumentError as error:
            # One end that crosses the other as it stands must not stop control.
            seen.faults["left out"] = str(error)
            return await self._session.step(y, cost, **details)
        self._unsent_ends = {}
        return action

    async def _write(self, action: Action, seen: Scan) -> Owner:
        """Act on the plant, and return who has it now."""
        try:
            if seen.cut_off:
                await self._actuators.withdraw()
                return "unplanned"
            # What outranks the bridge is not disturbed by a write, and the rest must stay off.
            taken = seen.manual or (seen.override and action.mode != "off")
            if taken or self._is_the_plants_turn(action):
                await self._actuators.stand_back()
                return "unplanned" if taken else "plant"
            if await self._switched_to_manual():
                await self._actuators.stand_back()
                return "unplanned"
            await self._actuators.command(action.u.tolist(), insist=action.source == "safe")
            return "bridge"
        except DeviceError as error:
            seen.faults["writing"] = str(error)
            await self._actuators.withdraw()
            return "unplanned"

    def _is_the_plants_turn(self, action: Action) -> bool:
        on_trial = self._turn == "baseline" and action.mode in ("learning", "frozen")
        handed_over = self._config.bridge.baseline_turn == "plant" and action.source != "safe"
        return action.mode == "shadow" or (on_trial and handed_over)

    async def _switched_to_manual(self) -> bool:
        """The switch is read again, as it may have been thrown while the server thought."""
        switch = self._config.bridge.manual
        return switch is not None and (await self._devices.read([switch]))[switch].value != 0
