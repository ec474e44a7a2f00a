"""Statistics of columns in which NaN stands for a missing value. Of a column with no other, they are 0."""

import numpy as np

from elmgen.arrays import Array


def known_rms(values: Array) -> Array:
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.asarray(np.sqrt(np.nansum(values**2, axis=0) / np.maximum(counts, 1)))


def known_peak(values: Array) -> Array:
    return np.asarray(np.nan_to_num(np.abs(values)).max(axis=0))
