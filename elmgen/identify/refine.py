"""Levenberg-Marquardt on the free-run error, with a prior that keeps weights from fitting noise."""

import numpy as np

from elmgen.arrays import Array
from elmgen.identify.free_run import FreeRuns
from elmgen.identify.network import Network
from elmgen.identify.prior import Prior, Style, seen_by
from elmgen.identify.samples import Samples, Spans
from elmgen.identify.statistics import rms

CAUTION = 3.0
"""The prior's weight against the data, beyond what Bayes' rule gives: the error's model is rough, too."""
PRIOR_WEAKENING = 100.0
FINEST_ERROR = 1e-7
"""A float32 cannot show less."""


class Objective:
    """log(weighted sum of squared errors) + the prior's penalty, for networks near a given one.

    Each output is weighted by its own error, so that all count alike.
    """

    def __init__(self, samples: Samples, runs: Spans, start: Network, style: Style) -> None:
        self.runs = FreeRuns(samples, runs)
        errors = self.runs.errors(start)
        self.is_defined = errors is not None
        if errors is None:
            return
        self.scale = np.broadcast_to(_balance(errors), errors.shape).ravel()
        independent = self.runs.independent_errors(errors)
        changes = np.maximum(rms(samples.changes(self.runs.rows)), FINEST_ERROR)
        strength = CAUTION / max(independent, 10.0) / (PRIOR_WEAKENING if style.weak_prior else 1.0)
        self.prior = Prior(strength, changes, style.sharp, seen_by(style, samples, start.terms))

    def residuals(self, network: Network) -> Array | None:
        errors = self.runs.errors(network)
        return None if errors is None else errors.ravel() * self.scale

    def linearised(self, network: Network, trainable: bool) -> tuple[Array, Array]:
        errors, jacobian = self.runs.linearised(network, trainable)
        jacobian *= self.scale[:, None]
        if trainable and not self.prior.seen.all():
            hidden = ~self.prior.seen
            unseen = np.tile([*hidden, *(hidden if network.gaussian else [False])], network.n_hidden)
            jacobian[:, network.weights.size + np.flatnonzero(unseen)] = 0.0
        return errors * self.scale, jacobian

    def cost(self, network: Network, residuals: Array | None) -> float:
        return np.inf if residuals is None else float(np.log(energy(residuals))) + self.prior.penalty(network)


def energy(residuals: Array) -> float:
    return float(residuals @ residuals) + 1e-12


def _balance(errors: Array) -> Array:
    squares = rms(errors) ** 2
    return np.asarray((errors.size * (squares + 0.01 * squares.mean() + FINEST_ERROR**2)) ** -0.5)


def refine(objective: Objective, network: Network, iterations: int, trainable: bool = True) -> Network:
    """A network that costs no more. Unless the hidden layer is `trainable`, only output weights move."""
    if not objective.is_defined:
        return network
    costs, damping = [objective.cost(network, objective.residuals(network))], 1e-6
    for _ in range(iterations):
        step = _Step(objective, network, trainable)
        while damping < 1e3:
            cost, trial = step.attempt(damping)
            if cost < costs[-1]:
                break
            damping *= 6
        else:
            break
        network, damping = trial, max(damping / 5, 1e-13)
        costs.append(cost)
        if len(costs) > 3 and costs[-4] - cost < 3e-3:
            break
    return network


class _Step:
    """The Gauss-Newton model of the cost around one network."""

    @np.errstate(over="ignore", invalid="ignore")  # a step from infinite slopes fails its trial
    def __init__(self, objective: Objective, network: Network, trainable: bool) -> None:
        self.objective, self.network = objective, network
        self.residuals, self.jacobian = objective.linearised(network, trainable)
        self.energy, n = energy(self.residuals), self.jacobian.shape[1]
        self.parameters, precisions = network.parameters[:n], objective.prior.precisions(network)[:n]
        self.curvature = self.jacobian.T @ self.jacobian / self.energy + np.diag(precisions)
        self.descent = self.residuals @ self.jacobian / self.energy - precisions * self.parameters
        # The model is nearly linear in the output weights, so they need little holding back.
        outer, inner = np.split(np.diag(self.curvature), [network.weights.size])
        self.reins = np.diag(
            np.concatenate([1e-4 * outer, np.full_like(inner, inner.sum() / max(len(inner), 1))])
        )

    def attempt(self, damping: float) -> tuple[float, Network]:
        """A step, bent once by what its outcome shows of the valley's curve (geodesic acceleration)."""
        damped = self.curvature + damping * self.reins
        try:
            move = np.asarray(np.linalg.solve(damped, self.descent))
        except np.linalg.LinAlgError:
            return np.inf, self.network
        cost, trial, residuals = self._try(move)
        if residuals is None:
            return cost, trial
        surprise = residuals - (self.residuals - self.jacobian @ move)
        bent_cost, bent, _ = self._try(move + np.linalg.solve(damped, surprise @ self.jacobian / self.energy))
        return (bent_cost, bent) if bent_cost < cost else (cost, trial)

    def _try(self, move: Array) -> tuple[float, Network, Array | None]:
        trial = self.network.with_parameters(self.parameters + move)
        residuals = self.objective.residuals(trial)
        return self.objective.cost(trial, residuals), trial, residuals
