"""The learners' continuous-time settings, as constants for one sample period."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from elmgen.arrays import Array


class DiscreteLaw(NamedTuple):
    decay: Array
    """a = expm(A dt)"""
    gain: Array
    """G = gain dt psi, with psi = inv(A) (a - I)"""


def is_diagonal(matrix: Array) -> bool:
    return not np.any(matrix - np.diag(np.diag(matrix)))


def discrete_law(A: Array, gain: float, dt: float) -> DiscreteLaw:
    if is_diagonal(A):
        rates = np.diag(A)
        decay, psi = np.diag(np.exp(rates * dt)), np.diag(np.expm1(rates * dt) / rates)
    else:
        from scipy.linalg import expm

        n = len(A)
        both = expm(np.block([[A, np.eye(n)], [np.zeros((n, 2 * n))]]) * dt)
        decay, psi = both[:n, :n], both[:n, n:]
    return DiscreteLaw(portable(decay), portable(gain * dt * psi))


def portable(values: Array) -> Array:
    """Without the last bits, in which maths libraries differ, so that a design gives the same C anywhere."""
    mantissa, exponent = np.frexp(np.where(np.abs(values) < 1e-30, 0.0, values))
    return np.asarray(np.ldexp(np.round(mantissa * 2.0**40) / 2.0**40, exponent))


def rounded(values: ArrayLike, digits: int = 3) -> Array:
    """To a few digits, for a file that people read."""
    exact = np.asarray(values, float)
    return np.array([float(f"{value:.{digits}g}") for value in exact.ravel()]).reshape(exact.shape)
