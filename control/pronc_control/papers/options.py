"""The `[controller]` tables of the papers' kinds."""

from typing import Literal

from pronc_control.learner import LearnerOptions


class PaperOptions(LearnerOptions):
    kind: Literal["combine", "select", "bgd", "pbgd", "curvature"]
