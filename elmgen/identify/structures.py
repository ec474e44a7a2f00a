"""The table of structures: which past samples and hidden states a model has."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elmgen.identify.network import AGE, Terms
from elmgen.identify.samples import size_of
from elmgen.identify.split import Split
from elmgen.model.parts import Term
from elmgen.model.requirements import MAX_REGRESSORS

ROWS_A_TERM = 6
WORTH_DIFFERENCING = 1.5


class Order(NamedTuple):
    output_lags: int
    input_lags: int
    hidden_states: int = 0

    @property
    def size(self) -> int:
        """About how many values of one output and one input it remembers."""
        return self.hidden_states + 1 if self.hidden_states else self.output_lags + self.input_lags


LAGGED = tuple(
    Order(*lags)
    for lags in ((1, 1), (2, 1), (2, 2), (3, 3), (2, 6), (4, 4), (6, 6), (10, 10), (4, 16), (16, 16))
)
STATE_SPACE = (2, 3, 4, 6, 8, 12, 16, 22, 30)
"""The outputs and the hidden states together."""


@dataclass(frozen=True)
class Structure:
    order: Order
    delays: tuple[int, ...]
    """For each input, its newest lag."""
    direct: bool = False
    """Also u[k], for the inputs with no dead time."""
    integrating: tuple[str, ...] = ()
    """Outputs such as a position, whose level has no effect on anything."""
    drift: bool = False

    def states(self, split: Split) -> tuple[str, ...]:
        taken, prefix = split.samples.input_names + split.samples.output_names, "x"
        while any(name.casefold().removeprefix(prefix).isdigit() for name in taken):
            prefix += "x"
        return (*split.samples.output_names, *(f"{prefix}{i + 1}" for i in range(self.order.hidden_states)))

    def terms(self, split: Split) -> Terms:
        samples, (n_output_lags, n_input_lags, _) = split.samples, self.order
        terms: list[Term] = []
        for name in samples.output_names:
            if name in self.integrating:
                terms += _differences(split, name, 1, n_output_lags - 1)
            else:
                terms += _history(split, name, 1, n_output_lags)
        terms += [Term(name, 1) for name in self.states(split)[split.n_outputs :]]
        inputs = list(zip(samples.input_names, self.delays, strict=False))
        for name, delay in inputs:
            terms += _history(split, name, delay, n_input_lags)
        for name, delay in inputs:
            if self.direct and delay == 1:
                terms += _differences(split, name, 0, 1)
        return (*terms, Term(AGE, 1)) if self.drift else tuple(terms)

    def n_weights(self, split: Split) -> int:
        return (len(self.terms(split)) + 1) * len(self.states(split))

    def is_possible(self, split: Split) -> bool:
        terms = self.terms(split)
        most = (
            max(split.n_inputs + split.n_outputs + 1, size_of(split.fitted) // ROWS_A_TERM) * split.n_outputs
        )
        fits = len(terms) <= MAX_REGRESSORS and self.n_weights(split) <= most
        return fits and self.drift < len(terms) and max(term.oldest_lag for term in terms) <= split.max_lag


def _history(split: Split, name: str, newest: int, count: int) -> list[Term]:
    """The lags of a smooth signal are nearly equal, so all but one are given as differences."""
    if count > 1 and _difference_gain(split, name) > WORTH_DIFFERENCING:
        return [Term(name, newest), *_differences(split, name, newest, count - 1)]
    return [Term(name, newest + i) for i in range(count)]


def _differences(split: Split, name: str, newest: int, count: int) -> list[Term]:
    return [Term(name, newest + i, _difference_gain(split, name)) for i in range(count)]


def _difference_gain(split: Split, name: str) -> float:
    """Brings a difference to the spread of the signal itself, but no rare step past twice its range."""
    spread, step_spread, largest_step = split.spreads[name]
    gain = min(spread / step_spread, 4 / largest_step) if largest_step else 1.0
    return float(np.format_float_scientific(min(max(gain, 1.0), 1e6), 1))
