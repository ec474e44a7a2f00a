"""A linear model: the baseline, and the start of every network."""

import numpy as np

from elmgen.identify.fit import fitted, with_inputs_fitted, with_likeliest_noise, with_states_scaled
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.network import Network
from elmgen.identify.samples import Spans, cut, telling_runs
from elmgen.identify.split import Split
from elmgen.identify.starts import linear_starts
from elmgen.identify.statistics import geometric_mean

STEPS = 10
SHORT_HORIZON = 16


def linear_network(split: Split, hyperparameters: Hyperparameters, spans: Spans, rows: int) -> Network:
    runs = hyperparameters.runs(split, spans, rows)
    stretches = telling_runs(split.samples, cut(spans, max(rows // 6, 500)), rows)
    starts = list(linear_starts(split, hyperparameters.structure, stretches))
    if not starts:
        raise np.linalg.LinAlgError("there are too few rows for this order")
    if hyperparameters.order.hidden_states:
        starts = [
            with_states_scaled(runs, with_inputs_fitted(runs, with_likeliest_noise(runs, start)))
            for start in starts
        ]
    best = min(starts, key=lambda start: geometric_mean(runs.rms(start)))
    if np.abs(best.modes()[0]).max() > 1 + 1 / hyperparameters.horizon and not hyperparameters.innovations:
        # An unstable start swamps long runs with its own growth.
        short = hyperparameters._replace(horizon=SHORT_HORIZON).runs(split, spans, rows)
        best = fitted(short, best, hyperparameters.units, STEPS)
    return fitted(runs, best, hyperparameters.units, STEPS)
