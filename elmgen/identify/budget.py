"""How much work a search gets. It counts operations and never seconds, so it is the same anywhere."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elmgen.identify.fit import keeps_coordinates
from elmgen.identify.samples import size_of
from elmgen.identify.split import Split
from elmgen.identify.structures import Structure

USUAL, MOST = 11e6, 120e6
"""For a thousand rows of two signals, and at most. A unit is about a microsecond of one core."""
BROADENING = 30e6
"""A larger budget than this buys more lines and rows."""
VALIDATED_ROWS = 1000
"""Folds are used until they hold this many rows."""
ROWS_A_WEIGHT = 12
LARGEST_JACOBIAN = 2e7
ITERATIONS = 20


class Work(NamedTuple):
    """What each fit of a job may use."""

    n_folds: int
    rows: int
    iterations: int


@dataclass(frozen=True)
class Budget:
    split: Split
    effort: float

    @property
    def total(self) -> float:
        values = size_of(self.split.whole) * (self.split.n_inputs + self.split.n_outputs)
        return float(self.effort * min(USUAL * max(values / 2000, 1) ** 0.55, MOST))

    @property
    def breadth(self) -> float:
        """How many lines the search may start, as a multiple of the usual."""
        return float(self.effort * np.clip(self.total / self.effort / BROADENING, 1, 3))

    @property
    def n_folds(self) -> int:
        return int(np.clip(round(VALIDATED_ROWS / size_of(self.split.held_out)), 1, len(self.split.folds)))

    def work(self, structure: Structure, n_hidden: int, rows: float, iterations: int = ITERATIONS) -> Work:
        """A large model needs more rows than these, and has room for fewer."""
        columns, n_outputs = self._columns(structure, n_hidden), self.split.n_outputs
        wanted = max(rows * self.breadth**0.5, ROWS_A_WEIGHT * columns)
        most = min(size_of(self.split.fitted), LARGEST_JACOBIAN / columns / n_outputs)
        return Work(self.n_folds, int(min(wanted / n_outputs, most)), iterations)

    def price(self, structure: Structure, n_hidden: int, work: Work) -> float:
        """Of fitting and validating one candidate."""
        columns, n_outputs = self._columns(structure, n_hidden), self.split.n_outputs
        n_states = len(structure.states(self.split))
        sensitivities = n_states**2 * structure.order.output_lags / 3000 + n_outputs / 150
        a_row = 0.5 + columns * (sensitivities + n_outputs * columns / 17_000)
        return work.n_folds * work.iterations * (1000 + work.rows * a_row + columns**3 / 5000)

    def _columns(self, structure: Structure, n_hidden: int) -> int:
        """The free parameters."""
        n_terms, n_states = len(structure.terms(self.split)) + 1, len(structure.states(self.split))
        fixed = structure.order.hidden_states * keeps_coordinates(structure.order.hidden_states, n_hidden)
        return (n_terms - fixed) * n_states + n_hidden * (n_terms + n_states)
