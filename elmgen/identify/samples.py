"""A data set in scaled units, and the stretches of it that candidates are fitted and judged on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.missing import Mask
from elmgen.identify.network import Terms
from elmgen.identify.statistics import noise_level
from elmgen.identify.weighting import Weighting, anchors_of, weighting_of

Spans = NDArray[np.int64]
"""A row for each stretch: its first row, and its length. None crosses from one record into the next."""
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Samples:
    """Records one after another. Each starts with rows that serve only as history."""

    u: Array
    y: Array
    target: Array
    """What the model should give: y, or y without its noise where the plant was simulated."""
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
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
    def _anchors(self) -> Rows | None:
        return None if self.weighting is None else anchors_of(self.weighting, self.firsts)

    def anchored(self, runs: Spans) -> Spans:
        """Each run starts early enough to know its state. Of those that then start together, the longest."""
        if self._anchors is None:
            return runs
        starts, places = np.unique(self._anchors[runs[:, 0]], return_inverse=True)
        ends = np.zeros_like(starts)
        np.maximum.at(ends, places, runs.sum(axis=1))
        return np.column_stack([starts, ends - starts])

    @cached_property
    def places(self) -> dict[str, tuple[bool, int]]:
        """For each name, whether it is an input's, and its column."""
        inputs = {name: (True, i) for i, name in enumerate(self.input_names)}
        return inputs | {name: (False, i) for i, name in enumerate(self.output_names)}

    def signal(self, name: str) -> Array:
        is_input, column = self.places[name]
        return (self.u if is_input else self.y)[:, column]

    def regressors(self, terms: Terms, rows: Rows) -> Array:
        x = np.empty((len(rows), len(terms)))
        for column, term in zip(x.T, terms, strict=True):
            signal = self.signal(term.signal)
            column[:] = signal[rows - term.lag]
            if term.difference_gain is not None:
                column[:] = term.difference_gain * (column - signal[rows - term.lag - 1])
        return x

    def noise_level(self, spans: Spans) -> Array:
        """At most the standard deviation of each sensor's noise, by its readings in these spans."""
        readings = self.readings
        return noise_level(*(readings[start : start + length] for start, length in spans.tolist()))

    def changes(self, rows: Rows) -> Array:
        return self.y[rows] - self.y[rows - 1]


def size_of(spans: Spans) -> int:
    return int(spans[:, 1].sum())


def rows_of(spans: Spans) -> Rows:
    starts, lengths = spans.T
    return np.asarray(np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum()))


def cut(spans: Spans, length: int, overlap: int = 1) -> Spans:
    """Runs of at most this length that cover every row `overlap` times."""
    runs = []
    for start, size in spans.tolist():
        pieces = -(-size // length)
        for shift in range(overlap):
            inner = ((np.arange(pieces) + shift / overlap) * (size / pieces)).astype(np.int64)
            edges = start + np.unique([0, *inner, size])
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
