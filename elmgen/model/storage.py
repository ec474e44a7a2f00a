"""How the C of each number format keeps its weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.model.design import Design


class Storage(NamedTuple):
    dtype: np.dtype[Any]
    encoded: Callable[[Array], Array]
    decoded: Callable[[Array], Array]


def weight_storage(design: Design) -> Storage:
    dtype = np.dtype(design.real)
    return Storage(dtype, lambda values: values.astype(dtype), lambda stored: stored.astype(float))
