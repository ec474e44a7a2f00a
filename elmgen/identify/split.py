"""The data as the search sees it: scaled, and split into folds for blocked cross-validation."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from elmgen.arrays import Array
from elmgen.data.record import Dataset, Record
from elmgen.errors import InputError
from elmgen.identify.folds import SHORTEST_REST, folds_of
from elmgen.identify.limits import Signals
from elmgen.identify.network import AGE
from elmgen.identify.samples import Samples, Spans, cut, rows_of, size_of, spans_of, telling_runs
from elmgen.identify.statistics import memories, noise_level, rms
from elmgen.model.checks import MAX_LAG
from elmgen.model.scaling import Scaling

LEAD_IN = 4
"""Rows at the start of each record that are history and no more."""
SPARE_ROWS = (0.05, 0.2)
"""The share of a record that may go to a warm-up, and to a dead time."""
OLDEST = 0.25
"""The age of the first row. It is small so that the prior allows only a gentle drift.

Age falls as a square, since a drift such as warming up settles.
"""
WARM_UP = 50
MIN_SPAN = 6
MIN_ROWS = 40
MAX_ROWS = 100_000
"""A longer log is represented by stretches that hold this many rows."""


@dataclass(frozen=True)
class Split:
    samples: Samples
    whole: Spans
    folds: tuple[Spans, ...]
    max_lag: int
    in_sequence: bool
    """The records follow each other in time, so a drift can be seen."""
    zeros: tuple[Array, Array]
    """Where the inputs and the outputs are zero, or the limit that is nearest to it."""
    divergence: int | None = None
    """For an unstable plant, the samples in which an error grows tenfold."""

    @property
    def held_out(self) -> Spans:
        """The fold that a design's scores are of."""
        return self.folds[0]

    @cached_property
    def fitted(self) -> Spans:
        return self.without(0)

    def without(self, fold: int) -> Spans:
        return spans_of(np.setdiff1d(rows_of(self.whole), rows_of(self.folds[fold]), assume_unique=True))

    @property
    def records(self) -> Spans:
        """Every row of each that has a history, whether it is used or not."""
        firsts, padding = np.array(self.samples.firsts), self.max_lag + WARM_UP + LEAD_IN
        return np.column_stack([firsts, np.diff(firsts, append=len(self.samples.u) + padding) - padding])

    @property
    def is_simulated(self) -> bool:
        return self.samples.y is not self.samples.target

    @property
    def n_inputs(self) -> int:
        return len(self.samples.input_names) - 1

    @property
    def n_outputs(self) -> int:
        return len(self.samples.output_names)

    @cached_property
    def memories(self) -> list[int]:
        return memories(self.samples.target[rows_of(self.whole)])

    @property
    def memory(self) -> int:
        return max(self.memories)

    @cached_property
    def spreads(self) -> dict[str, tuple[float, float, float]]:
        """For each signal: its standard deviation, the RMS of its steps, and its largest step."""
        rows, found = rows_of(self.whole), {}
        for name in self.samples.input_names + self.samples.output_names:
            signal = self.samples.signal(name)
            steps = signal[rows] - signal[rows - 1]
            found[name] = signal[rows].std(), np.sqrt(np.mean(steps**2)), np.abs(steps).max()
        return found

    @cached_property
    def noise(self) -> Array:
        """The standard deviation of each output's sensor noise. From a log it is an upper estimate."""
        if self.is_simulated:
            return rms((self.samples.y - self.samples.target)[rows_of(self.whole)])
        return self.samples.noise_level(self.whole)

    @property
    def horizon(self) -> int:
        """How far ahead a model is judged. With no input to follow, errors grow without end."""
        longest = min(int(self.held_out[:, 1].max()), self.divergence or MAX_ROWS)
        return longest if self.n_inputs else min(longest, max(4, 3 * min(self.memories)))

    @cached_property
    def held_out_rests(self) -> bool:
        """As after a single step: every output stays there within its noise, or 1% of its range."""
        held_out, whole = (self.samples.target[rows_of(spans)] for spans in (self.held_out, self.whole))
        noise = noise_level(held_out) if self.is_simulated else self.samples.noise_level(self.held_out)
        floor = np.maximum(2 * noise, np.ptp(whole, axis=0) / 100)
        return bool((held_out.std(axis=0) < np.minimum(floor, np.ptp(whole, axis=0) / 20)).all())

    def with_known_past(self, lag: int) -> "Split":
        """Without each record's first rows, whose warm-up and lags reach into a past that is made up.

        A network would spend a unit on that fiction. A short record gives up only a share of its rows.
        """
        firsts, lengths = self.records.T
        spare = np.clip(lag, SPARE_ROWS[0] * lengths, SPARE_ROWS[1] * lengths)
        skipped = np.minimum(lag + self.samples.warm_up, spare).astype(int)
        unknown = rows_of(np.column_stack([firsts, skipped]))

        def trimmed(spans: Spans) -> Spans:
            return spans_of(np.setdiff1d(rows_of(spans), unknown, assume_unique=True))

        return replace(self, whole=trimmed(self.whole), folds=tuple(map(trimmed, self.folds)))


