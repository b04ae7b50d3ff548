"""All that is kept of a plant's data: sums of products of its rows, which fade with age."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful, stored

MEMORY = 3000
"""In steps of ordinary activity."""
RECENT_MEMORY = 120
"""The steps by which a change of plant is judged."""


class Moments(Stateful):
    """A row starts in `recent`, and passes little by little into the past. `total` holds both."""

    STATE = stored("total", "count", "recent", "recent_count")

    def __init__(self, width: int) -> None:
        self.total, self.recent = np.zeros((width, width)), np.zeros((width, width))
        self.count = self.recent_count = 0.0

    def add(self, products: Array, rows: int, pace: float) -> None:
        """Take a block. At a `pace` below one, the past gains less, and fades less."""
        fading, staying = math.exp(-pace * rows / MEMORY), math.exp(-rows / RECENT_MEMORY)
        carried = pace * (1 - staying) + staying - fading
        self.total = fading * self.total + carried * self.recent + products
        self.count = fading * self.count + carried * self.recent_count + rows
        self.recent = staying * self.recent + products
        self.recent_count = staying * self.recent_count + rows

    def forget(self) -> None:
        """Keep no more of the past than there is of the recent rows."""
        kept = RECENT_MEMORY / MEMORY
        self.total = kept * self.total + (1 - kept) * self.recent
        self.count = kept * self.count + (1 - kept) * self.recent_count
