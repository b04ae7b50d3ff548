"""Bumpless transfer: a new mode or source starts from the last applied value."""

from pronc_control.state import Stateful, stored

FADE = 0.7
FADE_STEPS = 20


class Transfer(Stateful):
    """Adds the gap at the hand-over to the new source's actions, and lets it fade.

    An offset, unlike a blend, leaves the new source its whole feedback gain from its second
    step on, which an unstable plant needs.
    """

    STATE = stored("due", "offset", "age")

    def __init__(self) -> None:
        self.due = False
        """Set this to start the next action from the applied value."""
        self.offset: list[float] = []
        self.age = FADE_STEPS

    def cancel(self) -> None:
        self.due, self.age = False, FADE_STEPS

    def smooth(self, wanted: list[float], applied: list[float]) -> list[float]:
        if self.due:
            self.offset = [last - u for last, u in zip(applied, wanted, strict=True)]
            self.due, self.age = False, 0
            return applied
        if self.age >= FADE_STEPS:
            return wanted
        self.age += 1
        share = FADE**self.age
        return [u + share * gap for u, gap in zip(wanted, self.offset, strict=True)]
