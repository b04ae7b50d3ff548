"""Which changes of config a running controller survives."""

from collections.abc import Iterator

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner


def conflicts(old: Config, new: Config) -> Iterator[str]:
    """Name each difference that would make what was learned under `old` wrong under `new`."""
    for key in ("inputs", "outputs", "context"):
        before, after = ([(s.name, s.unit) for s in getattr(c, key)] for c in (old, new))
        if [name for name, _ in before] != [name for name, _ in after]:
            yield f"{key} were {[name for name, _ in before]}, now {[name for name, _ in after]}"
            continue
        for (name, was), (_, unit) in zip(before, after, strict=True):
            if was and unit and was != unit:
                yield f"the unit of {name} was {was!r}, now {unit!r}"
    if old.period and new.period and old.period != new.period:
        yield f"period was {old.period:g}, now {new.period:g}"
    was, now = old.controller.model_dump(), new.controller.model_dump()
    for key in ["kind"] if was["kind"] != now["kind"] else was:
        if was[key] != now[key]:
            yield f"controller.{key} was {was[key]!r:.60}, now {now[key]!r:.60}"


def reconfigure(controller: Controller, config: Config) -> Controller:
    """Return a controller that goes on from this one under a config with no `conflicts`."""
    if controller.failsafe:
        controller.failsafe.catch_up()
    successor = Controller(config, build_learner)
    successor.restore(controller.state())
    for j, (old, new) in enumerate(zip(controller.config.outputs, config.outputs, strict=True)):
        if old.setpoint != new.setpoint:  # otherwise a target sent with a step stands
            successor.setpoint[j] = config.setpoint[j]
    if config.baseline != controller.config.baseline and successor.source is not None:
        successor.transfer.due = True
    return successor
