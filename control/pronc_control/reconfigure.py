"""Which changes of config a running controller survives."""

from collections.abc import Iterator, Sequence

from pronc_control.config import Config, Signal
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner


def conflicts(old: Config, new: Config) -> Iterator[str]:
    """Name each difference that would make what was learned under `old` wrong under `new`."""
    if _names(old.inputs) != _names(new.inputs):
        yield f"inputs were {_names(old.inputs)}, now {_names(new.inputs)}"
    if set(_names(old.outputs)).isdisjoint(_names(new.outputs)):
        yield f"outputs were {_names(old.outputs)}, now {_names(new.outputs)}"
    units = {signal.name: signal.unit for signal in old.signals}
    for signal in new.signals:
        if signal.unit and (unit := units.get(signal.name)) and unit != signal.unit:
            yield f"the unit of {signal.name} was {unit!r}, now {signal.unit!r}"
    if old.period and new.period and old.period != new.period:
        yield f"period was {old.period:g}, now {new.period:g}"
    was, now = old.controller.model_dump(), new.controller.model_dump()
    for key in ["kind"] if was["kind"] != now["kind"] else was:
        if was[key] != now[key]:
            yield f"controller.{key} was {was[key]!r:.60}, now {now[key]!r:.60}"


def relearns(old: Config, new: Config) -> bool:
    """Whether the learner's signals differ, so that a new one must learn from the history."""
    return _shape(old) != _shape(new)


def reconfigure(controller: Controller, config: Config) -> Controller:
    """Return a controller that goes on from this one under a config with no `conflicts`.

    If the change `relearns`, its learner is new.
    """
    if controller.recovery:
        controller.recovery.catch_up()
    successor = Controller(config, build_learner)
    successor.inherit(controller, learning=not relearns(controller.config, config))
    return successor


def _shape(config: Config) -> tuple[object, ...]:
    staged = [bool(signal.levels) for signal in config.inputs]
    return _names(config.outputs), _names(config.context), staged, config.period


def _names(signals: Sequence[Signal]) -> list[str]:
    return [signal.name for signal in signals]
