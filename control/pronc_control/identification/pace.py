"""Each output's model, at a period that suits how fast that output answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_control.identification.model import Model
from pronc_control.identification.record import Record
from pronc_control.identification.response import GAIN_TOLERANCE, Shape, describe, is_within

MOST_STEPS = 20_000
"""To learn from. More would cost time and teach nothing."""
LONGEST_RESPONSE = 1000
SLOW = 40
"""Steps. An output whose quickest response takes longer is modelled at a longer period."""
FEWEST_COARSE_STEPS = 300


@dataclass(frozen=True)
class InputResponse:
    """The output's answer to a step of one input, in the model's steps."""

    values: Array
    shape: Shape
    gain_range: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return is_within(self.gain_range, self.shape.gain, GAIN_TOLERANCE)


class PacedModel:
    """A model whose step is `stride` rows of the record."""

    def __init__(self, training: Record, output: int, stride: int) -> None:
        self.stride = stride
        coarse, _ = training.coarsen(stride, through=len(training) - 1)
        self.record = coarse[coarse.busiest(MOST_STEPS)]
        """What it learned from."""
        self._model = Model(self.record, output)
        self.responses = [*_responses(self._model, min(2 * len(self.record), LONGEST_RESPONSE))]

    @property
    def is_brisk(self) -> bool:
        return any(r.is_clear and r.shape.lag + r.shape.dead_time <= SLOW for r in self.responses)

    def free_run(self, record: Record, start: int) -> Array:
        """Return the prediction for each row of the record, and NaN where there is none."""
        coarse, middles = record.coarsen(self.stride, through=start - 1)
        run = self._model.free_run(coarse, start // self.stride)
        return np.interp(np.arange(len(record)), middles, run)


def fit_at_its_pace(training: Record, output: int) -> PacedModel:
    """Lengthen the step until the response takes a moderate number of them, or rows run short.

    If no step makes any gain clear, the record's own stands.
    """
    models = [PacedModel(training, output, 1)]
    while not models[-1].is_brisk:
        steps = len(training) // models[-1].stride
        if steps < 2 * FEWEST_COARSE_STEPS:
            break
        stride = models[-1].stride * (2 if steps < MOST_STEPS else 4)
        models.append(PacedModel(training, output, stride))
    clear = [model for model in models if any(r.is_clear for r in model.responses)]
    return clear[-1] if clear else models[0]


def _responses(model: Model, length: int) -> Iterator[InputResponse]:
    """Compare the plausible responses after two lags, when most of the gain has shown.

    Later they fan out on slow modes that the model cannot judge. Those are left to `slow_mode`.
    """
    responses = model.step_response(length).T
    shapes = [*map(describe, responses)]
    steps = [min(math.ceil(shape.dead_time + 2 * shape.lag), length - 1) for shape in shapes]
    plausible = model.plausible_responses(steps).T
    for response, shape, step, others in zip(responses, shapes, steps, plausible, strict=True):
        low, high = np.quantile(others - response[step], [0.05, 0.95])
        yield InputResponse(response, shape, (shape.gain + float(low), shape.gain + float(high)))
