"""The paper's route: a hidden layer drawn at random, and output weights by ridge regression."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.identify.growth import random_units
from elmgen.identify.linear import equations, gram, solved
from elmgen.identify.network import Network, Terms
from elmgen.identify.prior import Style, seen_by
from elmgen.identify.samples import Samples, Spans
from elmgen.model.features import sigmoid

POOL = 96
RIDGES = (1e-9, 1e-6, 1e-4, 1e-2)


def random_networks(
    samples: Samples, terms: Terms, spans: Spans, sizes: Sequence[int], style: Style, rng: Generator
) -> Iterator[list[Network]]:
    """For each size, the most useful units of one random pool, with each ridge."""
    n_outputs, rows = len(samples.output_names), equations(samples, terms, spans)
    x, slope = rows[:, : len(terms)], rng.choice([1.2, 3.0, 10.0] if style.sharp else [0.3, 0.6, 1.2])
    pool = random_units(
        x, seen_by(style, samples, terms), max(POOL, 2 * max(sizes)), (slope / 2, slope * 2), rng
    )
    units = sigmoid(x @ pool[:, :-1].T + pool[:, -1])
    # One filter only: it is the observer that the `filtered` learner has.
    sums = gram(np.hstack([units, rows]), rng.choice([0.0, 0.5, 0.8, 0.95]), order=1)
    order = by_usefulness(sums, len(pool), n_outputs, max(sizes))
    for size in sizes:
        kept = [*order[:size], *range(len(pool), len(sums))]
        is_unit = (np.arange(len(kept) - n_outputs) < size).astype(float)
        fits = (solved(sums[np.ix_(kept, kept)], n_outputs, ridge * is_unit)[0] for ridge in RIDGES)
        yield [Network(terms, pool[order[:size]], weights) for weights in fits]


def by_usefulness(sums: Array, n_pool: int, n_outputs: int, count: int) -> list[int]:
    """Forward selection: each unit is the one that best explains what the skip terms and the others leave."""
    left, floor = sums.copy(), 1e-9 * np.diag(sums) + 1e-18

    def take_out(column: int) -> None:
        left[:] -= np.outer(left[column], left[column]) / (abs(left[column, column]) + floor[column])

    for column in range(n_pool, len(sums) - n_outputs):
        take_out(column)
    chosen: list[int] = []
    for _ in range(count):
        spreads = np.abs(np.diag(left)) + floor
        gains = (left[:n_pool, -n_outputs:] ** 2 / spreads[-n_outputs:]).sum(axis=1) / spreads[:n_pool]
        gains[chosen] = -1.0
        chosen.append(int(np.argmax(gains)))
        take_out(chosen[-1])
    return chosen
