"""The stored factors of P, to and from a square root S with P = S S'."""

from functools import cache

import numpy as np

from elmgen.arrays import Array
from elmgen.model.parts import Covariance


def square_root(covariance: Covariance) -> Array:
    n = len(covariance.diagonal)
    unit_lower = np.eye(n)
    unit_lower[np.tril_indices(n, -1)] = covariance.unit_upper
    return np.asarray(unit_lower.T * np.sqrt(covariance.diagonal))


def from_upper_root(root: Array) -> Covariance:
    pivots = np.diag(root)
    return Covariance((root / pivots).T[np.tril_indices(len(root), -1)], pivots**2)


def triangular(root: Array) -> Array:
    """The upper triangular S of the same P, from one of any shape: QR of its rows in reverse order."""
    n = len(root)
    return np.asarray(np.linalg.qr(root[::-1].T, mode="raw")[0][n - 1 :: -1, n - 1 :: -1] * _upper(n))


@cache
def _upper(n: int) -> Array:
    """np.triu costs more than the QR of a small matrix."""
    return np.triu(np.ones((n, n)))


def from_root(root: Array) -> Covariance:
    return from_upper_root(triangular(root))


def covering(one: Covariance, other: Covariance) -> Covariance:
    """No surer than either: along the axes on which both are diagonal, the larger of the two."""
    root = square_root(one)
    axes, ratios, _ = np.linalg.svd(np.linalg.solve(root, square_root(other)))
    return from_root(root @ axes * np.maximum(ratios, 1.0))


def isotropic(n_features: int, variance: float) -> Covariance:
    return from_upper_root(np.sqrt(variance) * np.eye(n_features))
