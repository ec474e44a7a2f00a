"""Linear ARX by least squares. Its order and direct term are those with the best free run in validation."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..problem import Array, Log, Model, Training, relative_error

ORDERS = (1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 25, 30, 40, 50)


def fit(training: Training, seed: int) -> Model:
    fitted, held_out = training.split()

    def validation_error(structure: tuple[int, bool]) -> float:
        return relative_error(_fitted(fitted, *structure), held_out, training.warm_up)

    structures = [(n, direct) for n in ORDERS if n <= training.warm_up for direct in (False, True)]
    order, direct = min(structures, key=validation_error)
    return Model(_fitted(training.logs, order, direct), f"order {order}{', direct term' * direct}")


def _lagged(values: Array, lags: range, first: int) -> Array:
    return np.hstack([values[first - lag : len(values) - lag] for lag in lags])


def _forcing(u: Array, order: int, direct: bool, first: int) -> Array:
    return np.column_stack([_lagged(u, range(1 - direct, order + 1), first), np.ones(len(u) - first)])


def _fitted(logs: Sequence[Log], order: int, direct: bool) -> partial[Array]:
    rows = np.vstack(
        [
            np.hstack([_lagged(y, range(order, 0, -1), order), _forcing(u, order, direct, order)])
            for u, y in logs
        ]
    )
    scale = np.abs(rows).max(axis=0) + np.finfo(float).tiny
    weights = np.linalg.lstsq(rows / scale, np.vstack([log.y[order:] for log in logs]))[0] / scale[:, None]
    return partial(_free_run, *np.split(weights, [order * weights.shape[1]]), order, direct)


def _free_run(a: Array, b: Array, order: int, direct: bool, u: Array, warm_up: Array) -> Array:
    y = np.vstack([warm_up, _forcing(u, order, direct, len(warm_up)) @ b])
    for k in range(len(warm_up), len(y)):
        y[k] += y[k - order : k].ravel() @ a
    return y[len(warm_up) :]
