"""The jobs of the search. Each is a function of its arguments alone, so it can run anywhere."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from elmgen.identify.budget import Work
from elmgen.identify.growth import grown
from elmgen.identify.hyperparameters import Hyperparameters
from elmgen.identify.linear import linear_network
from elmgen.identify.network import Network
from elmgen.identify.split import Split
from elmgen.identify.validation import Loss, Validation

BLOCKS = 12
"""Over all folds, for a standard error."""


@dataclass(frozen=True)
class Candidate:
    hyperparameters: Hyperparameters
    networks: tuple[Network, ...]
    """For each fold that is used, one that has not seen it."""
    loss: Loss
    training_loss: float
    """Its value on the rows that they were fitted to."""

    @property
    def network(self) -> Network:
        return self.networks[0]

    @property
    def error(self) -> float:
        """Scaled, as a geometric mean over the outputs."""
        return float(np.exp(self.loss.value))

    @property
    def route(self) -> str:
        if not self.network.n_hidden:
            return "linear"
        return "refined" if self.hyperparameters.trainable else "random"


@contextmanager
def allowed_to_fail() -> Iterator[None]:
    """One candidate's numerical failure must not end the search."""
    with suppress(FloatingPointError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        yield


def lineage(
    split: Split,
    hyperparameters: Hyperparameters,
    networks: Sequence[Network],
    sizes: Sequence[int],
    work: Work,
    seed: int,
) -> list[Candidate]:
    """A candidate with each number of units, each grown from the one before, for as long as none fails.

    Without `networks` to begin from, each fold begins from a linear model.
    """
    rng, is_new, candidates = np.random.default_rng(seed), not networks, []
    folds = [_Fold(split, hyperparameters, number, work) for number in range(work.n_folds)]
    with allowed_to_fail():
        terms = hyperparameters.structure.terms(split)
        networks = [network.with_terms(terms) for network in networks] or [fold.linear() for fold in folds]
        for size in sizes:
            if size or not is_new:
                networks = [fold.grown(n, size, rng) for fold, n in zip(folds, networks, strict=True)]
            pairs = list(zip(folds, networks, strict=True))
            loss = Loss(np.concatenate([fold.held_out(network).squares for fold, network in pairs]))
            training_loss = float(np.mean([fold.training(network).value for fold, network in pairs]))
            candidates.append(Candidate(hyperparameters, tuple(networks), loss, training_loss))
    return candidates


class _Fold:
    """Fits that leave one fold out."""

    def __init__(self, split: Split, hyperparameters: Hyperparameters, number: int, work: Work) -> None:
        self._split, self._hyperparameters, self._work = split, hyperparameters, work
        self._spans = split.without(number)
        self.held_out = Validation(split, split.folds[number], BLOCKS // work.n_folds)
        self.training = Validation(split, self._spans)

    def linear(self) -> Network:
        network = linear_network(self._split, self._hyperparameters, self._spans, self._work.rows)
        return self._hyperparameters.trimmed(self._split, self._spans, network)

    def grown(self, network: Network, n_hidden: int, rng: Generator) -> Network:
        chosen, (_, rows, iterations) = self._hyperparameters, self._work
        runs = chosen.runs(self._split, self._spans, rows)
        return chosen.trimmed(
            self._split, self._spans, grown(runs, network, n_hidden, chosen.units, iterations, rng)
        )
