"""Readings that jump off and come back: patches of additive outliers in a robust ARX model.

A patch is a dropout if the model, once it may interpolate those readings, explains the rows around them and
puts the patch's first and last far from where they were read. A step or a kick of the load fails that test,
as what follows depends on it. Nor is it a dropout if it begins and ends with moves of an input.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import convolution_matrix

from elmgen.arrays import Array
from elmgen.data.formats.table import counted
from elmgen.data.missing import Mask
from elmgen.data.record import Dataset
from elmgen.diagnostics.feedback import under_control
from elmgen.diagnostics.regression import MOST_ROWS, Rows, bounds, lagged, median_fit, sampled, with_constant

ORDER = 4
LONGEST_DEAD_TIME = 200
LONGEST_BURST = 20
FAR = 5.0
"""A burst's ends are off by this many times the largest residual that is usual, or that is left around it."""
LARGEST_USUAL = 3.0
"""In median absolute residuals: two standard deviations of Gaussian noise."""
NEGLIGIBLE = 0.005
"""A residual below this share of the output's range counts as usual, however clean the log."""
PEERS = 2 * (LONGEST_BURST + ORDER) + 1
"""How many readings at a like input tell what is usual there. One burst cannot move their median."""
PASSES = 4
"""Gross outliers spoil the first fit, and so hide smaller ones."""


class Series(NamedTuple):
    """One output's readings, with the records end to end."""

    y: Array
    starts: Rows
    ends: Rows
    rows: Rows
    """Where each reading is among the inputs' rows."""


class Inputs(NamedTuple):
    u: Array
    starts: Rows
    first_lag: int


def without_dropouts(dataset: Dataset) -> Dataset:
    """Dropouts become missing readings, with a note for each output that has any."""
    is_simulated = dataset.records[0].truth is not None
    if is_simulated or not (found := dropouts(dataset)).any():
        return dataset
    t, notes = np.concatenate([record.t for record in dataset.records]), []
    for channel, column in zip(dataset.outputs, found.T, strict=True):
        if column.any():
            bursts = int(np.sum(np.diff(column.astype(int), prepend=0) == 1))
            notes.append(
                f"{channel.name} has {counted(bursts, 'dropout')}, the first at {t[column.argmax()]:g} s: it "
                f"jumps off and comes back. {counted(column.sum(), 'reading')} will count as missing."
            )
    return replace(_without(dataset, found), notes=(*dataset.notes, *notes))


def dropouts(dataset: Dataset) -> Mask:
    """A row for each of all the records' rows, and a column an output."""
    found = _dropouts(dataset, first_lag=0)
    # As a direct term, a controller's answer to a dropout would explain it away.
    return _dropouts(dataset, first_lag=1) if under_control(_without(dataset, found)) else found


def _without(dataset: Dataset, found: Mask) -> Dataset:
    parts = np.split(found, np.cumsum([len(record) for record in dataset.records[:-1]], dtype=int))
    records = (
        record.with_readings(np.where(part, np.nan, record.readings))
        for record, part in zip(dataset.records, parts, strict=True)
    )
    return replace(dataset, records=tuple(records))


def _dropouts(dataset: Dataset, first_lag: int) -> Mask:
    records = dataset.records
    u, readings = np.vstack([r.u for r in records]), np.vstack([r.readings for r in records])
    inputs = Inputs(u - u.mean(axis=0), bounds([len(record) for record in records])[0], first_lag)
    found = np.zeros(readings.shape, bool)
    for o, column in enumerate(readings.T):
        rows = np.flatnonzero(~np.isnan(column))
        if len(rows) and np.ptp(column[rows]):
            lengths = [int(np.sum(~np.isnan(record.readings[:, o]))) for record in records]
            series = Series(column[rows] - np.median(column[rows]), *bounds(lengths), rows)
            found[rows, o] = _dropouts_of(series, inputs)
    return found


def _dropouts_of(series: Series, inputs: Inputs) -> Mask:
    offsets = np.zeros(len(series.y))
    for _ in range(PASSES):
        mended = series._replace(y=series.y - offsets)
        dead_times = [_dead_time(mended, u, inputs.first_lag) for u in inputs.u.T]
        polynomial, residuals = _robust_arx(mended, inputs, dead_times)
        seen = [
            lagged(u, inputs.starts, series.rows, [lag])[:, 0]
            for u, lag in zip(inputs.u.T, dead_times, strict=True)
        ]
        usual, prompted = _largest_usual(mended.y, residuals, seen), _prompted(seen, len(offsets))
        residuals += np.convolve(offsets, polynomial)[: len(offsets)]
        previous, offsets = offsets, _offsets(series, polynomial, residuals, usual, prompted)
        if np.array_equal(previous != 0, offsets != 0):
            break
    return np.asarray(offsets != 0)


