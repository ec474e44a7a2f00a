"""Whether a controller made a log's inputs from its outputs, and whether the log then shows the plant.

Within one row, a controller's answer to y[k] and a plant's direct answer to u[k] are the same correlation.
`acts_later` rules the second out. Without it, such a correlation alone is not taken for feedback.
"""

import numpy as np

from elmgen.arrays import Array
from elmgen.data.record import Dataset
from elmgen.diagnostics.regression import bounds, lagged, left_over, median_fit, rms, sampled, with_constant
from elmgen.errors import CheckError

LAW_LAGS = 6
"""How many past outputs a control law is taken to use."""
OWN_LAGS = 18
TESTED_ROWS = 4000
ROWS_A_COEFFICIENT = 5
EXPLAINED = 0.7
"""Under control, the outputs shrink an input's mean innovation to this share, so halve its variance."""
WHOLLY = 3.0
"""A law that explains an input wholly leaves this many times less than its innovation or usual move."""
ROUNDING = 1e-6
"""Of an input's standard deviation. Smaller residuals are not compared."""


def under_control(dataset: Dataset, *, acts_later: bool = False) -> bool:
    """Granger's test: the outputs predict an input better than as many more of its own lags do.

    It is by absolute residuals, because squares would heed only the rows in which the setpoint jumps.
    """
    if dataset.records[0].reference is not None:
        return True
    acts_later = acts_later or dataset.input_acts_later
    ratios = (_innovation_ratio(dataset, i, acts_later) for i in range(len(dataset.inputs)))
    return any(ratio < EXPLAINED for ratio in ratios) or _explained_input(dataset, acts_later) is not None


def check_informative(dataset: Dataset, *, acts_later: bool = False) -> None:
    """Refuses a log in which an input is nothing but a controller's answer to the outputs."""
    acts_later = acts_later or dataset.input_acts_later or dataset.records[0].reference is not None
    if (name := _explained_input(dataset, acts_later)) is None:
        return
    outputs = " and ".join(output.name for output in dataset.outputs)
    raise CheckError(
        f"{dataset.source} cannot show the plant: {name} is wholly explained by {outputs}, as when a "
        "controller holds one setpoint against a load. A model of it would be the controller's inverse. "
        f"Record again with steps of the setpoint across its range, or with a test signal added to {name}."
        + " If there was no controller, and the plant answers within a row, give --delay 0."
        * (not acts_later)
    )


def _innovation_ratio(dataset: Dataset, i: int, acts_later: bool) -> float:
    """What is left of an input with the outputs among its predictors, over what is left without them."""
    records, extra = dataset.records, (LAW_LAGS + 1) * len(dataset.outputs)
    u, y = np.vstack([r.u for r in records]), np.vstack([r.y for r in records])
    u, y = u - u.mean(axis=0), y - y.mean(axis=0)
    starts = bounds([len(record) for record in records])[0]
    # An interpolated reading knows the next one, and so seems to foresee the input.
    unread = np.concatenate([np.isnan(record.readings).any(axis=1) for record in records])
    is_read = np.convolve(unread, np.ones(LAW_LAGS + 1))[: len(u)] == 0
    rows = sampled(np.flatnonzero(is_read & (np.arange(len(u)) - starts >= OWN_LAGS + extra)), TESTED_ROWS)
    if len(rows) < ROWS_A_COEFFICIENT * (OWN_LAGS + extra + LAW_LAGS * (u.shape[1] - 1)):
        return 1.0
    target, recent = u[rows, i], range(1, LAW_LAGS + 1)
    older = lagged(u[:, i], starts, rows, range(LAW_LAGS + 1, OWN_LAGS + extra + 1))
    inputs = with_constant(lagged(u, starts, rows, recent), older[:, :-extra])
    past = np.hstack([inputs, lagged(y, starts, rows, recent)])
    present, floor = np.hstack([past, y[rows]]), ROUNDING * u[:, i].std()

    def innovation(regressors: Array) -> float:
        return float(np.abs(target - regressors @ median_fit(regressors, target)).mean() + floor)

    with_outputs = innovation(present)
    if not acts_later:
        # A direct term passes on all of the input's innovations. A setpoint's jumps do not show in their row.
        shared = (rms(left_over(present, target)) + floor) / (rms(left_over(past, target)) + floor)
        with_outputs = min(with_outputs / shared, innovation(past))
    return with_outputs / innovation(np.hstack([inputs, older[:, -extra:]]))


def _explained_input(dataset: Dataset, acts_later: bool) -> str | None:
    """One that a PID law of the outputs reproduces. A plant's inverse would not need the integral."""
    records = [record for record in dataset.records if len(record) > 2 * LAW_LAGS]
    count = sum(len(record) - LAW_LAGS for record in records)
    if not dataset.inputs or count < ROWS_A_COEFFICIENT * (LAW_LAGS + 2) * len(dataset.outputs):
        return None
    if records[0].truth is not None:
        return None  # a simulated plant, in open loop
    rows = sampled(np.arange(count))

    def stacked(signals: list[Array], lag: int = 0) -> Array:
        """The setpoint and the integrator's start give each record a line of its own."""
        parts = [_detrended(signal[LAW_LAGS - lag : len(signal) - lag]) for signal in signals]
        return np.vstack(parts)[rows]

    u = stacked([record.u for record in records])
    lags = np.hstack([stacked([record.y for record in records], lag) for lag in range(LAW_LAGS + 1)])
    integral = stacked([np.cumsum(record.y - record.y.mean(axis=0), axis=0) for record in records])
    moves = np.median(np.vstack([np.abs(np.diff(record.u, axis=0)) for record in records]), axis=0)
    by_pid, by_pd = left_over(np.hstack([lags, integral]), u), left_over(lags, u)
    for i, channel in enumerate(dataset.inputs):
        left = WHOLLY * max(rms(by_pid[:, i]), ROUNDING * rms(u[:, i]))
        # A sine is explained by the outputs too, but no better than by its own past.
        own = np.hstack([stacked([r.u[:, [i]] for r in records], lag) for lag in range(1, LAW_LAGS + 1)])
        if left < min(moves[i], rms(left_over(own, u[:, i]))) and (acts_later or left < rms(by_pd[:, i])):
            return channel.name
    return None


def _detrended(values: Array) -> Array:
    """Importing SciPy's would take a second."""
    centred, t = values - values.mean(axis=0), np.linspace(-1, 1, len(values))
    return np.asarray(centred - np.outer(t, t @ centred / (t @ t)))
