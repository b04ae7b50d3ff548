"""Bumpless transfer: a new mode or source starts from the last applied value."""

from collections.abc import Sequence

from pronc_control.config import Input, Mode
from pronc_control.guard import NEVER
from pronc_control.state import Stateful, stored
from pronc_control.steps import Source

FADE = 0.7
FADE_STEPS = 20


class Transfer(Stateful):
    """Adds the gap at the hand-over to the new source's actions, and lets it fade.

    An offset, unlike a blend, leaves the new source its whole feedback gain from its second
    step on, which an unstable plant needs. An input with levels stands still for the first step
    too, but has no offset: rounded, that would switch it when neither source wants it to.
    """

    STATE = stored("source", "tenure", "mode", "due", "offset", "age")

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._continuous = [not signal.levels for signal in inputs]
        self.source: Source | None = None
        self.tenure = NEVER
        """For how many steps in a row `source` has acted."""
        self.mode: Mode | None = None
        """That of the last step."""
        self.due = False
        """Whether the next action starts from the applied value."""
        self.offset: list[float] = []
        self.age = FADE_STEPS

    def request(self) -> None:
        self.due = True

    def start(self, *, positions_known: bool) -> None:
        """Before the first action of all there is no source, and a switch has nothing to fade."""
        self.due = positions_known and any(self._continuous)

    def cancel(self) -> None:
        self.due, self.age = False, FADE_STEPS

    def hurry(self) -> None:
        """Let the next action, from any source, keep nothing of the last."""
        self.cancel()
        self.source = None

    def enter(self, mode: Mode) -> Mode | None:
        """Begin a step. If the mode has changed since the last, return the one that was left."""
        before, self.mode = self.mode, mode
        if before in (None, mode):
            return None
        self.due = True
        return before

    def record(self, source: Source) -> None:
        self.tenure = self.tenure + 1 if self.source in (None, source) else 1
        self.source = source

    def smooth(
        self, wanted: list[float], applied: list[float], commanded: list[float], source: Source
    ) -> list[float]:
        if source != self.source and self.source is not None and not self.due:
            if self.tenure == 1 and self.source not in ("safe", "manual"):
                # The last step stood still for a hand-over already. If sources that alternate
                # did so on every step, nothing would control the plant.
                self.cancel()
            else:
                self.due = True
                if {source, self.source} == {"learner", "baseline"}:
                    applied = commanded  # which keeps it there, though it rounds or has a floor
        if self.due:
            gaps = zip(applied, wanted, self._continuous, strict=True)
            self.offset = [last - u if fades else 0.0 for last, u, fades in gaps]
            self.due, self.age = False, 0
            return applied
        if self.age >= FADE_STEPS:
            return wanted
        self.age += 1
        share = FADE**self.age
        return [u + share * gap for u, gap in zip(wanted, self.offset, strict=True)]
