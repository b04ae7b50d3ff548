"""The one array type that the arithmetic uses."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
