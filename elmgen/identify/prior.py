"""What weights are expected to look like, so that a fit does not follow the noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.network import AGE, Network

OUTPUT_WEIGHT_SPREAD = 0.5
"""Of a hidden unit's output weight, as a share of the state's typical change."""
SKIP_WEIGHT_SPREAD = 5.0
CAUCHY_SCALE = 0.5


class Units(NamedTuple):
    """The kind of hidden unit that a network is made of."""

    cauchy: bool = False
    """Weights are Cauchy and not normal: a few may be huge, as dry friction needs."""
    affine: bool = False
    """Units do not see the inputs, which then act linearly, as a motor's current does."""
    regularisation: float = 3.0
    """The prior's weight against the data. Bayes' rule gives 1, if the errors are noise and nothing else."""
    gaussian: bool = False
    outlier_test: float = 0.0
    trainable: bool = True
    """False leaves a unit as it was drawn, as in the paper."""

    def sight(self, network: Network) -> NDArray[np.bool_]:
        """For each regressor, whether the units see it. The age could not be taken out of a Gaussian."""
        return np.array(
            [
                not self.gaussian if term.signal == AGE else not self.affine or term.signal in network.states
                for term in network.terms
            ]
        )


class Prior:
    def __init__(self, units: Units, strength: float, changes: Array) -> None:
        """`changes` are the typical ones of each state in a sample."""
        self.units, self._strength = units, strength
        self._of_a_unit, self._of_a_term = (
            strength * np.outer([OUTPUT_WEIGHT_SPREAD, SKIP_WEIGHT_SPREAD], changes) ** -2.0
        )

    def precisions(self, network: Network) -> Array:
        """The penalty's curvature for each parameter, as a quadratic through the present point."""
        inner = 1 / (1 + self.units.cauchy * (network.layer / CAUCHY_SCALE) ** 2)
        outer = np.repeat(
            [self._of_a_unit, self._of_a_term], [network.n_hidden, len(network.terms) + 1], axis=0
        )
        return np.concatenate([outer.ravel(), self._strength * inner.ravel()])

    def unit_penalties(self, layer: Array) -> Array:
        squares = CAUCHY_SCALE**2 * np.log1p((layer / CAUCHY_SCALE) ** 2) if self.units.cauchy else layer**2
        return np.asarray(self._strength * self.units.trainable * squares.sum(axis=1))

    def penalty(self, network: Network) -> float:
        squares, n = network.weights**2, network.n_hidden
        outer = (squares[:n] @ self._of_a_unit).sum() + (squares[n:] @ self._of_a_term).sum()
        return float(outer + self.unit_penalties(network.layer).sum())
