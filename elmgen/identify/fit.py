"""The prediction-error fit: Levenberg-Marquardt on the errors of forecasts, under a prior."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.missing import Mask
from elmgen.identify.network import Network
from elmgen.identify.prediction import Runs
from elmgen.identify.prior import Prior, Units
from elmgen.identify.samples import cut, thinned
from elmgen.identify.statistics import geometric_mean, redundancy, rms

DAMPING = (1e-13, 1e-6, 1e6)
"""The least, the first and the most."""
PATIENCE, WORTHWHILE = 3, 3e-3
"""A fit ends when so many steps have lowered its cost by less than this."""
STATE_NOISES = (1e-5, 1e-3, 1e-1, 10.0)
FILTERED_ROWS, FILTERED_RUN = 750, 250
"""On which one of those is chosen."""
HIDDEN_REACH = 0.8
MOST_FREE_STATES = 8
FINEST_ERROR = 1e-7
"""A float32 cannot show less."""


class Point(NamedTuple):
    network: Network
    residuals: Array
    energy: float
    cost: float


class Objective:
    """log(sum of squared errors) + the prior's penalty, for networks near a given one.

    Each output is weighted by its own error, so that all count alike.
    """

    def __init__(self, runs: Runs, network: Network, units: Units) -> None:
        self.runs, errors = runs, runs.errors(network)
        if not np.isfinite(errors).all():
            raise FloatingPointError("the model blows up")
        squares = rms(errors) ** 2
        self.scale = (squares + 0.01 * squares.mean() + FINEST_ERROR**2) ** -0.5
        self._states = runs.states(network)
        self.follows = np.diff(runs.rows, prepend=-1) == 1
        """For each row, whether the one before it was predicted too."""
        changes = rms(np.diff(self._states, axis=0)[self.follows[1:]])
        changes[: runs.samples.n_outputs] = rms(runs.samples.changes(runs.rows))
        strength = units.regularisation / max(self._independent(errors), 10.0)
        self.prior = Prior(units, strength, np.maximum(changes, FINEST_ERROR))
        self.start = self.at(network)

    def at(self, network: Network) -> Point:
        residuals = self.runs.errors(network, self.scale).ravel()
        energy = float(residuals @ residuals) + 1e-9
        return Point(network, residuals, energy, float(np.log(energy)) + self.prior.penalty(network))

    def regressors(self) -> Array:
        """Where the first network goes, in the rows that follow another."""
        runs, network = self.runs, self.start.network
        x = runs.samples.regressors(network.terms, runs.rows, network.states, self._states)
        return np.asarray(x[self.follows])

    def _independent(self, errors: Array) -> float:
        """How many independent errors of an output would say as much as these."""
        is_read = self.runs.samples.intervals[2][self.runs.rows] > 0
        read = (column[rows, None] for column, rows in zip(errors.T, is_read.T, strict=True))
        return float(np.mean([len(column) / redundancy(column) if len(column) else 0.0 for column in read]))


class GaussNewton:
    """The cost's quadratic model around a point, by the free parameters."""

    def __init__(self, objective: Objective, point: Point, free: Mask) -> None:
        self._objective, self._point, self._free = objective, point, free
        network, residuals, energy, _ = point
        self._jacobian = jacobian = objective.runs.jacobian(network, objective.scale, free)
        self._parameters, precisions = network.parameters, objective.prior.precisions(network)[free]
        self.curvature = jacobian.T @ jacobian / energy + np.diag(precisions)
        self.descent = residuals @ jacobian / energy - precisions * self._parameters[free]

    def step(self, damping: float) -> Point:
        """Bent once by what its outcome shows of the valley's curve (geodesic acceleration)."""
        damped = self.curvature + np.diag(damping * self._scales())
        move = np.asarray(np.linalg.solve(damped, self.descent))
        straight = self._moved(move)
        if not np.isfinite(straight.cost):
            return straight
        surprise = straight.residuals - self._point.residuals + self._jacobian @ move
        bent = self._moved(move + np.linalg.solve(damped, surprise @ self._jacobian / self._point.energy))
        return bent if bent.cost < straight.cost else straight

    def _scales(self) -> Array:
        """The model is nearly linear in the output weights, so they need little holding back."""
        n_weights = self._free[: self._point.network.weights.size].sum()
        outer, inner = np.split(np.diag(self.curvature), [n_weights])
        return np.concatenate([1e-4 * outer, np.full_like(inner, inner.sum() / max(len(inner), 1))])

    def _moved(self, move: Array) -> Point:
        parameters = self._parameters.copy()
        parameters[self._free] += move
        return self._objective.at(self._point.network.with_parameters(parameters))


def keeps_coordinates(n_hidden_states: int, n_hidden: int) -> bool:
    """Whether the hidden states' linear weights stay as they are. They only choose coordinates, and are many.

    But units may need modes that the linear fit missed, and a fit finds those far sooner with them free.
    """
    return not n_hidden or n_hidden_states > MOST_FREE_STATES


def free_parameters(runs: Runs, network: Network, units: Units) -> Mask:
    weights, hidden = np.ones(network.weights.shape, bool), network.states[runs.samples.n_outputs :]
    if keeps_coordinates(len(hidden), network.n_hidden):
        weights[network.n_hidden : -1][[term.signal in hidden for term in network.terms]] = False
    seen = units.sight(network) & units.trainable
    unit = np.append(seen, seen if network.gaussian else units.trainable)
    return np.concatenate([weights.ravel(), np.tile(unit, network.n_hidden)])


def with_likeliest_noise(runs: Runs, network: Network) -> Network:
    """Its filter then has the smallest innovations."""
    one_step = Runs(runs.samples, thinned(cut(runs.spans, FILTERED_RUN), FILTERED_ROWS), innovations=True)
    options = (replace(network, state_noise=noise) for noise in STATE_NOISES)
    return min(options, key=lambda option: geometric_mean(one_step.rms(option)))


def with_states_scaled(runs: Runs, network: Network) -> Network:
    """So that its hidden states stay within their limits on these runs."""
    states = runs.states(network)
    if not np.isfinite(states).all():
        return network
    for state in range(runs.samples.n_outputs, len(network.states)):
        low, high = states[:, state].min(), states[:, state].max()
        spread = max(high - low, FINEST_ERROR) / 2 / HIDDEN_REACH
        network = network.with_state_scaled(state, (low + high) / 2, spread)
    return network


def with_inputs_fitted(runs: Runs, network: Network) -> Network:
    """Of a linear model. Its forecasts are linear in those weights, so one step finds them."""
    free = np.ones(network.weights.shape, bool)
    free[:-1][[term.signal in network.states for term in network.terms]] = False
    objective = Objective(runs, network, Units())
    return GaussNewton(objective, objective.start, free.ravel()).step(DAMPING[0]).network


def fitted(runs: Runs, network: Network, units: Units, iterations: int) -> Network:
    """A network that costs no more."""
    objective = Objective(runs, with_likeliest_noise(runs, network), units)
    free = free_parameters(runs, network, units)
    point = objective.start
    (least, damping, most), costs = DAMPING, [point.cost]
    with suppress(np.linalg.LinAlgError):  # the slopes have overflowed, so this is as far as it gets
        for _ in range(iterations):
            model = GaussNewton(objective, point, free)
            while not (trial := model.step(damping)).cost < point.cost:
                if (damping := 10 * damping) > most:
                    return point.network
            point, damping = trial, max(damping / 5, least)
            costs.append(point.cost)
            if len(costs) > PATIENCE and costs[-1 - PATIENCE] - point.cost < WORTHWHILE:
                break
    return point.network
