"""From the chosen candidate to the network that ships."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elmgen.data.missing import interpolated
from elmgen.identify.budget import ITERATIONS, Budget, Work
from elmgen.identify.candidates import Candidate, allowed_to_fail
from elmgen.identify.fit import fitted, with_states_scaled
from elmgen.identify.growth import pruned
from elmgen.identify.network import Network
from elmgen.identify.options import Options
from elmgen.identify.prediction import Runs
from elmgen.identify.samples import cut, size_of
from elmgen.identify.stability import stays_bounded
from elmgen.identify.study import Study
from elmgen.identify.validation import Validation

PRUNED_ROWS = 20_000
REFIT_SHARE = 0.25
OBSERVED_RUN = 100


class Finish(NamedTuple):
    shipped: Network
    training_only: Network
    """Made in the same way, but without the held-out rows. It may be the shipped network itself."""
    how: str


def as_validated(study: Study, choice: Candidate, options: Options) -> Finish:
    network = _tidied(study, choice, choice.network, options)
    return Finish(network, network, "The model that ships is the one that was validated.")


def finish(study: Study, choice: Candidate, options: Options) -> Finish:
    """Refitted to all rows, if that is a small part of the budget."""
    validated, hyperparameters = as_validated(study, choice, options), choice.hyperparameters
    budget, rows = Budget(study, options.effort), size_of(study.whole)
    work = Work(n_folds=1, rows=rows, iterations=ITERATIONS)
    if budget.price(hyperparameters.structure, choice.network.n_hidden, work) > REFIT_SHARE * budget.total:
        return validated
    runs, validate = hyperparameters.runs(study, study.whole, 2 * rows), Validation(study, study.whole)
    with allowed_to_fail():
        start = min(choice.networks, key=lambda network: validate(network).value)
        refit = fitted(runs, start, hyperparameters.units, work.iterations)
        refit = _tidied(study, choice, hyperparameters.trimmed(study, study.whole, refit), options)
        is_closer = hyperparameters.innovations or validate(refit).value < validate(choice.network).value
        if is_closer and stays_bounded(study, refit):
            return Finish(
                refit, validated.shipped, "After it was scored, the model was refitted to all rows."
            )
    return validated


def with_estimates(study: Study, network: Network) -> Study:
    """With the network's estimates of its hidden states and of the missing readings."""
    samples, n_outputs = study.samples, study.n_outputs
    if samples.missing is None and len(network.states) == n_outputs:
        return study
    runs, states = _observed(study), np.zeros((len(samples.y), len(network.states)))
    states[runs.rows] = np.nan_to_num(runs.states(network), posinf=0.0)
    if samples.missing is not None:
        y, predicted = samples.y.copy(), states[runs.rows, :n_outputs]
        y[runs.rows] = predicted + interpolated(samples.readings[runs.rows] - predicted)
        samples = replace(samples, y=y, target=samples.target if study.is_simulated else y)
    return replace(
        study, samples=replace(samples, states=states[:, n_outputs:] if states.shape[1] > n_outputs else None)
    )


def _observed(study: Study) -> Runs:
    """All rows, and the one before each stretch."""
    return Runs(study.samples, cut(study.whole + np.array([-1, 1]), OBSERVED_RUN), innovations=True)


def _tidied(study: Study, choice: Candidate, network: Network, options: Options) -> Network:
    """Without dead units, and with its hidden states within their limits."""
    with allowed_to_fail():
        if options.hidden is None and network.n_hidden and not options.cold:
            runs = choice.hyperparameters.runs(study, study.whole, PRUNED_ROWS)
            lean = pruned(runs, network, choice.hyperparameters.units)
            network = lean if lean is network or stays_bounded(study, lean) else network
    return with_states_scaled(_observed(study), network)
