"""The data's rows, put through the C of a design just as the chip would see them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.samples import Samples, Spans, rows_of
from elmgen.identify.split import Split
from elmgen.model.design import Design
from elmgen.model.scaling import Scaling
from elmgen.model.sensors import within_rails
from elmgen.model.status import Status
from elmgen.native.identifier import Identifier

WARM_UP = 50


class Stretch(NamedTuple):
    """Arguments of `step`, in engineering units. The first rows only fill the history."""

    u: Array
    y: Array
    target: Array
    lead: int


class Replay:
    """Errors are scaled, with a row a sample. A clipped reading counts as a bound."""

    def __init__(self, split: Split, spans: Spans, design: Design, samples: Samples | None = None) -> None:
        """`samples` may be those of a plant that has changed."""
        inputs, self._outputs = Scaling(design.inputs), Scaling(design.outputs)
        samples = samples or split.samples
        longest_lead, readings = min(split.max_lag, design.warm_up + WARM_UP), samples.readings
        self._weighting = samples.weighting and samples.weighting.at(rows_of(spans))
        self._noise, self._readings = (
            values[rows_of(spans)] for values in (readings - samples.target, readings)
        )
        self._measured = np.where([output.measured for output in design.outputs], 1.0, np.nan)
        self.rows, self.stretches = len(self._noise), []
        for start, length in spans.tolist():
            lead = _unpadded(split.samples, start, longest_lead)
            rows = np.arange(start - lead, start + length)
            u = inputs.unscale(samples.u[rows - design.input_lag, :-1])
            y, target = self._outputs.unscale(readings[rows]), self._outputs.unscale(samples.target[rows])
            self.stretches.append(Stretch(u, within_rails(design, y), target[lead:], lead))
        self._filled = [
            self._outputs.unscale(samples.y[start - 1 : start + n]) for start, n in spans.tolist()
        ]

    def one_step(self, model: Identifier, learning: bool) -> Array:
        return self._errors(
            [model.run(*self._warmed(model, s, learning)).predictions for s in self.stretches]
        )

    def innovations(self, model: Identifier, learning: bool) -> Array:
        """Against the readings, and NaN where the chip has none or is still warming up."""
        runs = [model.run(*self._warmed(model, s, learning)) for s in self.stretches]
        errors = (self._errors([run.predictions for run in runs]) + self._noise) * self._measured
        errors[np.concatenate([run.flags for run in runs]) & Status.WARMING_UP != 0] = np.nan
        return np.asarray(errors)

    def free_run(self, model: Identifier, horizon: int, learning: bool = False) -> Array:
        """Of forecasts of `horizon` rows at a time, each from the past alone."""
        return self._errors(self.forecasts(model, horizon, learning))

    def misses(self, model: Identifier, horizon: int, learning: bool) -> Array:
        """The same against the readings, even where the truth is known."""
        return self.free_run(model, horizon, learning) + np.nan_to_num(self._noise)

    def forecasts(self, model: Identifier, horizon: int, learning: bool = False) -> list[Array]:
        """For each stretch, in engineering units."""
        return [model.free_runs(*self._warmed(model, s, learning), horizon) for s in self.stretches]

    def pauses(self, model: Identifier, every: int) -> Iterator[tuple[Array, Array]]:
        """Lets the model learn through the rows. Before every so many, yields their inputs and readings."""
        for stretch in self.stretches:
            u, y = self._warmed(model, stretch, True)
            for start in range(0, len(y), every):
                yield (rows := (u[start : start + every], y[start : start + every]))
                model.run(*rows)

    def with_stuck_sensors(self, model: Identifier) -> Array:
        """The innovations, had each sensor kept to its mean."""
        stuck = np.nanmean(self._outputs.unscale(self._readings), axis=0)
        runs = (
            self._warmed(model, s._replace(y=np.tile(stuck, (len(s.y), 1))), False) for s in self.stretches
        )
        return np.asarray(
            (stuck - np.vstack([model.run(*run).predictions for run in runs])) / self._outputs.half_range
        )

    def holding_last(self, horizon: int) -> Array:
        """The errors of repeating the last reading for this many samples."""
        return self._errors([y[np.arange(len(y) - 1) // horizon * horizon] for y in self._filled])

    @staticmethod
    def _warmed(model: Identifier, stretch: Stretch, learning: bool) -> tuple[Array, Array]:
        model.reset_history()
        model.set_learning(False)
        model.run(stretch.u[: stretch.lead], stretch.y[: stretch.lead])
        model.set_learning(learning)
        return stretch.u[stretch.lead :], stretch.y[stretch.lead :]

    def _errors(self, predictions: list[Array]) -> Array:
        gaps = [stretch.target - found for stretch, found in zip(self.stretches, predictions, strict=True)]
        scaled = np.nan_to_num(np.concatenate(gaps) / self._outputs.half_range, nan=1e9).clip(-1e9, 1e9)
        return self._weighting.errors(scaled) if self._weighting else np.asarray(scaled)


def last_rows(spans: Spans, rows: int) -> Spans:
    starts, lengths = spans.T
    kept = np.clip(rows - (lengths.sum() - np.cumsum(lengths)), 0, lengths)
    return np.asarray(np.column_stack([starts + lengths - kept, kept])[kept > 0])


def _unpadded(samples: Samples, start: int, lead: int) -> int:
    """Of the rows before `start`, those that are no mere copies of a record's first. A plant that stood so
    still under its input would look like one that has changed."""
    before = np.hstack([samples.u[start - lead : start, :-1], samples.y[start - lead : start]])
    return lead + 1 - int(np.cumprod((before == before[0]).all(axis=1)).sum())
