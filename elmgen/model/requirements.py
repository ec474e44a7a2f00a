"""What any part of a design must hold to, with the complaint if it does not."""

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.parts import Covariance

MAX_VALUE = 1e30
"""Every constant has to fit a float32, with room to compute."""
MAX_WINDOW = 4096
MAX_REGRESSORS = 128
MAX_HIDDEN = 256
MAX_FEATURES = MAX_HIDDEN + MAX_REGRESSORS + 1


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise InputError(complaint)


def check_array(name: str, values: Array, *shape: int) -> None:
    require(values.shape == shape, f"{name} must have the shape {shape}, not {values.shape}")
    require((np.abs(values) < MAX_VALUE).all(), f"{name} must hold finite numbers below {MAX_VALUE:g}")


def check_widths(name: str, values: Array, *shape: int) -> None:
    check_array(name, values, *shape)
    require((values >= 0).all(), f"{name} must not be negative")


def check_positive(name: str, values: Array, *shape: int) -> None:
    check_array(name, values, *shape)
    require((values > 1 / MAX_VALUE).all(), f"{name} must be positive")


def check_window(name: str, samples: int) -> None:
    require(
        1 <= samples <= MAX_WINDOW and samples.bit_count() == 1,
        f"{name} must be a power of two, from 1 to {MAX_WINDOW}",
    )


def check_covariance(name: str, covariance: Covariance, n: int) -> None:
    check_array(f"{name}.unit_upper", covariance.unit_upper, n * (n - 1) // 2)
    check_positive(f"{name}.diagonal", covariance.diagonal, n)
