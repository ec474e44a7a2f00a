"""How much a miss counts against a model where the reading is imprecise or missing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.statistics import noise_level
from elmgen.model.trapezoids import blur


class Weighting(NamedTuple):
    """Arrays have a row a sample and a column an output. A gap is the target less the model's value."""

    least: Array
    most: Array
    """A gap between these is no error: beyond a rail, any value fits the reading."""
    trust: Array
    """Below 1 for a reading that is wider than most, and 0 for a missing one."""

    def at(self, rows: NDArray[np.int64]) -> "Weighting":
        """Readings count for the missing ones too, so an RMS over these rows is that of the readings."""
        least, most, trust = (values[rows] for values in self)
        return Weighting(least, most, trust * np.sqrt(len(rows) / np.maximum((trust > 0).sum(axis=0), 1)))

    def errors(self, gaps: Array) -> Array:
        return self.trust * (gaps - np.clip(gaps, self.least, self.most))


def weighting_of(readings: Array, margins: Array | None) -> Weighting:
    is_read = ~np.isnan(readings)
    if margins is None:
        return Weighting(np.zeros_like(readings), np.zeros_like(readings), is_read.astype(float))
    below, above = margins[..., 1], margins[..., 2]
    is_open, variances = is_read & (np.isinf(below) | np.isinf(above)), blur(margins)
    usual = np.nanmedian(np.where(is_read, variances, np.nan), axis=0)
    usual = np.maximum(usual, noise_level(readings) ** 2) + 1e-30
    trust = is_read * np.sqrt(usual / np.maximum(variances, usual))
    return Weighting(np.where(is_open, -above, 0.0), np.where(is_open, -below, 0.0), trust)
