"""SysIdentPy's FROLS, with lags, degree, size and u[k] chosen on the end of the training record."""

import itertools
import math
import warnings
from functools import partial

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

from ..problem import Array, Declined, Log, Model, Training, relative_error

LAGS_AND_DEGREES = ((2, 1), (4, 1), (8, 1), (2, 2), (3, 2), (5, 2), (2, 3), (3, 3), (4, 3))
TERMS = (5, 8, 12, 20, 35)
JUDGED_ROWS = 8000


def fit(training: Training, seed: int) -> Model:
    if len(training.logs) > 1 or training.logs[0].y.shape[1] > 1:
        raise Declined("it takes one record of one output")
    (fitted,), (held_out,) = training.split()

    def validation_error(settings: tuple[int, int, int, int]) -> float:
        return relative_error(_fitted(fitted, *settings), [held_out.rows(0, JUDGED_ROWS)], training.warm_up)

    grid = [
        (direct, lags, degree, n_terms)
        for direct, (lags, degree), n_terms in itertools.product((0, 1), LAGS_AND_DEGREES, TERMS)
        if n_terms <= math.comb((1 + fitted.u.shape[1]) * lags + degree, degree)
    ]
    with warnings.catch_warnings(action="ignore"):
        best = min(grid, key=validation_error)
        return Model(_fitted(training.logs[0], *best), "{1} lags, degree {2}, {3} terms".format(*best))


def _fitted(log: Log, direct: int, lags: int, degree: int, n_terms: int) -> partial[Array]:
    n_inputs = log.u.shape[1]
    model = FROLS(
        ylag=lags,
        xlag=lags if n_inputs == 1 else [list(range(1, lags + 1))] * n_inputs,
        order_selection=False,
        n_terms=n_terms,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    # Its lags start at 1, so the direct term is had by moving the input a row up.
    return partial(_free_run, model.fit(X=np.roll(log.u, -direct, axis=0), y=log.y), direct)


def _free_run(model: FROLS, direct: int, u: Array, warm_up: Array) -> Array:
    start = len(warm_up) - model.max_lag
    return model.predict(X=np.roll(u, -direct, axis=0)[start:], y=warm_up[start:])[model.max_lag :]
