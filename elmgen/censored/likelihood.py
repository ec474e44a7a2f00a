"""The last word on the output weights, where readings are imprecise: fuzzy EM on the free runs.

The race only counts a clipped reading as a bound and a wide one for less. Here each reading has its shape.
"""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.data.missing import Mask
from elmgen.identify.finish import Finish
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.judge import stays_bounded
from elmgen.identify.linear import MAX_REFINED_WEIGHTS
from elmgen.identify.network import Network
from elmgen.identify.samples import Spans, cut, thinned
from elmgen.identify.statistics import rms
from elmgen.identify.study import Study
from elmgen.model.fuzzy_em import fuzzy_em

ROWS = 12_000
PULL = 1.0
"""Each weight alone is expected to move the free run by about this many of its RMS errors."""
ROUNDS = 30


def likeliest(study: Study, finish: Finish) -> Finish:
    """With weights that fuzzy EM has moved, if the held-out readings are then likelier."""
    if study.samples.margins is None or finish.training_only.weights.size > MAX_REFINED_WEIGHTS:
        return finish
    training_only = _moved(study, study.fitted, finish.training_only)
    if _log_likelihood(study, training_only) <= _log_likelihood(study, finish.training_only):
        return finish
    is_one = finish.shipped is finish.training_only
    shipped = training_only if is_one else _moved(study.fitting_everything(), study.whole, finish.shipped)
    return Finish(shipped, training_only, finish.how) if stays_bounded(study, shipped) else finish


def _moved(study: Study, spans: Spans, network: Network) -> Network:
    """For small moves a free run is linear in the weights, and its Jacobian holds the features."""
    runs = _runs(study, spans)
    if runs.errors(network) is None:
        return network
    gaps, jacobian = runs.linearised(network, trainable=False)
    gaps = gaps.reshape(runs.targets.shape)
    sizes = FreeRuns(study.samples, runs.runs).rms(network) + 1e-9
    is_read = _is_read(study, runs)
    features = (jacobian / np.resize(sizes, len(jacobian))[:, None])[is_read.ravel()]
    scales = rms(features) + 1e-30
    readings = (_trapezoids(study, runs, gaps) / sizes[:, None])[is_read]
    fit = fuzzy_em(features / scales, readings, restricted=True, weight_spread=PULL, rounds=ROUNDS)
    return network.with_parameters(network.weights.ravel() + fit.weights / scales)


def _log_likelihood(study: Study, network: Network) -> float:
    """Of the held-out readings, with the likeliest noise for each output."""
    runs = _runs(study, study.held_out)
    if (gaps := runs.errors(network)) is None:
        return -np.inf
    trapezoids, is_read = _trapezoids(study, runs, gaps), _is_read(study, runs)
    readings = (trapezoids[is_read[:, o], o] for o in np.flatnonzero(is_read.any(axis=0)))
    return sum(fuzzy_em(np.empty((len(read), 0)), read, rounds=ROUNDS).log_likelihood for read in readings)


def _runs(study: Study, spans: Spans) -> FreeRuns:
    """Their errors are the plain gaps between the targets and the model."""
    anchored = FreeRuns(study.samples, thinned(cut(spans, min(study.horizon, ROWS // 6)), ROWS)).runs
    return FreeRuns(replace(study.samples, margins=None, missing=None), anchored)


def _is_read(study: Study, runs: FreeRuns) -> Mask:
    return ~np.isnan(study.samples.readings[runs.rows])


def _trapezoids(study: Study, runs: FreeRuns, gaps: Array) -> Array:
    """The readings, less the model's values."""
    assert study.samples.margins is not None
    return np.asarray(study.samples.margins[runs.rows] + gaps[..., None])
