"""State as named arrays and plain values, which is all that a snapshot ever holds."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

State = dict[str, Any]
"""Values are numpy arrays, JSON values, or further states."""

_PLAIN = frozenset({float, int, bool, str})


def stored(*names: str, **held_as: str) -> Mapping[str, str]:
    """Declare the names under which a `Stateful` is stored, and the attribute that holds each.

    The names are part of the store's format, and a test pins them. An attribute that is called
    something else is given as `stored_name="attribute"`, so renaming one changes no format.
    """
    return {name: name for name in names} | held_as


class Stateful:
    """An object whose whole memory is the attributes named in `STATE`.

    An attribute may be an array, a JSON value, a random generator, another `Stateful`, or a list
    of `Stateful` whose length the constructor fixes. What follows from the config is not state:
    restoring into an object built from a changed config keeps the learning and takes the change.
    """

    STATE: ClassVar[Mapping[str, str]] = stored()

    def state(self) -> State:
        """Return a copy that later steps leave untouched."""
        return {name: _save(getattr(self, held)) for name, held in self.STATE.items()}

    def restore(self, state: State) -> None:
        for name, held in self.STATE.items():
            setattr(self, held, _load(getattr(self, held), state[name]))


def _save(value: Any) -> Any:
    if type(value) in _PLAIN:  # most are, and this test is the quickest
        return value
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.ndarray):
        return value.copy(order="K")  # the layout decides the order of BLAS's sums
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, (list, tuple)):
        return [_save(item) for item in value]
    if isinstance(value, dict):
        return {key: _save(item) for key, item in value.items()}
    return value


def _load(current: Any, saved: Any) -> Any:
    if isinstance(current, Stateful):
        current.restore(saved)
    elif isinstance(current, np.random.Generator):
        current.bit_generator.state = saved
    elif isinstance(current, list) and current and isinstance(current[0], Stateful):
        for part, state in zip(current, saved, strict=True):
            part.restore(state)
    else:
        return _save(saved)
    return current
