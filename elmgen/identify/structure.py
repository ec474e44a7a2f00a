"""Which past samples a model looks at."""

from dataclasses import dataclass

import numpy as np

from elmgen.identify.network import AGE, Terms
from elmgen.identify.samples import size_of
from elmgen.identify.study import Study
from elmgen.model.parts import Term
from elmgen.model.requirements import MAX_REGRESSORS

WORTH_DIFFERENCING = 1.5


@dataclass(frozen=True)
class Structure:
    lags: tuple[int, int]
    """How many of each output, and of each input."""
    delays: tuple[int, ...]
    """For each input, its newest lag."""
    direct: bool = False
    """Also u[k], for the inputs with no dead time."""
    stride: int = 1
    """Samples between lags. Where noise hides the move from one sample to the next, wider is better."""
    integrating: tuple[str, ...] = ()
    """Outputs such as a position, whose level has no effect on anything."""
    drift: bool = False

    def terms(self, study: Study) -> Terms:
        samples, (n_output_lags, n_input_lags) = study.samples, self.lags
        terms: list[Term] = []
        for name in samples.output_names:
            if name in self.integrating:
                terms += _differences(study, name, 1, n_output_lags - 1)
            else:
                terms += self._history(study, name, 1, n_output_lags)
        for name, delay in zip(samples.input_names, self.delays, strict=False):
            extra = self.direct and delay == 1
            terms += self._history(study, name, delay - extra, n_input_lags + extra)
        return (*terms, Term(AGE, 1)) if self.drift else tuple(terms)

    def is_possible(self, study: Study) -> bool:
        terms = self.terms(study)
        most = min(MAX_REGRESSORS, max(study.n_inputs + study.n_outputs, size_of(study.fitted) // 6))
        return self.drift < len(terms) <= most and max(term.oldest_lag for term in terms) <= study.max_lag

    def _history(self, study: Study, name: str, newest: int, count: int) -> list[Term]:
        """The lags of a smooth signal are nearly equal, so all but one are given as differences."""
        if count > 1 and self.stride == 1 and _difference_gain(study, name) > WORTH_DIFFERENCING:
            return [Term(name, newest), *_differences(study, name, newest, count - 1)]
        return [Term(name, newest + i * self.stride) for i in range(count)]


def _differences(study: Study, name: str, newest: int, count: int) -> list[Term]:
    return [Term(name, newest + i, _difference_gain(study, name)) for i in range(count)]


def _difference_gain(study: Study, name: str) -> float:
    """Brings a difference to the spread of the signal itself, but no rare step past twice its range."""
    spread, step_spread, largest_step = study.spreads[name]
    gain = min(spread / step_spread, 4 / largest_step) if largest_step else 1.0
    return float(np.format_float_scientific(min(max(gain, 1.0), 1e6), 1))
