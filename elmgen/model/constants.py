"""The sizes and numbers that a part of a design hands to the C."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array

INPUTS, OUTPUTS, STATES = ("n_inputs",), ("n_outputs",), ("n_states",)
FEATURES, CONDITIONS = ("n_features",), ("n_conditions",)


class Size(NamedTuple):
    name: str
    value: int
    largest: int
    meaning: str


class Constant(NamedTuple):
    name: str
    value: Array | float | int
    meaning: str
    shape: tuple[str, ...] = ()
    """The names of its sizes."""

    @property
    def is_count(self) -> bool:
        return np.asarray(self.value).dtype.kind in "iu"


def triangle(n: int) -> int:
    """The entries above the diagonal of an n by n matrix."""
    return n * (n - 1) // 2
