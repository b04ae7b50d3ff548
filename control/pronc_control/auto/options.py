"""The `[controller]` table of kind `auto`."""

from typing import Literal

from pronc_control.learner import LearnerOptions


class AutoOptions(LearnerOptions):
    kind: Literal["auto"] = "auto"
