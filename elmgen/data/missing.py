"""Readings that a log lacks in rows whose inputs it has. Arrays have a column an output."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array

Mask = NDArray[np.bool_]

SHORTEST_OUTAGE = 32
OUTAGE_INTERVALS = 5
"""An outage is longer than that many rows, and than this many of a sensor's usual intervals."""


def interpolated(readings: Array) -> Array:
    """With straight lines in place of NaN, level at the ends. An output that is never read is 0."""
    filled = np.nan_to_num(readings)
    for column, missing in zip(filled.T, np.isnan(readings).T, strict=True):
        if missing.any() and not missing.all():
            column[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), column[~missing])
    return filled


def held(readings: Array) -> Array:
    """Each output's latest reading, or NaN before its first."""
    rows = np.where(np.isnan(readings), 0, np.arange(len(readings))[:, None])
    return np.take_along_axis(readings, np.maximum.accumulate(rows, axis=0), axis=0)


def between_outages(missing: Mask) -> Mask:
    """The rows in which each output is read, or lies between two readings with no outage."""
    covered = np.ones(len(missing), bool)
    for column in missing.T:
        if not len(read := np.flatnonzero(~column)):
            return ~covered
        intervals = np.diff(read)
        longest = max(SHORTEST_OUTAGE, OUTAGE_INTERVALS * np.median(intervals)) if len(intervals) else 0
        is_bridged = np.r_[False, intervals <= longest, False]
        covered &= ~column | is_bridged[np.cumsum(~column)]
    return covered


def missing_notes(names: Sequence[str], missing: Mask, place: Callable[[int], str]) -> Iterator[str]:
    for name, column in zip(names, missing.T, strict=True):
        if column.all():
            yield f"{name} has no readings."
        elif column.any():
            read = np.flatnonzero(~column)
            intervals = np.unique(np.diff(read))
            if len(intervals) == 1 and intervals[0] > 1:
                found = f"is read once in {intervals[0]} rows"
            else:
                first = place(int(column.argmax()))
                found = f"is read in {len(read):,} of {len(column):,} rows, and is first missing at {first}"
            yield f"{name} {found}. The rows between its readings count for their inputs."