def usable(dataset: Dataset) -> list[Record]:
    records = map(_without_padding, dataset.records)
    return [record for record in records if len(record) >= LEAD_IN + MIN_SPAN]


def _without_padding(record: Record) -> Record:
    """Less the rows at its end in which every signal is 0: a logger's padding, or a rest."""
    is_zero = np.count_nonzero(np.hstack([record.u, record.y]), axis=1) == 0
    n_zeros = int(np.cumprod(is_zero[::-1]).sum())
    return record[: len(record) - n_zeros] if n_zeros >= SHORTEST_REST else record


def make_split(dataset: Dataset, inputs: Signals, outputs: Signals, least_lag: int = 0) -> Split:
    records = usable(dataset)
    if (rows := sum(map(len, records))) < MIN_ROWS:
        raise InputError(
            f"{dataset.source} has too few rows: {rows} in stretches of {LEAD_IN + MIN_SPAN} or more. "
            f"A design needs {MIN_ROWS}, and several hundred to be good."
        )
    max_lag = min(MAX_LAG, max(LEAD_IN, least_lag, rows // len(records) // 6))
    lengths, padding = np.array([len(record) for record in records]), max_lag + WARM_UP
    spans = np.column_stack([np.cumsum(lengths + padding) - lengths + LEAD_IN, lengths - LEAD_IN])
    samples = replace(_joined(records, inputs, outputs, padding), firsts=tuple(spans[:, 0].tolist()))

    follows = [later.t[0] > earlier.t[-1] for earlier, later in pairwise(records)]
    experiment = np.cumsum([0, *np.logical_not(follows)])
    if size_of(spans) > MAX_ROWS * 1.25:
        stretches = telling_runs(samples, cut(spans, MAX_ROWS // 12), MAX_ROWS)
        experiment = experiment[np.searchsorted(spans[:, 0], stretches[:, 0], side="right") - 1]
        spans = stretches
    zeros = (np.clip(Scaling(side).scale(np.zeros(len(side))), -1, 1) for side in (inputs, outputs))
    folds = folds_of(samples, spans, experiment)
    return Split(_aged(samples, spans), spans, folds, max_lag, all(follows), (next(zeros), next(zeros)))


def _joined(records: list[Record], inputs: Signals, outputs: Signals, padding: int) -> Samples:
    """As on the chip, what came before a record's first row is taken to equal it."""

    def joined(parts: list[Array], signals: Signals) -> Array:
        padded = [piece for part in parts for piece in (np.repeat(part[:1], padding, axis=0), part)]
        return Scaling(signals).scale(np.concatenate(padded))

    u, y = joined([record.u for record in records], inputs), joined([record.y for record in records], outputs)
    truths = [record.truth for record in records if record.truth is not None]
    target = joined(truths, outputs) if len(truths) == len(records) else y
    names = (*(signal.name for signal in inputs), AGE), tuple(signal.name for signal in outputs)
    margins = [np.pad(r.margins, ((padding, 0), (0, 0), (0, 0))) for r in records if r.margins is not None]
    scaled = np.concatenate(margins) / Scaling(outputs).half_range[:, None] if margins else None
    missing = np.isnan(joined([record.readings for record in records], outputs))
    u = np.column_stack([u, np.zeros(len(u))])
    return Samples(u, y, target, *names, WARM_UP, scaled, missing=missing if missing.any() else None)


def _aged(samples: Samples, spans: Spans) -> Samples:
    u = samples.u.copy()
    u[:, -1] = OLDEST * np.maximum(0.0, 1 - np.arange(len(u)) / spans[-1].sum()) ** 2
    return replace(samples, u=u)
