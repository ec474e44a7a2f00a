"""Where a fit begins: a linear model by least squares, or by a subspace method."""

from collections.abc import Iterator

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.network import Network, Terms
from elmgen.identify.prediction import low_passed
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.identify.split import Split
from elmgen.identify.structures import Structure
from elmgen.identify.subspace import stabilised, transition

POLES = (0.0, 0.6, 0.9, 0.975)
"""Filtering both sides of a linear equation leaves it true, and takes the noise out of its regressors."""
SUBSPACE_HORIZONS = (2, 6)
"""Times the least that can show the order."""
LONGEST_HORIZON = 50


def linear_starts(split: Split, structure: Structure, spans: Spans) -> Iterator[Network]:
    """One with hidden states has no weights of its inputs yet. Its forecasts are linear in those."""
    samples, terms, states = split.samples, structure.terms(split), structure.states(split)
    if not structure.order.hidden_states:
        columns = equations(samples, terms, spans)
        for pole in POLES:
            yield Network.linear(terms, states, solved(prefiltered(columns, pole), len(states)))
        return
    for factor in SUBSPACE_HORIZONS:
        horizon = min(int(factor * len(states) / split.n_outputs) + 2, LONGEST_HORIZON)
        if (matrix := transition(split, structure, spans, horizon)) is not None:
            matrix = matrix if split.divergence else stabilised(matrix)
            weights = np.zeros((len(terms) + 1, len(states)))
            weights[: len(states)] = matrix.T - np.eye(len(states))
            yield Network.linear(terms, states, weights)


def equations(samples: Samples, terms: Terms, spans: Spans) -> Array:
    """A row a sample: the regressor, a 1, and the outputs' changes."""
    rows = rows_of(spans)
    return np.column_stack([samples.regressors(terms, rows), np.ones(len(rows)), samples.changes(rows)])


def prefiltered(equations: Array, pole: float) -> Array:
    """Less the rows in which the filter settles."""
    settling = min(round(3 * pole / (1 - pole)), len(equations) // 4)
    return low_passed(low_passed(equations, pole), pole)[settling:]


def solved(equations: Array, n_right: int) -> Array:
    """The least-squares weights that give the last columns from the others."""
    sums = equations[:, :-n_right].T @ equations
    normal, right = np.hsplit(sums, [len(sums)])
    return np.asarray(np.linalg.solve(normal + np.diag(1e-11 * np.diag(normal) + 1e-20), right))
