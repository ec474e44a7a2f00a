"""The data as the search sees it: scaled, and split into rows to fit and rows held out."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from elmgen.arrays import Array
from elmgen.data.record import Dataset, Record
from elmgen.errors import InputError
from elmgen.identify.limits import Signals
from elmgen.identify.network import AGE
from elmgen.identify.samples import Samples, Spans, cut, rows_of, size_of, telling_runs
from elmgen.identify.statistics import memories, noise_level, rms
from elmgen.model.checks import MAX_LAG
from elmgen.model.scaling import Scaling

HELD_OUT = 0.25
LEAD_IN = 4
"""Rows at the start of each record that are history and no more."""
SPARE_ROWS = 0.05
OLDEST = 0.25
"""The age of the first row. It is small so that the prior allows only a gentle drift.

Age falls as a square, since a drift such as warming up settles.
"""
OBSERVED = 0.03
"""The share of the sensor's noise that an observer leaves. Less would chase errors that never show."""
MIN_SPAN = 6
MIN_ROWS = 40
MAX_ROWS = 100_000
"""A longer log is represented by stretches that hold this many rows."""


@dataclass(frozen=True)
class Study:
    samples: Samples
    fitted: Spans
    held_out: Spans
    whole: Spans
    """Both of them, joined again."""
    max_lag: int
    in_sequence: bool
    """The records follow each other in time, so a drift can be seen."""
    zeros: tuple[Array, Array]
    """Where the inputs and the outputs are zero, or the limit that is nearest to it."""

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
        for name in self.samples.places:
            signal = self.samples.signal(name)
            steps = signal[rows] - signal[rows - 1]
            found[name] = signal[rows].std(), np.sqrt(np.mean(steps**2)), np.abs(steps).max()
        return found

    @cached_property
    def noise(self) -> Array:
        """The standard deviation of each output's sensor noise. From a log it is an upper estimate."""
        y, target = self.samples.y, self.samples.target
        return self.samples.noise_level(self.whole) if y is target else rms((y - target)[rows_of(self.whole)])

    @property
    def horizon(self) -> int:
        """How far ahead a model is judged. With no input to follow, errors grow without end."""
        longest = int(self.held_out[:, 1].max())
        return longest if self.n_inputs else min(longest, max(4, 3 * min(self.memories)))

    @cached_property
    def held_out_rests(self) -> bool:
        """As after a single step: every output stays there within its noise, or 1% of its range."""
        held_out, whole = (self.samples.target[rows_of(spans)] for spans in (self.held_out, self.whole))
        is_simulated = self.samples.y is not self.samples.target
        noise = noise_level(held_out) if is_simulated else self.samples.noise_level(self.held_out)
        floor = np.maximum(2 * noise, np.ptp(whole, axis=0) / 100)
        return bool((held_out.std(axis=0) < np.minimum(floor, np.ptp(whole, axis=0) / 20)).all())

    def as_observed(self) -> "Study":
        """Where the whole state is measured, a forecast starts from an observer's estimate of it."""
        y, target = self.samples.y, self.samples.target
        return (
            self
            if y is target
            else replace(self, samples=replace(self.samples, y=target + OBSERVED * (y - target)))
        )

    def with_known_past(self, lag: int) -> "Study":
        """Without each record's first rows, whose history of this length is made up. A network would spend a
        unit on that fiction, which then fires when the plant comes near. Short records keep them."""

        def trimmed(spans: Spans) -> Spans:
            starts, lengths = spans.T
            is_cut = np.isin(starts, self.samples.firsts) & (lag <= SPARE_ROWS * lengths)
            skipped = max(lag - LEAD_IN, 0) * is_cut
            return np.column_stack([starts + skipped, lengths - skipped])

        return replace(
            self, fitted=trimmed(self.fitted), held_out=trimmed(self.held_out), whole=trimmed(self.whole)
        )

    def fitting_everything(self) -> "Study":
        return replace(self, samples=_aged(self.samples, self.whole), fitted=self.whole)


def usable(dataset: Dataset) -> list[Record]:
    return [record for record in dataset.records if len(record) >= LEAD_IN + MIN_SPAN]


def make_study(dataset: Dataset, inputs: Signals, outputs: Signals, least_lag: int = 0) -> Study:
    records = usable(dataset)
    if (rows := sum(map(len, records))) < MIN_ROWS:
        raise InputError(
            f"{dataset.source} has too few rows: {rows} in stretches of {LEAD_IN + MIN_SPAN} or more. "
            f"A design needs {MIN_ROWS}, and several hundred to be good."
        )
    max_lag = min(MAX_LAG, max(LEAD_IN, least_lag, rows // len(records) // 6))
    lengths = np.array([len(record) for record in records])
    spans = np.column_stack([np.cumsum(lengths + max_lag) - lengths + LEAD_IN, lengths - LEAD_IN])
    samples = replace(_joined(records, inputs, outputs, max_lag), firsts=tuple(spans[:, 0].tolist()))

    follows = [later.t[0] > earlier.t[-1] for earlier, later in pairwise(records)]
    experiment = np.cumsum([0, *np.logical_not(follows)])
    if size_of(spans) > MAX_ROWS * 1.25:
        stretches = telling_runs(samples, cut(spans, MAX_ROWS // 12), MAX_ROWS)
        experiment = experiment[np.searchsorted(spans[:, 0], stretches[:, 0], side="right") - 1]
        spans = stretches
    fitted, held_out = _split(spans, experiment)
    zeros = (np.clip(Scaling(side).scale(np.zeros(len(side))), -1, 1) for side in (inputs, outputs))
    return Study(
        _aged(samples, fitted), fitted, held_out, spans, max_lag, all(follows), (next(zeros), next(zeros))
    )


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
    return Samples(u, y, target, *names, scaled, missing=missing if missing.any() else None)


def _split(spans: Spans, experiment: Spans) -> tuple[Spans, Spans]:
    """The end of each experiment is held out; of many short ones, every fourth."""
    groups = np.split(spans, np.flatnonzero(np.diff(experiment)) + 1)
    if len(groups) >= 8:
        fitted = [group for i, group in enumerate(groups) if i % 4 != 3]
        return np.concatenate(fitted), np.concatenate(groups[3::4])
    heads, tails = [], []
    for starts, lengths in (group.T for group in groups):
        room = int((1 - HELD_OUT) * lengths.sum()) - (np.cumsum(lengths) - lengths)
        kept = np.clip(room, 0, lengths)
        heads.append(np.column_stack([starts, kept])[kept > 0])
        tails.append(np.column_stack([starts + kept, lengths - kept])[kept < lengths])
    return np.concatenate(heads), np.concatenate(tails)


def _aged(samples: Samples, fitted: Spans) -> Samples:
    u = samples.u.copy()
    u[:, -1] = OLDEST * np.maximum(0.0, 1 - np.arange(len(u)) / fitted[-1].sum()) ** 2
    return replace(samples, u=u)
