"""The second paper's route: Gaussian nodes go where the one-step error is worst, and fuzzy EM weighs them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from elmgen.identify.linear import equations, gram, solved
from elmgen.identify.network import Network, Terms
from elmgen.identify.prior import Style, seen_by
from elmgen.identify.random_layers import RIDGES
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.model.features import gaussians
from elmgen.model.fuzzy_em import fuzzy_em
from elmgen.model.rbf import Regression
from elmgen.model.trapezoids import exact

GROWN_ROWS = 1500
POLE = 0.8
"""Of a filter that takes the noise out of the regressors, as the `filtered` learner's does."""


def grown_networks(
    samples: Samples, terms: Terms, spans: Spans, sizes: Sequence[int], style: Style
) -> Iterator[list[Network]]:
    """For each size that the growth reaches: fuzzy EM's weights, and each ridge's on filtered rows."""
    n_outputs, rows = len(samples.output_names), equations(samples, terms, spans)
    some = slice(None, None, len(rows) // GROWN_ROWS + 1)
    skip, changes = np.hsplit(rows[some], [-n_outputs])
    readings = exact(changes) + (0.0 if samples.margins is None else samples.margins[rows_of(spans)[some]])
    seen = seen_by(style, samples, terms)
    solve = partial(fuzzy_em, weight_spread=1.0, rounds=10)
    growth = Regression(skip[:, :-1] * seen, readings, skip, solve).grown(max(sizes), style.outlier_test, 0.0)
    for layer, fits in growth:
        if (size := len(layer.centers)) in sizes:
            sums = gram(np.hstack([gaussians(layer, rows[:, : len(terms)]), rows]), POLE, order=1)
            is_unit = (np.arange(len(sums) - n_outputs) < size).astype(float)
            ridges = (solved(sums, n_outputs, ridge * is_unit)[0] for ridge in RIDGES)
            units = np.hstack([layer.weights, layer.centers])
            offers = (np.column_stack([fit.weights for fit in fits]), *ridges)
            yield [Network(terms, units, weights, gaussian=True) for weights in offers]
