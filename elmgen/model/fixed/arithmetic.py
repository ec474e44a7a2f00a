"""The formats, and the few operations on them. Qn has n bits after the point, and `>>` rounds down."""

import math
from collections.abc import Iterable
from operator import mul
from typing import NamedTuple

SIGNAL_BITS = 13
"""Samples and features are Q13, in scaled units."""
ONE = 1 << SIGNAL_BITS
LARGEST = 32767
MISSING = -32768
"""Stands for a sample that is not a number."""
LIMIT = ONE + 8
"""The limits, with room for rounding."""
FAR = 2 * ONE - 1
"""Samples and predictions saturate here, so that the difference of any two fits 16 bits."""
WIDE_BITS = SIGNAL_BITS + 8
"""Predicted changes and the observer's error keep a byte more."""
WEIGHT_BITS = 30
"""Weights saturate at this power of two, and no update is larger than half of it."""
GAIN_BITS = 14
"""Of the adaptation gain."""


class Factor(NamedTuple):
    """mantissa / 2^shift"""

    mantissa: int
    shift: int


def factor(value: float) -> Factor:
    shift = 14 - math.floor(math.log2(value))
    return Factor(min(round(value * 2.0**shift), LARGEST), shift)


def shift_for(window: float) -> int:
    """The shift that comes nearest to a division by it."""
    return round(math.log2(window))


def wrapped(value: int, bits: int = 16) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def clamped(value: int, limit: int) -> int:
    return limit if value > limit else -limit if value < -limit else value


def dead_zone(value: int, width: int) -> int:
    return value - clamped(value, width)


def saturated_weight(value: int) -> int:
    return max(-(1 << WEIGHT_BITS), min(value, (1 << WEIGHT_BITS) - 1))


def half(shift: int) -> int:
    """What makes a shift round to the nearest."""
    return (1 << shift) >> 1


def rounded(value: int, shift: int) -> int:
    return (value + (1 << shift >> 1)) >> shift


def rescaled(value: int, shift: int) -> int:
    """value / 2^shift. A negative shift saturates at 2^30."""
    return value >> shift if shift >= 0 else clamped(value, 1 << (30 + shift)) << -shift


def dot(a: Iterable[int], b: Iterable[int]) -> int:
    return sum(map(mul, a, b))


RECIPROCALS = [round(2**22 / (divisor + 0.5)) for divisor in range(128, 256)]


def reciprocal(divisor: int) -> int:
    """2^22 / divisor to 0.4%, for a divisor of at least 128, with no division."""
    halvings = divisor.bit_length() - 8
    return RECIPROCALS[(divisor >> halvings) - 128] >> halvings
