"""A candidate model: the part of a design that the search varies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import astuple

from elmgen.arrays import Array
from elmgen.model.parts import GaussianLayer, Layer, SigmoidLayer, Term

Terms = tuple[Term, ...]

AGE = "\0age"
"""A made-up input for a plant that drifts: it falls along the data, and is 0 from their end on."""


@dataclass(frozen=True)
class Network:
    terms: Terms
    states: tuple[str, ...]
    """The outputs, and then any hidden states."""
    weights: Array
    """Shape (features, states)."""
    layer: Array
    """A row for each hidden unit: its weights, then its bias or, for a Gaussian, its center."""
    gaussian: bool = False
    state_noise: float = 1.0
    """For the filter that finds where a forecast starts: a new state's variance, over a reading's."""

    @classmethod
    def linear(cls, terms: Terms, states: tuple[str, ...], weights: Array) -> Self:
        return cls(terms, states, weights, np.empty((0, len(terms) + 1)))

    @property
    def n_hidden(self) -> int:
        return len(self.layer)

    @property
    def hidden(self) -> Layer:
        if self.gaussian:
            weights, centers = np.hsplit(self.layer, 2)
            return GaussianLayer(centers.copy(), np.abs(weights))
        return SigmoidLayer(self.layer[:, :-1].copy(), self.layer[:, -1].copy())

    @cached_property
    def depth(self) -> int:
        return max([1, *(term.oldest_lag for term in self.terms if term.signal in self.states)])

    @property
    def n_history(self) -> int:
        """A history is each state's last `depth` values, newest first."""
        return self.depth * len(self.states)

    @property
    def cost(self) -> int:
        """Multiplications in a forward pass."""
        return self.layer.size + self.weights.size + self.n_hidden

    @property
    def parameters(self) -> Array:
        return np.concatenate([self.weights.ravel(), self.layer.ravel()])

    @property
    def drifts(self) -> bool:
        return any(term.signal == AGE for term in self.terms)

    def with_parameters(self, values: Array) -> Self:
        weights, layer = values[: self.weights.size], values[self.weights.size :]
        return replace(
            self, weights=weights.reshape(self.weights.shape), layer=layer.reshape(self.layer.shape)
        )

    def with_units(self, units: Array, gaussian: bool = False) -> Self:
        """With further units whose output weights are zero, so that it computes the same."""
        weights = np.insert(self.weights, [self.n_hidden] * len(units), 0.0, axis=0)
        layer = np.vstack([self.layer, units]) if self.n_hidden else units
        return replace(self, weights=weights, layer=layer, gaussian=gaussian)

    def without_unit(self, unit: int, stand_in: Array) -> Self:
        """`stand_in` weighs the other features so as to come near the unit's own."""
        weights = np.delete(self.weights, unit, axis=0) + np.outer(stand_in, self.weights[unit])
        return replace(self, weights=weights, layer=np.delete(self.layer, unit, axis=0))

    def with_state_scaled(self, state: int, center: float, spread: float) -> Self:
        """The same free runs, with (value - center) / spread in a hidden state's place."""
        term = [term.signal for term in self.terms].index(self.states[state])
        weights, layer = self.weights.copy(), self.layer.copy()
        weights[-1] += center * weights[self.n_hidden + term]
        weights[self.n_hidden + term] *= spread
        weights[:, state] /= spread
        if self.gaussian:
            layer[:, len(self.terms) + term] = (layer[:, len(self.terms) + term] - center) / spread
        else:
            layer[:, -1] += center * layer[:, term]
        layer[:, term] *= spread
        return replace(self, weights=weights, layer=layer)

    def with_terms(self, terms: Terms) -> Self:
        """A term that is new has no weight, and one that is left out counts as 0."""
        choice = np.array([[astuple(old) == astuple(new) for new in terms] for old in self.terms], float)
        n, skips = self.n_hidden, self.weights[self.n_hidden : -1]
        weights = np.vstack([self.weights[:n], choice.T @ skips, self.weights[-1:]])
        slopes, offsets = np.hsplit(self.layer, [len(self.terms)])
        layer = np.hstack([slopes @ choice, offsets @ choice if self.gaussian else offsets])
        return replace(self, terms=terms, weights=weights, layer=layer)

    def as_of_now(self) -> Self:
        """The plant as it was when the data ended."""
        return self.with_terms(tuple(term for term in self.terms if term.signal != AGE))

    def modes(self) -> tuple[Array, Array]:
        """The poles of the linear terms, and a column for each: its shape over the history."""
        n = len(self.states)
        matrix = np.eye(self.n_history, k=-n)
        matrix[:n, :n] += np.eye(n)
        for term, weights in zip(self.terms, self.weights[self.n_hidden :], strict=False):
            if term.signal in self.states:
                newer = (term.lag - 1) * n + self.states.index(term.signal)
                matrix[:n, newer] += (term.difference_gain or 1.0) * weights
                if term.difference_gain:
                    matrix[:n, newer + n] -= term.difference_gain * weights
        return np.linalg.eig(matrix)
