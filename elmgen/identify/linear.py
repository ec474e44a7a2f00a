"""Linear ARX models: the baseline, the start of every network, and the cheap way to find a structure."""

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.free_run import FreeRuns, low_passed
from elmgen.identify.network import Network, Terms, linear_network
from elmgen.identify.prior import Style
from elmgen.identify.refine import Objective, refine
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.identify.statistics import geometric_mean

POLES = (0.0, 0.6, 0.9, 0.975)
"""Filtering both sides of a linear equation leaves it true, and takes the noise out of its regressors."""
MAX_REFINED_WEIGHTS = 160
"""Refinement's work grows with their square. Past this, least squares has to do."""


def equations(samples: Samples, terms: Terms, runs: Spans) -> Array:
    """A row a sample: the regressor, a 1, and the outputs' changes."""
    rows = rows_of(runs)
    return np.column_stack([samples.regressors(terms, rows), np.ones(len(rows)), samples.changes(rows)])


def gram(equations: Array, pole: float, order: int = 2) -> Array:
    for _ in range(order if pole else 0):
        equations = low_passed(equations, pole)
    settled = equations[min(round(3 * pole / (1 - pole)), len(equations) // 4) :]
    return settled.T @ settled / len(settled)


def solved(gram: Array, n_outputs: int, ridge: float | Array = 0.0) -> tuple[Array, Array]:
    """The least-squares weights for the last columns, and the mean squares that they leave."""
    normal, right = gram[:-n_outputs, :-n_outputs], gram[:-n_outputs, -n_outputs:]
    weights = np.linalg.solve(normal + np.diag(ridge + 1e-11 * np.diag(normal) + 1e-20), right)
    return np.asarray(weights), np.diag(gram[-n_outputs:, -n_outputs:] - right.T @ weights)


def fit_linear(samples: Samples, terms: Terms, spans: Spans, runs: Spans) -> Network:
    """Least squares over the spans, with the prefilter that does best on the runs, then refined on those."""
    n_outputs, rows = len(samples.output_names), equations(samples, terms, spans)
    starts = [linear_network(terms, solved(gram(rows, pole), n_outputs)[0]) for pole in POLES]
    free_runs = FreeRuns(samples, runs)
    best = min(starts, key=lambda network: geometric_mean(free_runs.rms(network)))
    if best.weights.size > MAX_REFINED_WEIGHTS:
        return best
    return refine(Objective(samples, runs, best, Style()), best, iterations=12)
