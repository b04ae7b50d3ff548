"""The `[controller]` tables of the papers' kinds."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pronc_control.learner import LearnerOptions
from pronc_control.settings import Settings

MAX_STATES = 64
MAX_REGRESSORS = 768
"""The most that `memory` times the number of inputs, or of outputs, may be."""

Entry = Annotated[float, Field(ge=-1e12, le=1e12)]
Row = Annotated[tuple[Entry, ...], Field(min_length=1, max_length=MAX_STATES)]
Matrix = Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_STATES)]
Constant = Annotated[float, Field(ge=1e-12, le=1e12)]

_THEORY_ONLY = (
    "horizon",
    "lipschitz",
    "cost_bound",
    "radius",
    "smoothness",
    "excitation",
    "step_size",
    "perturbation",
)
_KINDS_THAT_READ = {
    "learners": ("combine", "pbgd", "select"),
    "meta_scale": ("combine", "pbgd", "select"),
    "meta": ("select",),
    "variant": ("curvature",),
    "smoothness": ("curvature",),
    "excitation": ("curvature",),
    "step_size": ("bgd", "combine", "pbgd", "select"),
    "perturbation": ("bgd", "combine", "pbgd", "select"),
}


class ModelSettings(Settings):
    """x' = A x + B (u - nominal) and y = C x, in engineering units and without the baseline."""

    A: Matrix
    B: Matrix
    C: Matrix


class PaperOptions(LearnerOptions):
    """docs/papers.md explains each option."""

    kind: Literal["combine", "select", "bgd", "pbgd", "curvature"]
    tuning: Literal["practical", "theory"] = "practical"
    model: ModelSettings | None = None
    lags: int = Field(3, ge=1, le=12)
    memory: int | None = Field(None, ge=1, le=128)
    probe_steps: int | None = Field(None, ge=20, le=10**9)
    restart_every: int | None = Field(None, ge=100, le=10**12)

    learners: int | None = Field(None, ge=1, le=32)
    meta_scale: Constant = 1.0
    meta: Literal["exp3-ix", "exp3"] = "exp3-ix"
    variant: Literal["smooth", "lipschitz"] = "smooth"

    horizon: int = Field(100_000, ge=100, le=10**9)
    lipschitz: Constant = 1.0
    cost_bound: Constant = 1.0
    radius: Constant = 1.0
    smoothness: Constant = 1.0
    excitation: Constant = 1.0
    step_size: Constant | None = None
    perturbation: Constant | None = None

    @property
    def theory_horizon(self) -> int:
        """T: a restart begins a new horizon."""
        return min(self.horizon, self.restart_every or self.horizon)

    @property
    def theory_memory(self) -> int:
        """H = Theta(log T), as in Lemma 1 of PRONC."""
        return self.memory or math.ceil(2 * math.log(self.theory_horizon))

    @model_validator(mode="after")
    def _every_option_has_an_effect(self) -> Self:
        for name, field in type(self).model_fields.items():
            if getattr(self, name) == field.default:
                continue
            if name in _THEORY_ONLY and self.tuning != "theory":
                raise ValueError(f'{name}: only tuning = "theory" uses it')
            if self.kind not in _KINDS_THAT_READ.get(name, (self.kind,)):
                raise ValueError(f"{name}: only {', '.join(_KINDS_THAT_READ[name])} can use it")
        if self.perturbation is not None and self.perturbation >= self.radius:
            raise ValueError(f"perturbation: must be below radius ({self.radius:g})")
        if self.probe_steps is not None and self.model is not None:
            raise ValueError("probe_steps: a plant whose model is given is not probed")
        if (self.probe_steps or 0) >= (self.restart_every or math.inf):
            raise ValueError("probe_steps: must be below restart_every, or control never starts")
        return self

    def check_fits(self, inputs: int, outputs: int) -> None:
        if self.tuning == "theory" and self.theory_memory * max(inputs, outputs) > MAX_REGRESSORS:
            most = MAX_REGRESSORS // max(inputs, outputs)
            raise ValueError(f"controller.memory: at most {most} for a plant of this size")
        if self.model is None:
            return
        states = len(self.model.A)
        shapes = {"A": (states, states), "B": (states, inputs), "C": (outputs, states)}
        for name, (rows, columns) in shapes.items():
            if [len(row) for row in getattr(self.model, name)] != [columns] * rows:
                raise ValueError(f"controller.model.{name}: needs {rows} rows of {columns} numbers")
