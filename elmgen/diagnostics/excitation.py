"""Inputs that are too poor to show the plant, so that a small held-out error proves little."""

from collections.abc import Iterator, Sequence

import numpy as np

from elmgen.arrays import Array
from elmgen.data.record import Dataset
from elmgen.diagnostics.regression import bounds, lagged, left_over, sampled, with_constant

NEGLIGIBLE = 0.003
"""A share of a signal's variance, about 5% of its amplitude: rounding, or the noise of measuring it."""
LAGS = 24
ADVICE = "Record steps of many sizes and lengths, or a sweep"


def cautions(dataset: Dataset) -> tuple[str, ...]:
    """Sentences for the verdict. Under control, it is the setpoint that has to excite the plant."""
    records, found = dataset.records, []
    signals = {channel.name: [r.u[:, i] for r in records] for i, channel in enumerate(dataset.inputs)}
    references = [record.reference for record in records if record.reference is not None]
    moving = [column for column in zip(*(r.T for r in references), strict=True) if np.ptp(np.hstack(column))]
    if len(moving) == 1 and len(signals) == 1:
        signals = {"the setpoint": list(moving[0])}
    for name, parts in signals.items():
        if _steps(parts) <= 1:
            found.append(
                f"The log has at most one step of {name}, which cannot show the plant at other levels or in "
                f"the other direction. {ADVICE}."
            )
        elif (order := excitation_order(parts)) <= 2:
            shape = "one frequency" if order == 2 else "one slow trend"
            found.append(
                f"The log has only {shape} in {name}, and {shape} cannot show the dynamics: the model may be "
                f"far off for any other input. {ADVICE}."
            )
    return (*found, *_moving_together(dataset))


def excitation_order(parts: Sequence[Array]) -> int:
    """The order of persistent excitation, up to LAGS: the rank of the covariance of a signal's lags.

    A sine has 2. The lags are scattered over a quarter of a record, as any smooth signal has a low rank over
    a few samples. Rest before and after the experiment, and each record's mean, are left out.
    """
    parts = [_without_rest(part) for part in parts if np.ptp(part)]
    lengths = [len(part) for part in parts]
    span = max(lengths, default=0) // 4
    if span < LAGS // 2:
        return LAGS  # a burst too short to be periodic
    starts, signal = bounds(lengths)[0], np.concatenate([part - part.mean() for part in parts])
    rows = sampled(np.flatnonzero(np.arange(len(signal)) - starts >= span))
    lags = lagged(signal, starts, rows, sampled(np.arange(span), LAGS))
    for start in np.unique(starts[rows]):
        lags[starts[rows] == start] -= lags[starts[rows] == start].mean(axis=0)
    powers = np.linalg.eigvalsh(lags.T @ lags)
    return int(np.count_nonzero(np.cumsum(powers) > NEGLIGIBLE * powers.sum()))


def _without_rest(signal: Array) -> Array:
    moves = np.flatnonzero(np.diff(signal))
    return signal[moves[0] : moves[-1] + 2]


def _steps(parts: Sequence[Array]) -> float:
    """One for each record that is a single step, and infinite if any is more.

    A step excites for an instant and not persistently, so it has order 1, though a finite log has full rank.
    """
    count = len({part[0] for part in parts if not np.ptp(part)})  # these began with their step
    for part in (part - part.mean() for part in parts if np.ptp(part)):
        before = np.arange(1, len(part))
        explained = np.cumsum(part)[:-1] ** 2 * len(part) / (before * (len(part) - before))
        if explained.max() < (1 - NEGLIGIBLE) * (part @ part):
            return np.inf
        count += 1
    return count


def _moving_together(dataset: Dataset) -> Iterator[str]:
    u, names = np.vstack([record.u for record in dataset.records]), [c.name for c in dataset.inputs]
    if len(names) < 2:
        return
    u = u[sampled(np.arange(len(u)))]
    tied = [
        name
        for i, name in enumerate(names)
        if left_over(with_constant(np.delete(u, i, axis=1)), u[:, i]).var() < NEGLIGIBLE * u[:, i].var()
    ]
    if len(tied) > 1:
        yield (
            f"The inputs {', '.join(tied[:-1])} and {tied[-1]} move together, so the log cannot tell their "
            "effects apart. Vary each on its own."
        )
