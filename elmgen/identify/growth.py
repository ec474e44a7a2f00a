"""Growing a network: the most useful units of a random pool are added, and then all weights are fitted."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from elmgen.arrays import Array
from elmgen.identify.fit import GaussNewton, Objective, fitted, free_parameters
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.prior import Units
from elmgen.model.features import features
from elmgen.model.rbf import Nodes

POOL = 32
SAMPLED_ROWS = 1500
SLOPES = (0.3, 3.0)
CAUCHY_SLOPES = (0.3, 100.0)
PRICE = 0.3
"""The share of its prior's penalty that a unit pays as drawn. The fit will soften it."""
NEGLIGIBLE = 0.005
"""A share of the squared errors."""


def grown(
    runs: Runs, network: Network, n_hidden: int, units: Units, iterations: int, rng: Generator
) -> Network:
    if (count := n_hidden - network.n_hidden) > 0:
        objective = Objective(runs, network, units)
        pool = _pool(objective, max(POOL, 3 * count), rng)
        network = network.with_units(pool[_most_useful(objective, pool, count)], units.gaussian)
    return fitted(runs, network, units, iterations)


def pruned(runs: Runs, network: Network, units: Units) -> Network:
    """Without the units that the other features can stand in for, such as one that never bends."""
    objective = Objective(runs, network, units)
    x, point = objective.regressors(), objective.start
    for unit in reversed(range(network.n_hidden)):
        phi = features(point.network.hidden, x)
        stand_in = np.asarray(np.linalg.lstsq(np.delete(phi, unit, axis=1), phi[:, unit], rcond=1e-6)[0])
        trial = objective.at(point.network.without_unit(unit, stand_in))
        if trial.energy < (1 + NEGLIGIBLE) * objective.start.energy:
            point = trial
    return point.network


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


def forward_selection(
    curvature: Array, descents: Array, groups: NDArray[np.int64], prices: Array, count: int
) -> list[int]:
    """Groups of a quadratic's variables, each the one that lowers it most, less its price.

    The earlier groups, and the variables in none, adjust to it. Each column of `descents` is a problem of its
    own, and their gains add up.
    """
    left, n = np.hstack([curvature + np.diag(1e-9 * np.diag(curvature) + 1e-20), descents]), len(curvature)

    def take_out(columns: NDArray[np.int64]) -> None:
        left[:] -= left[:, columns] @ np.linalg.solve(left[np.ix_(columns, columns)], left[columns])

    take_out(np.setdiff1d(np.arange(n), groups))
    chosen: list[int] = []
    while len(chosen) < count:
        free = np.setdiff1d(np.arange(len(groups)), chosen)
        blocks, slopes = left[groups[free, :, None], groups[free, None]], left[groups[free], n:]
        gains = (slopes * np.linalg.solve(blocks, slopes)).sum(axis=(1, 2))
        chosen.append(int(free[np.argmax(gains - prices[free])]))
        take_out(groups[chosen[-1]])
    return chosen


def _pool(objective: Objective, count: int, rng: Generator) -> Array:
    """Gaussians also go where the errors are worst, after Zhu, Shen and Su: all, if they cannot move."""
    runs, units, network = objective.runs, objective.prior.units, objective.start.network
    some, seen = slice(None, None, len(runs.rows) // SAMPLED_ROWS + 1), units.sight(network)
    x = objective.regressors()[some]
    pool = random_units(x, seen, count, CAUCHY_SLOPES if units.cauchy else SLOPES, rng, units.gaussian)
    if units.gaussian:
        errors = np.abs(objective.start.residuals).reshape(len(runs.rows), -1).sum(axis=1)
        nodes, errors = Nodes(x * seen, units.outlier_test), errors[objective.follows][some]
        for _ in range(count // (4 if units.trainable else 1) - 1):
            nodes.add(errors)
        pool[: len(nodes.layer.centers)] = np.hstack([nodes.layer.weights, nodes.layer.centers])
    return pool


def _most_useful(objective: Objective, pool: Array, count: int) -> list[int]:
    network, units = objective.start.network, objective.prior.units
    widened = network.with_units(pool, units.gaussian)
    free = free_parameters(objective.runs, widened, units)
    free[-pool.size :] = False
    model = GaussNewton(objective, objective.start._replace(network=widened), free)
    places = np.arange(widened.weights.size).reshape(widened.weights.shape)
    groups, prices = places[network.n_hidden : widened.n_hidden], PRICE * objective.prior.unit_penalties(pool)
    return forward_selection(model.curvature, model.descent[:, None], groups, prices, count)
