"""A data set in scaled units, and the stretches of it that candidates are fitted and judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.missing import Mask
from elmgen.identify.network import Terms
from elmgen.identify.statistics import noise_level
from elmgen.identify.weighting import Weighting, weighting_of

Spans = NDArray[np.int64]
"""A row for each stretch: its first row, and its length. None crosses from one record into the next."""
Rows = NDArray[np.int64]

SHORTEST_WARM_UP = 8


@dataclass(frozen=True)
class Samples:
    """Records one after another. Each starts with rows that serve only as history."""

    u: Array
    y: Array
    target: Array
    """What the model should give: y, or y without its noise where the plant was simulated."""
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    warm_up: int
    """The rows before a forecast in which a filter finds its state."""
    margins: Array | None = None
    """Each reading's trapezoid less its target, which is a guess where it is clipped. None if exact."""
    stops: Array | None = None
    """For each output, the least and the most that a free run can reach. Jacobians ignore them."""
    missing: Mask | None = None
    """Shaped like y, and true where y is an estimate and no reading. None if all are readings."""
    firsts: tuple[int, ...] = ()
    """The first row of each record that has a history."""
    states: Array | None = None
    """A column for each hidden state: the fitted model's own filtered estimate, scaled."""

    @property
    def readings(self) -> Array:
        """y, with NaN where it was not read."""
        return self.y if self.missing is None else np.where(self.missing, np.nan, self.y)

    @cached_property
    def weighting(self) -> Weighting | None:
        return (
            None
            if self.margins is None and self.missing is None
            else weighting_of(self.readings, self.margins)
        )

    @cached_property
    def intervals(self) -> tuple[Array, Array, Array]:
        """The least and the most value that fits each target, and how far it is trusted."""
        if self.weighting is None:
            return self.target, self.target, np.ones_like(self.target)
        least, most, trust = self.weighting
        return self.target - most, self.target - least, trust

    @property
    def n_outputs(self) -> int:
        return len(self.output_names)

    def warm_up_for(self, horizon: int) -> int:
        """Short forecasts are many, and could not each afford the whole of it."""
        return min(self.warm_up, max(SHORTEST_WARM_UP, 2 * horizon))

    def signal(self, name: str) -> Array:
        if name in self.output_names:
            return self.target[:, self.output_names.index(name)]
        return self.u[:, self.input_names.index(name)]

    def regressors(
        self, terms: Terms, rows: Rows, names: Sequence[str] = (), states: Array | None = None
    ) -> Array:
        """The columns of `states`, which have these names, take the data's place in these rows."""
        signals = {term.signal: self.signal(term.signal) for term in terms if term.signal not in names}
        for i, name in enumerate(names):
            assert states is not None
            signals[name] = self.signal(name).copy() if name in self.output_names else np.zeros(len(self.u))
            signals[name][rows] = states[:, i]
        x = np.empty((len(rows), len(terms)))
        for column, term in zip(x.T, terms, strict=True):
            signal = signals[term.signal]
            column[:] = signal[rows - term.lag]
            if term.difference_gain is not None:
                column[:] = term.difference_gain * (column - signal[rows - term.lag - 1])
        return x

    def noise_level(self, spans: Spans) -> Array:
        """At most the standard deviation of each sensor's noise, by its readings in these spans."""
        readings = self.readings
        return noise_level(*(readings[start : start + length] for start, length in spans.tolist()))

    def changes(self, rows: Rows) -> Array:
        return self.target[rows] - self.target[rows - 1]


def size_of(spans: Spans) -> int:
    return int(spans[:, 1].sum())


def rows_of(spans: Spans) -> Rows:
    starts, lengths = spans.T
    return np.asarray(np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum()))


def spans_of(rows: Rows) -> Spans:
    """Of rows in rising order."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
    return np.column_stack([rows[firsts], np.diff(firsts, append=len(rows))])


def cut(spans: Spans, length: int) -> Spans:
    """Into runs of at most this length, which are equal within a span."""
    runs = []
    for start, size in spans.tolist():
        edges = np.linspace(start, start + size, -(-size // length) + 1).round().astype(np.int64)
        runs.append(np.column_stack([edges[:-1], np.diff(edges)]))
    return np.concatenate(runs)


def thinned(spans: Spans, rows: int) -> Spans:
    """About this many rows, in whole spans taken evenly from all of them."""
    count = max(1, round(len(spans) * rows / size_of(spans)))
    if count >= len(spans):
        return spans
    return np.take(spans, ((np.arange(count) + 0.5) * len(spans) / count).astype(int), axis=0)


def telling_runs(samples: Samples, runs: Spans, rows: int) -> Spans:
    """`thinned`, but keeping the runs that reach furthest: a model is weakest where it has seen least."""
    even = thinned(runs, rows)
    if len(even) == len(runs):
        return runs
    outputs, firsts = samples.target[rows_of(runs)], np.cumsum(runs[:, 1]) - runs[:, 1]
    reaches = np.hstack([np.minimum.reduceat(outputs, firsts), -np.maximum.reduceat(outputs, firsts)])
    each = max(1, len(even) // (4 * reaches.shape[1]))
    furthest = runs[np.argsort(reaches, axis=0, kind="stable")[:each].ravel()]
    return np.unique(np.vstack([thinned(runs, rows * 3 // 4), furthest]), axis=0)
