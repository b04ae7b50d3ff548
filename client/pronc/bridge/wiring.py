"""A bridge's file: a session's config, and a `[bridge]` table that ties it to registers."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from pronc.bridge.cost import Band, Deviation, Energy, Meter, Term
from pronc.bridge.registers import Register
from pronc_control.config import Config, Name
from pronc_control.settings import Settings


class Wiring(Settings):
    """The `[bridge]` table."""

    session: Name
    host: str = Field(min_length=1, max_length=253)
    port: int = Field(502, ge=1, le=65_535)
    unit_id: int = Field(1, ge=0, le=255)
    timeout: float = Field(1.0, gt=0, le=60)
    heartbeat: Register | None
    """Required, so that going without a watchdog is a decision: `heartbeat = "none"`."""
    claim: Register | None = None
    """Written with 1 while the bridge holds control, and with 0 otherwise."""
    manual: Register | None = None
    """The PLC's switch. Anything but 0 forbids the bridge to write an actuator."""
    read: dict[str, Register]
    """For inputs too: in shadow, the command register need not be what drives the plant."""
    write: dict[str, Register]
    setpoints: dict[str, Register] = Field(default_factory=dict)
    cost: tuple[Term, ...] = Field(min_length=1, max_length=100)

    @field_validator("heartbeat", mode="before")
    @classmethod
    def _register_or_none(cls, value: Any) -> Any:
        return None if value == "none" else value


class BridgeConfig(Config):
    period: float = Field(ge=0.001, le=86_400)
    mode: Literal["shadow"] = "shadow"
    bridge: Wiring

    def for_session(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Config.model_fields}

    @model_validator(mode="after")
    def _wiring_fits_the_plant(self) -> Self:
        for problems in (self._unwired(), self._unsafe_writes(), self._unsound_cost()):
            if problem := next(problems, None):
                raise ValueError(f"bridge.{problem}")
        return self

    def _unwired(self) -> Iterator[str]:
        for key, allowed, required in (
            ("read", self.signals, self.signals),
            ("write", self.inputs, self.inputs),
            ("setpoints", self.outputs, ()),
        ):
            names, wired = [signal.name for signal in allowed], getattr(self.bridge, key)
            for name in sorted(wired.keys() - names):
                yield f"{key}.{name}: is not one of {names}"
            for name in sorted({signal.name for signal in required} - wired.keys()):
                yield f"{key}: {name!r} has no register"

    def _unsafe_writes(self) -> Iterator[str]:
        wiring = self.bridge
        written = {f"write.{name}": register for name, register in wiring.write.items()}
        ends = {f"write.{signal.name}": (signal.low, signal.high) for signal in self.inputs}
        for key, register in (("heartbeat", wiring.heartbeat), ("claim", wiring.claim)):
            if register:
                written[key] = register
                ends[key] = (0, 1)
                if (register.scale, register.offset) != (1, 0):
                    yield f"{key}: takes no scale or offset"
        for key, register in written.items():
            if not register.is_writable:
                yield f"{key}: the {register.table} table cannot be written"
            low, high = ends[key]
            try:
                if register.encode(low, low, high) == register.encode(high, low, high):
                    yield f"{key}: low and high are the same raw value. Check its scale"
            except ValueError as error:
                yield f"{key}: {error}. Check its type and scale"

        watched = {f"read.{s.name}": wiring.read[s.name] for s in (*self.outputs, *self.context)}
        watched |= {f"setpoints.{name}": register for name, register in wiring.setpoints.items()}
        watched |= {f"cost[{i}]": t for i, t in enumerate(wiring.cost) if isinstance(t, Meter)}
        watched |= {"manual": wiring.manual} if wiring.manual else {}
        for (key, register), (other, neighbour) in combinations((written | watched).items(), 2):
            if key in written and register.overlaps(neighbour):
                yield f"{key}: writing {register} would overwrite {other} at {neighbour}"

    def _unsound_cost(self) -> Iterator[str]:
        names = [signal.name for signal in self.signals]
        targeted = {s.name for s in self.outputs if s.setpoint is not None}
        targeted |= self.bridge.setpoints.keys()
        for index, term in enumerate(self.bridge.cost):
            if isinstance(term, Meter):
                continue
            if term.signal not in names:
                yield f"cost[{index}].signal: {term.signal!r} is not one of {names}"
            if isinstance(term, Energy) and isinstance(term.price, str) and term.price not in names:
                yield f"cost[{index}].price: {term.price!r} is not a number or one of {names}"
            if isinstance(term, Deviation) and term.target is None and term.signal not in targeted:
                yield f"cost[{index}]: needs a target, because {term.signal!r} has no setpoint"
        watched = {t.signal for t in self.bridge.cost if isinstance(t, Deviation | Band)}
        priced = any(signal.name in watched for signal in self.outputs)
        limited = any(s.low is not None or s.high is not None for s in self.outputs)
        if not (priced or limited):
            yield (
                "cost: counts only energy, and no output has limits, so the controller would learn "
                "to switch the plant off. Add a band or an error term on an output, or give the "
                "outputs low and high"
            )
