"""Estimates of missing readings from a pilot model, in place of straight lines.

No error is counted there, but free runs start from them, and a straight line has the wrong slope.
"""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.data.missing import interpolated
from elmgen.data.record import Dataset
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.limits import choose_limits
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.prior import Style
from elmgen.identify.race import HEAT_ROWS, HEAT_SIZES
from elmgen.identify.routes import Recipe, grown
from elmgen.identify.samples import Spans, cut
from elmgen.identify.study import LEAD_IN, Study, make_study, usable
from elmgen.identify.survey import survey
from elmgen.model.scaling import Scaling

ROUNDS = 2
FEW = 0.05
"""So small a share of missing readings is not worth a pilot fit."""
HORIZON = 512


def imputed(dataset: Dataset, options: Options) -> Dataset:
    """A fit and a reconstruction take turns. The held-out rows have no part in the fit."""
    if np.isnan(np.concatenate([record.readings for record in dataset.records])).mean(axis=0).max() < FEW:
        return dataset
    inputs, outputs = choose_limits(dataset, options)
    records = usable(dataset)
    for _ in range(ROUNDS):
        study = make_study(dataset, inputs, outputs, options.least_lag)
        starts = np.array(study.samples.firsts) - LEAD_IN
        spans = np.column_stack([starts + LEAD_IN, [len(record) - LEAD_IN for record in records]])
        y = Scaling(outputs).unscale(_reconstructed(study, spans, _pilot(study, dataset, options)))
        records = [
            record
            if record.missing is None
            else replace(record, y=np.where(record.missing, y[start : start + len(record)], record.y))
            for record, start in zip(records, starts, strict=True)
        ]
        dataset = replace(dataset, records=tuple(records))
    return dataset


def _pilot(study: Study, dataset: Dataset, options: Options) -> Network:
    recipe = Recipe(survey(study, dataset, options).best, min(HORIZON, study.horizon), Style())
    entries = grown(study, recipe, None, HEAT_SIZES, HEAT_ROWS // study.n_outputs, [options.seed, 4])
    return min(entries, key=lambda entry: entry.merit).network


def _reconstructed(study: Study, spans: Spans, network: Network) -> Array:
    """The model's free run, plus its error as interpolated between the readings."""
    samples, readings = study.samples, study.samples.readings
    y, unweighted = samples.y.copy(), replace(samples, margins=None, missing=None)
    for run in samples.anchored(cut(spans, study.horizon)):
        free_run = FreeRuns(unweighted, run[None])
        if (errors := free_run.errors(network)) is not None:
            simulated = free_run.targets - errors
            misses = np.vstack([np.zeros(study.n_outputs), readings[free_run.rows] - simulated])
            y[free_run.rows] = simulated + interpolated(misses)[1:]
    return y
