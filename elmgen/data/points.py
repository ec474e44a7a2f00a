"""The points of a static map, such as a calibration. Their order and their time mean nothing."""

from collections.abc import Sequence

import numpy as np

from elmgen.data.columns import Choice
from elmgen.data.formats.table import Table, counted
from elmgen.data.margins import Bounds, read_margins
from elmgen.data.quality import LARGEST
from elmgen.data.record import Record


class Points:
    """Offers what a Log does."""

    def __init__(self, table: Table, choice: Choice, period: float, bounds: Bounds) -> None:
        self.table, self.choice, self.period = table, choice, period
        self.notes = list(table.notes)
        values = np.column_stack([column.values for column in choice.signals])
        filled = (np.abs(values) < LARGEST).all(axis=1)
        if len(empty := np.flatnonzero(~filled)):
            self.notes.append(
                f"Dropped {counted(len(empty), 'row')} with numbers missing, first {table.place(empty[0])}."
            )
        self._values, self._margins = (
            values[filled],
            read_margins(table, choice, bounds, np.flatnonzero(filled)),
        )

    def __len__(self) -> int:
        return len(self._values)

    def records(self, dt: float, wraps: Sequence[float | None]) -> list[Record]:
        u, y = np.hsplit(self._values, [len(self.choice.inputs)])
        return [Record(np.arange(len(y), dtype=float) * dt, u, y, margins=self._margins)] if len(y) else []
