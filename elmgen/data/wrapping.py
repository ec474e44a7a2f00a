"""Angles and counters, whose readings roll over. Each array is one signal, with NaN where it is not read."""

import numpy as np

from elmgen.arrays import Array

ROUNDING = 1e-4
"""The share of a span by which readings may overshoot it, as 3.1416 does pi."""


def roll_over(readings: Array, span: float) -> tuple[float, float]:
    """Where they roll over. Both ends may occur, so 0 to 359, 0 to 360 and 1 to 360 are all (0, 360)."""
    least, most = float(np.nanmin(readings)), float(np.nanmax(readings))
    for low in (0.0, -span / 2, -span):
        if low - ROUNDING * span * bool(low) <= least and most <= low + span * (1 + ROUNDING):
            return low, low + span
    return least, least + span


def wrapped(values: Array, low: float, high: float) -> Array:
    # Unlike a remainder, this leaves every digit of a value that is in range.
    return values - (high - low) * np.floor((values - low) / (high - low))


def shortest(differences: Array, span: float) -> Array:
    """Each difference, the short way round."""
    return wrapped(differences, -span / 2, span / 2)


def unwrapped(readings: Array, span: float) -> Array:
    """From one reading to the next, the signal is taken to move by less than half a span.

    Across a longer gap than usual, it is taken to keep about the speed that it has on either side.
    """
    rows = np.flatnonzero(~np.isnan(readings))
    if len(rows) < 2:
        return readings.copy()
    steps, intervals = np.diff(readings[rows]), np.diff(rows)
    usual, middles = intervals <= np.median(intervals), rows[1:] - intervals / 2
    speeds = np.interp(middles, middles[usual], (shortest(steps, span) / intervals)[usual])
    turns = np.zeros(len(readings))
    turns[rows[1:]] = np.round((speeds * intervals - steps) / span)
    return readings + span * np.cumsum(turns)
