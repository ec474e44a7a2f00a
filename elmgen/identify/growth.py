"""Growing a network: the most useful unit of a random pool is added, and then all weights are refined."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.network import Network
from elmgen.identify.prior import Style
from elmgen.identify.refine import Objective, energy, refine
from elmgen.identify.samples import Samples, Spans

POOL = 32
ITERATIONS = 20


def random_units(
    x: Array,
    seen: NDArray[np.bool_],
    count: int,
    slopes: tuple[float, float],
    rng: Generator,
    gaussian: bool = False,
) -> Array:
    """Units that bend where the regressors x lie. A slope is the spread of a unit's activation."""
    n = x.shape[1]
    densities = rng.choice([0.0, 0.3, 0.6, 1.0], count)
    weights = rng.standard_normal((count, n)) * (rng.random((count, n)) < densities[:, None])
    weights[np.arange(count), rng.choice(np.flatnonzero(seen | ~seen.any()), count)] += 1.0
    weights *= seen
    spreads = (x[:: len(x) // 500 + 1] @ weights.T).std(axis=0) + 1e-3
    weights *= (np.exp(rng.uniform(np.log(slopes[0]), np.log(slopes[1]), count)) / spreads)[:, None]
    # Friction and dead bands bend at zero, which a draw from the data would hardly ever hit.
    centers = x[rng.integers(len(x), size=count)] * (rng.random(count) < 0.75)[:, None]
    if gaussian:
        return np.hstack([np.abs(weights), centers * seen])
    return np.column_stack([weights, -(weights * centers).sum(axis=1)])


def grow(
    samples: Samples, runs: Spans, network: Network, n_hidden: int, style: Style, rng: Generator
) -> Network | None:
    """The network with this many units, or None if it blows up on these runs."""
    objective = Objective(samples, runs, network, style)
    if not objective.is_defined:
        return None
    for _ in range(n_hidden - network.n_hidden):
        network = network.with_units(_best_unit(objective, network, style.gaussian, rng), style.gaussian)
    return refine(objective, network, ITERATIONS)


def _best_unit(objective: Objective, network: Network, gaussian: bool, rng: Generator) -> Array:
    """The unit that promises the lowest cost once all other weights have adjusted to it."""
    runs, prior = objective.runs, objective.prior
    x = runs.samples.regressors(network.terms, runs.rows[:: len(runs.rows) // 2000 + 1])
    pool = random_units(x, prior.seen, POOL, (0.3, 100.0 if prior.sharp else 3.0), rng, gaussian)
    widened = network.with_units(pool, gaussian)
    n_new = POOL * network.weights.shape[1]

    residuals, old = objective.linearised(network, trainable=True)
    new = objective.linearised(widened, trainable=False)[1][:, :n_new]
    total, precisions = energy(residuals), prior.precisions(network)
    overlap = old.T @ new / total
    adjustment = np.linalg.lstsq(old.T @ old / total + np.diag(precisions), overlap, rcond=1e-14)[0]
    descent = (
        residuals @ new / total - (residuals @ old / total - precisions * network.parameters) @ adjustment
    )
    curvature = np.einsum("ij,ij->j", new, new) / total - (overlap * adjustment).sum(axis=0)
    gains = descent**2 / (np.maximum(curvature, 0.0) + prior.precisions(widened)[:n_new])
    promise = gains.reshape(POOL, -1).sum(axis=1) - 0.3 * prior.unit_penalties(pool)
    return pool[[np.argmax(promise)]]
