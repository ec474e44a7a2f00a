"""Whether records are fit to design from, and what the user should know about them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.formats.table import counted
from elmgen.data.missing import between_outages, interpolated
from elmgen.data.record import Dataset, Record
from elmgen.errors import InputError

MIN_ROWS = 40
MIN_STRETCH = 10
MIN_PADDING = 5
LARGEST = 1e30
"""Beyond this a value is no reading. Instruments report an overload as 9.9e37."""

_DECIMATIONS = (10, 20, 50, 100, 200, 500, 1000)


def unbroken(usable: NDArray[np.bool_], starts: NDArray[np.intp] | None = None) -> Iterator[slice]:
    """The runs of usable rows. A run also ends before each of `starts`."""
    joined = usable[:-1] & usable[1:]
    if starts is not None:
        joined[starts[1:] - 1] = False
    firsts, lasts = (
        np.flatnonzero(usable & np.r_[True, ~joined]),
        np.flatnonzero(usable & np.r_[~joined, True]),
    )
    return map(slice, firsts, lasts + 1)


def zero_padding(values: Array, inputs: int, stamps: Array | None) -> tuple[int, list[str]]:
    """How many last rows a logger filled with zeros, and a note. A plant that came to rest stays."""
    live = np.flatnonzero(np.nan_to_num(values).any(axis=1))
    if not len(live):
        return 0, []
    end = live[-1] + 1
    zeros = np.count_nonzero((values[end:] == 0).all(axis=1))
    untimed = 0 if stamps is None or stamps[end - 1] <= 0 else np.count_nonzero(stamps[end:] == 0)
    if stamps is not None and untimed:
        end += int(np.argmax(stamps[end:] == 0))
    elif zeros < MIN_PADDING:
        return 0, []
    else:
        y = np.abs(interpolated(values[live[0] : end, inputs:]))
        has_rested_before = (y[np.argmax(y.any(axis=1)) :] == 0).all(axis=1).any()
        if has_rested_before or (y[-1] <= 0.02 * y.max(axis=0)).all():
            return 0, [f"The last {zeros:,} rows are all zero. They are kept, as a plant at rest."]
    return len(values) - end, [f"Dropped {counted(len(values) - end, 'row')} of zero padding at the end."]


def fit_for_design(data: Dataset) -> Dataset:
    """Without outages and stretches that are too short to use, or an error if no design can come of it."""
    _check_readings(data, data.records)
    data = _without_outages(data)
    records = tuple(record for record in data.records if len(record) >= MIN_STRETCH)
    if (rows := sum(map(len, records))) < MIN_ROWS:
        split = f" in stretches of {MIN_STRETCH} or more" if len(data.records) != 1 else ""
        raise InputError(
            f"{data.source} has too few rows: {rows if split else len(data.records[0])}{split}, and a design "
            f"needs at least {MIN_ROWS}. Record for longer, with no gaps. {' '.join(data.notes)}"
        )
    _check_readings(data, records)
    values = np.concatenate([np.hstack([record.u, record.y]) for record in records])
    for index, (channel, signal) in enumerate(zip(data.inputs + data.outputs, values.T, strict=True)):
        if signal.min() == signal.max():
            fix = "Vary it while you record" if index < len(data.inputs) else "Check the sensor"
            raise InputError(
                f"{data.source}: {channel.name} is constant at {signal[0]:g}, so nothing can be learned "
                f"about it. {fix}, or choose other columns with --input and --output."
            )
    notes = data.notes
    if scraps := [len(record) for record in data.records if len(record) < MIN_STRETCH]:
        notes += (f"Dropped {counted(sum(scraps), 'row')} in stretches of fewer than {MIN_STRETCH}.",)
    return replace(data, records=records, notes=notes)


def _check_readings(data: Dataset, records: tuple[Record, ...]) -> None:
    rows = sum(map(len, records))
    for o, channel in enumerate(data.outputs):
        count = rows - sum(int(r.missing[:, o].sum()) for r in records if r.missing is not None)
        if count < MIN_ROWS <= rows:
            raise InputError(
                f"{data.source} has too few readings of {channel.name}: {count} in {rows:,} rows, and a "
                f"design needs at least {MIN_ROWS}. Record for longer, or read it more often."
            )


def _without_outages(data: Dataset) -> Dataset:
    """A model could not be started from a straight line across one."""
    records: list[Record] = []
    for record in data.records:
        if record.missing is None:
            records.append(record)
        else:
            parts = (record[rows] for rows in unbroken(between_outages(record.missing)))
            records += [part.with_readings(part.readings) for part in parts]
    if not (dropped := sum(map(len, data.records)) - sum(map(len, records))):
        return data
    note = (
        f"Dropped {counted(dropped, 'row')} in which an output is long unread; the record is split there."
        if len(records) > len(data.records)
        else f"Dropped {counted(dropped, 'row')} before an output's first reading or after its last."
    )
    return replace(data, records=tuple(records), notes=(*data.notes, note))


def oversampling(data: Dataset) -> int | None:
    """A factor by which the period could grow, if the signals hardly move in twice that time."""
    longest = max(data.records, key=len)
    # Interpolation hides how fast an output moves between its readings.
    if longest.missing is not None and longest.missing.mean(axis=0).max() > 0.1:
        return None

    def change(signals: Array, rows: int) -> Array:
        mean_square: Array = np.mean((signals[rows:] - signals[:-rows]) ** 2, axis=0)
        return mean_square

    factor = None
    for rows in _DECIMATIONS:
        # An output's change from one row to the next is its noise.
        if (
            len(longest) < 5 * MIN_ROWS * rows
            or (change(longest.y, 2 * rows) - change(longest.y, 1) > 0.02 * longest.y.var(axis=0)).any()
            or (change(longest.u, 2 * rows) > 0.25 * longest.u.var(axis=0)).any()
        ):
            break
        factor = rows
    return factor
