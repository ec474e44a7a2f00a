"""Columns that say how precise each of an output's readings is."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.data.columns import Choice, Key, matching, require
from elmgen.data.formats.table import Column, Table
from elmgen.data.quality import LARGEST
from elmgen.errors import InputError
from elmgen.model.trapezoids import first_fault, interval, triangle

Bounds = Mapping[str, Sequence[Key] | Key]
"""For an output: the column of its spread, or two columns of bounds, or a trapezoid's four."""


def bound_columns(table: Table, bounds: Bounds) -> dict[str, list[Column]]:
    found = {
        name: [require(table, key) for key in ([keys] if isinstance(keys, str | int) else keys)]
        for name, keys in bounds.items()
    }
    for name, columns in found.items():
        if len(columns) not in (1, 2, 4):
            raise InputError(f"the bounds of {name} need two columns or four, not {len(columns)}.")
    return found


def read_margins(table: Table, choice: Choice, bounds: Bounds, rows: NDArray[np.intp]) -> Array | None:
    """Each reading's trapezoid less the reading, in these rows of the table. Empty rows are not judged."""
    if not bounds:
        return None
    margins, names = np.zeros((len(rows), len(choice.outputs), 4)), [column.name for column in choice.outputs]
    for name, columns in bound_columns(table, bounds).items():
        if not (found := matching(names, name)):
            raise InputError(f"bounds are given for {name!r}, but the outputs are {', '.join(names)}.")
        needed = *choice.inputs, choice.outputs[found[0]]
        filled = np.all([np.abs(column.values[rows]) < LARGEST for column in needed], axis=0)
        used = rows[filled]
        readings, values = choice.outputs[found[0]].values[used], [column.values[used] for column in columns]
        if len(values) == 1:
            trapezoids = triangle(readings, values[0])
        else:
            trapezoids = interval(*values) if len(values) == 2 else np.column_stack(values)
        trapezoids = np.where(np.abs(trapezoids) >= LARGEST, np.copysign(np.inf, trapezoids), trapezoids)
        if fault := first_fault(trapezoids):
            row, why = fault
            cells = ", ".join(f"{c.name} = {v[row]:g}" for c, v in zip(columns, values, strict=True))
            fix = (
                "A spread is 0 or more"
                if len(columns) == 1
                else "Bounds rise, and an open side is inf or -inf"
            )
            raise InputError(f"at {table.place(used[row])}, {why}: {cells}. {fix}.")
        margins[filled, found[0]] = trapezoids - readings[:, None]
    return margins
