"""The `[controller]` table of kind `auto`."""

from typing import Literal

from pydantic import Field

from pronc_control.learner import LearnerOptions


class AutoOptions(LearnerOptions):
    """Both are shares of the excess cost: the part of the cost that control could save."""

    kind: Literal["auto"] = "auto"
    probing: float = Field(default=0.25, ge=0, le=1)
    """What probing may add at first. It falls with age to a twenty-fifth of this."""
    wear: float = Field(default=0.05, gt=0, le=1)
    """What actuator movement is charged."""