def _offsets(series: Series, polynomial: Array, residuals: Array, usual: Array, prompted: Mask) -> Array:
    """How far each dropout is from the model's interpolation. Zero for a sound reading."""
    firsts = np.flatnonzero((np.abs(residuals) > FAR * usual) & (np.arange(len(residuals)) > series.starts))
    jumps = np.diff(series.y, prepend=series.y[0])
    bursts: dict[int, Array] = {}
    for length in range(LONGEST_BURST, 0, -1):  # the shortest that explains a jump is the last to stand
        at = firsts[firsts + length + ORDER <= series.ends[firsts]]
        window = residuals[at[:, None] + np.arange(length + ORDER)]
        effect = convolution_matrix(polynomial, length)
        off = window @ np.linalg.pinv(effect).T
        before = residuals[np.maximum(at[:, None] - np.arange(1, ORDER + 1), series.starts[at, None])]
        left = np.abs(window - off @ effect.T).max(axis=1)
        is_far = np.abs(off) > FAR * np.max([left, np.abs(before).mean(axis=1), usual[at]], axis=0)[:, None]
        # It is the readings that must jump, and not a poor model.
        leaves, returns = jumps[at] * off[:, 0], -jumps[at + length] * off[:, -1]
        is_burst = (is_far[:, [0, -1]] & (np.column_stack([leaves, returns]) > off[:, [0, -1]] ** 2 / 2)).all(
            1
        )
        bursts.update(zip(at[is_burst].tolist(), (off * is_far)[is_burst], strict=True))
    offsets, explained = np.zeros(len(residuals)), 0
    for first, off in sorted(bursts.items()):
        if first >= explained:
            if not (prompted[first] and prompted[first + len(off)]):
                offsets[first : first + len(off)] = off
            explained = first + len(off) + ORDER
    return offsets


def _robust_arx(series: Series, inputs: Inputs, dead_times: list[int]) -> tuple[Array, Array]:
    """The output's polynomial, and each reading's residual."""
    y, everywhere = series.y, np.arange(len(series.y))

    def regressors(at: Rows) -> Array:
        columns = [lagged(y, series.starts, at, range(1, ORDER + 1))]
        for u, dead_time in zip(inputs.u.T, dead_times, strict=True):
            lags = {*range(ORDER), *range(dead_time - 1, dead_time + ORDER - 1)}
            columns.append(lagged(u, inputs.starts, series.rows[at], lags - {*range(-1, inputs.first_lag)}))
        return with_constant(*columns)

    fitted = sampled(everywhere)
    weights = median_fit(regressors(fitted), y[fitted])
    blocks = np.array_split(everywhere, 1 + len(y) // MOST_ROWS)
    return np.r_[1.0, -weights[:ORDER]], np.concatenate([y[at] - regressors(at) @ weights for at in blocks])


def _largest_usual(y: Array, residuals: Array, seen: list[Array]) -> Array:
    """For each reading. A linear model errs more at some inputs, as beyond a dead zone."""
    sizes = np.abs(residuals)
    typical, bins = np.full(len(y), np.median(sizes)), len(y) // PEERS
    for u in seen if bins else ():
        order = np.argsort(u, kind="stable")
        starts = np.linspace(0, len(y) - PEERS, bins + 1).astype(int)
        medians = np.pad(np.median(sizes[order[starts[:, None] + np.arange(PEERS)]], axis=1), 1)
        nearby = np.max([medians[:-2], medians[1:-1], medians[2:]], axis=0)
        typical[order] = np.maximum(typical[order], np.interp(np.arange(len(y)), starts + PEERS // 2, nearby))
    resolution, spread = np.diff(np.unique(y)).min(initial=np.ptp(y)), np.ptp(np.quantile(y, [0.01, 0.99]))
    return np.asarray(np.maximum(LARGEST_USUAL * typical, max(resolution, NEGLIGIBLE * spread)))


def _dead_time(series: Series, u: Array, first_lag: int) -> int:
    """The lag at which the output's moves go most with the input's, in sign or in size alone."""
    moves, jumps = np.diff(u, prepend=u[0]), np.zeros(len(u))
    jumps[series.rows[1:]] = np.diff(series.y)
    jumps = np.arcsinh(jumps / (np.abs(jumps).mean() or 1.0))  # or the dropouts themselves would decide
    lags = range(first_lag, min(LONGEST_DEAD_TIME, len(u) // 4) + 1)
    correlations = []
    for pair in ((moves, jumps), (np.abs(moves), np.abs(jumps))):
        earlier, later = ((x - x.mean()) / (x.std() or 1.0) for x in pair)
        correlations.append([earlier[: len(u) - lag] @ later[lag:] for lag in lags])
    return lags[np.maximum(np.abs(correlations[0]), correlations[1]).argmax()]


def _prompted(seen: list[Array], count: int) -> Mask:
    """The readings just reached by a step of an input, or by a move to or from extremes that have no peers.

    A quick plant may answer those in any way.
    """
    prompted = np.zeros(count, bool)
    for u in seen:
        moves, ranked = np.abs(np.diff(u, prepend=u[0])), np.sort(u)
        few = min(PEERS // 2, count // 20)
        is_extreme = (u < ranked[few]) | (u > ranked[-1 - few])
        prompted |= moves > FAR * LARGEST_USUAL * np.median(moves)
        prompted |= (moves > 0) & (is_extreme | np.roll(is_extreme, 1))
    return prompted
