"""A first look with linear models, to find the structures that are worth a race."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from elmgen.data.record import Dataset
from elmgen.errors import InputError
from elmgen.identify.judge import Candidate, Judge
from elmgen.identify.linear import POLES, equations, fit_linear, gram, solved
from elmgen.identify.options import MAX_DELAY, Options
from elmgen.identify.samples import cut, rows_of, size_of, thinned
from elmgen.identify.statistics import geometric_mean, memories, repeats_itself, rms
from elmgen.identify.structure import Structure
from elmgen.identify.study import Study

ROWS = 6000
USUAL_LAGS = ((1, 1), (2, 1), (2, 2), (3, 3), (4, 4))
LONG_LAGS = ((2, 6), (6, 6), (10, 10), (4, 16), (16, 16))
WORTH_MORE_LAGS = 0.85
ABOUT_AS_GOOD = 1.5
DOUBTFUL = 2.0
LONGEST_REGRESSOR = 40
ROWS_A_LAG = 40
INTEGRATOR_BENEFIT = 1.3
"""A position that is modelled as one holds at any position, so that model may fit a little worse."""


@dataclass(frozen=True)
class Survey:
    choices: dict[str, list[Any]]
    """For each field of a Structure, the values to try. The first ones make the best linear structure."""
    linear: list[Candidate]

    @property
    def best(self) -> Structure:
        return Structure(**{name: values[0] for name, values in self.choices.items()})


def survey(study: Study, dataset: Dataset, options: Options) -> Survey:
    trials = _Trials(study)
    delays = (1 if options.delay is None else options.delay,) * study.n_inputs
    lags = [_pinned(pair, options) for pair in USUAL_LAGS[: 1 if dataset.outputs_are_states else None]]
    # The level of an output that rolls over is not known on the chip.
    wrapping = tuple(channel.name for channel in dataset.outputs if channel.wrap)
    possible = [pair for pair in lags if Structure(pair, delays, integrating=wrapping).is_possible(study)]
    if not possible:
        raise InputError("these lags make more regressors than the data or the C can bear: ask for fewer")
    best = Structure(possible[min(2, len(possible) - 1)], delays, integrating=wrapping)
    trials.merit(best)
    choices: dict[str, list[Any]] = {field.name: [getattr(best, field.name)] for field in fields(best)}

    def consider(name: str, values: list[Any], within: float) -> None:
        nonlocal best
        merits = {value: trials.merit(replace(best, **{name: value})) for value in choices[name] + values}
        ranked = sorted(merits, key=merits.__getitem__)
        choices[name] = [value for value in ranked if merits[value] <= within * merits[ranked[0]]]
        best = replace(best, **{name: ranked[0]})

    if dataset.outputs_are_states:
        return Survey(choices, trials.candidates)

    if options.delay is None and study.n_inputs:
        undelayed = trials.merit(best)
        consider("delays", _dead_times(study), within=1.15)
        # A linear model can take a nonlinearity for a dead time, so the race gets to doubt it.
        if delays not in choices["delays"] and undelayed <= DOUBTFUL * trials.merit(best):
            choices["delays"].append(delays)
    consider("stride", _strides(study), within=1.15)
    for name in _sluggish_outputs(study):
        if name not in wrapping:
            consider("integrating", [(*best.integrating, name)], within=1.0)
    consider("lags", possible, within=np.inf)
    if best.integrating and repeats_itself(study.samples.target[rows_of(study.whole)]):
        # Held-out rows that repeat the others cannot expose a network that has learned one motion by
        # heart, or the controller that made it. Each further lag helps it to do that.
        consider("lags", possible, within=ABOUT_AS_GOOD)
        choices["lags"] = [min(choices["lags"])]
        return Survey(choices, trials.candidates)
    enough = WORTH_MORE_LAGS * trials.merit(best)
    for pair in (_pinned(pair, options) for pair in LONG_LAGS):
        n_regressors = pair[0] * study.n_outputs + pair[1] * study.n_inputs
        if n_regressors > min(LONGEST_REGRESSOR, size_of(study.fitted) / ROWS_A_LAG):
            continue
        if (merit := trials.merit(replace(best, lags=pair))) < enough:
            choices["lags"].insert(0, pair)
            best, enough = replace(best, lags=pair), WORTH_MORE_LAGS * merit
    if options.delay is None and not dataset.input_acts_later and any(1 in d for d in choices["delays"]):
        consider("direct", [True], within=np.inf)
    # An integrator would turn a wrong guess about a drift into an error that grows without end.
    if study.in_sequence and study.n_inputs and not best.integrating and dataset.records[0].truth is None:
        consider("drift", [True], within=np.inf)
    return Survey(choices, trials.candidates)


class _Trials:
    def __init__(self, study: Study) -> None:
        self._study, self._judge = study, Judge(study)
        self._spans = thinned(cut(study.fitted, ROWS // 6), ROWS // study.n_outputs)
        self._runs = cut(self._spans, min(study.horizon, max(64, 4 * study.memory)))
        self._tried: dict[Structure, Candidate] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return list(self._tried.values())

    def merit(self, structure: Structure) -> float:
        if not structure.is_possible(self._study):
            return np.inf
        if structure not in self._tried:
            network = fit_linear(self._study.samples, structure.terms(self._study), self._spans, self._runs)
            self._tried[structure] = self._judge(network, "linear", handicap(structure, self._study))
        return min(self._tried[structure].merit, 1e30)


def handicap(structure: Structure, study: Study) -> float:
    return float(INTEGRATOR_BENEFIT ** (-len(structure.integrating) / study.n_outputs))


def _pinned(lags: tuple[int, int], options: Options) -> tuple[int, int]:
    return options.output_lags or lags[0], options.input_lags or lags[1]


def _sluggish_outputs(study: Study) -> list[str]:
    """Only an output that is clearly slower than an input can be its integral."""
    if not study.n_inputs:
        return []
    quickest = min(memories(study.samples.u[rows_of(study.whole), :-1]))
    outputs = zip(study.samples.output_names, study.memories, strict=True)
    return [name for name, memory in outputs if memory > 1.5 * quickest]


def _dead_times(study: Study) -> list[tuple[int, ...]]:
    """For each prefilter, the delays with which a second-order equation fits best, found input by input."""
    spans, longest = thinned(cut(study.fitted, ROWS // 3), ROWS), min(MAX_DELAY, study.max_lag - 4)
    rows, u = rows_of(spans), study.samples.u
    own_past = equations(study.samples, Structure((2, 1), ()).terms(study), spans)
    found = []
    for pole in POLES:
        delays = [1] * study.n_inputs
        for i in range(study.n_inputs):
            others = [u[rows - delay, j] for j, delay in enumerate(delays) if j != i]
            lagged = u[rows[:, None] - np.arange(1, longest + 2), i]
            sums = gram(np.column_stack([lagged, *others, own_past]), pole)
            rest = range(lagged.shape[1], len(sums))
            fits = [
                solved(sums[np.ix_(kept := [d, *rest], kept)], study.n_outputs)[1] for d in range(longest)
            ]
            delays[i] = 1 + int(np.argmin([geometric_mean(np.abs(fit) * 1e12) for fit in fits] or [0]))
        # The scan tends to overshoot, since a lag looks like a delay.
        found += [tuple(max(1, round(share * delay) - back) for delay in delays) for share, back in _SHORTER]
    return list(dict.fromkeys(found))


_SHORTER = ((1.0, 0), (1.0, 1), (0.7, 0))


def _strides(study: Study) -> list[int]:
    """Spacings over which the outputs move clearly more than their noise."""
    spans = thinned(cut(study.fitted, ROWS), 4 * ROWS)
    y, noise = study.samples.y[rows_of(spans)], study.samples.noise_level(spans)
    strides = [2**i for i in range(7) if 4 * 2**i < min(study.max_lag, len(y))]
    clear = [stride for stride in strides if (rms(y[stride:] - y[:-stride]) > 6 * noise).all()]
    widest = min(clear[0] if clear else 64, max(1, study.memory // 2))
    return [stride for stride in strides if widest // 4 <= stride <= widest]
