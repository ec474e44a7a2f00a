"""A candidate model: the part of a design that the search varies."""

from dataclasses import dataclass, replace

import numpy as np

from elmgen.arrays import Array
from elmgen.model.parts import GaussianLayer, Layer, SigmoidLayer, Term

Terms = tuple[Term, ...]

AGE = "\0age"
"""A made-up input for a plant that drifts: it falls along the data, and is 0 from their end on."""


@dataclass(frozen=True)
class Network:
    terms: Terms
    layer: Array
    """A row for each hidden unit: its weights, then its bias or, for a Gaussian, its center."""
    weights: Array
    """Shape (features, outputs)."""
    gaussian: bool = False

    @property
    def n_hidden(self) -> int:
        return len(self.layer)

    @property
    def hidden(self) -> Layer:
        if self.gaussian:
            weights, centers = np.hsplit(self.layer, 2)
            return GaussianLayer(centers.copy(), np.abs(weights))
        return SigmoidLayer(self.layer[:, :-1].copy(), self.layer[:, -1].copy())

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

    @property
    def is_direct(self) -> bool:
        return any(term.lag == 0 for term in self.terms)

    def as_of_now(self) -> "Network":
        """The plant as it was when the data ended."""
        kept = [i for i, term in enumerate(self.terms) if term.signal != AGE]
        features = [*range(self.n_hidden), *(self.n_hidden + i for i in kept), -1]
        offsets = [len(self.terms) + i for i in kept] if self.gaussian else [-1]
        terms = tuple(self.terms[i] for i in kept)
        return Network(terms, self.layer[:, kept + offsets], self.weights[features], self.gaussian)

    def with_parameters(self, parameters: Array) -> "Network":
        """Given only the output weights, the hidden layer stays."""
        weights, layer = np.split(parameters, [self.weights.size])
        layer = layer.reshape(self.layer.shape) if len(layer) else self.layer
        return replace(self, layer=layer, weights=weights.reshape(self.weights.shape))

    def with_units(self, units: Array, gaussian: bool = False) -> "Network":
        """With further units whose output weights are zero, so that it computes the same."""
        silent = np.zeros((len(units), self.weights.shape[1]))
        layer = np.vstack([units, self.layer]) if self.n_hidden else units
        return Network(self.terms, layer, np.vstack([silent, self.weights]), gaussian)


def linear_network(terms: Terms, weights: Array) -> Network:
    return Network(terms, np.empty((0, len(terms) + 1)), weights)
