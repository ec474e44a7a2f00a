"""What weights are expected to look like, so that refinement does not fit noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.network import AGE, Network, Terms
from elmgen.identify.samples import Samples

OUTPUT_WEIGHT_SPREAD = 0.5
"""Of a hidden unit's output weight, as a share of the output's typical change."""
SKIP_WEIGHT_SPREAD = 5.0
SHARP_KNEE = 0.5


class Style(NamedTuple):
    """The kind of hidden unit that a network is made of."""

    sharp: bool = False
    """Weights are Cauchy and not normal: a few may be huge, as dry friction needs."""
    affine: bool = False
    """Units do not see the inputs, which then act linearly, as a motor's current does."""
    weak_prior: bool = False
    """On clean data, smooth errors are the model's own and not noise to beware of."""
    gaussian: bool = False
    outlier_test: float = 0.0


def seen_by(style: Style, samples: Samples, terms: Terms) -> NDArray[np.bool_]:
    """A Gaussian does not see the age, which could not be taken out of it again."""
    always = samples.output_names
    return np.array(
        [not style.gaussian if t.signal == AGE else not style.affine or t.signal in always for t in terms]
    )


@dataclass(frozen=True)
class Prior:
    strength: float
    changes: Array
    """The typical change of each output in a sample."""
    sharp: bool
    seen: NDArray[np.bool_]
    """For each regressor, whether hidden units may use it."""

    def precisions(self, network: Network) -> Array:
        """The penalty's curvature for each parameter, as a quadratic through the present point."""
        spreads = np.full(len(network.weights), SKIP_WEIGHT_SPREAD)
        spreads[: network.n_hidden] = OUTPUT_WEIGHT_SPREAD
        outer = np.outer(spreads, self.changes) ** -2.0
        inner = 1 / (1 + self.sharp * (network.layer / SHARP_KNEE) ** 2)
        return np.asarray(self.strength * np.concatenate([outer.ravel(), inner.ravel()]))

    def unit_penalties(self, units: Array) -> Array:
        squares = SHARP_KNEE**2 * np.log1p((units / SHARP_KNEE) ** 2) if self.sharp else units**2
        return np.asarray(self.strength * squares.sum(axis=1))

    def penalty(self, network: Network) -> float:
        weights = network.weights.ravel()
        outer = weights**2 @ self.precisions(network)[: len(weights)]
        return float(outer + self.unit_penalties(network.layer).sum())
