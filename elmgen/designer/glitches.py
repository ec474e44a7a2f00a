"""Single readings that are plainly wrong. One of them would set the limits and spoil a least-squares fit."""

from dataclasses import replace

import numpy as np

from elmgen.data.record import Dataset

RARE = 0.01
FAR_BEYOND = 8.0
"""A glitch jumps out and back by this many times more than all but the rare moves."""


def without_glitches(dataset: Dataset) -> Dataset:
    readings = [record.readings.copy() for record in dataset.records]
    times = []
    for o in range(len(dataset.outputs)):
        read = [np.flatnonzero(~np.isnan(y[:, o])) for y in readings]
        moves = np.concatenate([np.diff(y[rows, o]) for y, rows in zip(readings, read, strict=True)])
        # For a reading that nearly always stands still, any move is rare.
        if not moves.size or not (threshold := FAR_BEYOND * np.quantile(np.abs(moves), 1 - RARE)):
            continue
        for record, y, rows in zip(dataset.records, readings, read, strict=True):
            before, middle, after = y[rows[:-2], o], y[rows[1:-1], o], y[rows[2:], o]
            excursion = np.minimum(np.abs(middle - before), np.abs(middle - after))
            glitch = (excursion > threshold) & (np.abs(after - before) < threshold / 2)
            y[rows[1:-1][glitch], o] = ((before + after) / 2)[glitch]
            times += record.t[rows[1:-1][glitch]].tolist()
    if not times:
        return dataset
    note = (
        f"Single readings far off their neighbours were bridged: {len(times)}, the first at {min(times):g} s."
    )
    records = (record.with_readings(y) for record, y in zip(dataset.records, readings, strict=True))
    return replace(dataset, records=tuple(records), notes=(*dataset.notes, note))
