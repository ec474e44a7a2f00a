"""Output weights from imprecise readings, by maximum likelihood, for any features.

EM (Denoeux 2011) fits least squares to the readings' expected values, again and again. It crawls where many
readings say little, as under heavy saturation. So each round first tries Newton's step, and keeps it only
if it gains at least what EM's step is sure to gain. The likelihood therefore never falls.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.expectation import Expectation, expectation
from elmgen.model.trapezoids import blur, checked, cores

RANK_CUTOFF = 1e-10
SMALLEST_GAIN = 1e-8
"""Of the log likelihood in a round, for each reading."""
FIRST_SIGMA, LAST_SIGMA = 1e-3, 1e-6
"""The least at the start and ever, as shares of the readings' spread."""
STEP_SHARES = (1.0, 0.5, 0.2, 0.05)
"""The shares of the way from EM's step to Newton's that are tried."""
RESTRICTED_ROUNDS = 40


class Fit(NamedTuple):
    weights: Array
    sigma: float
    expected: Array
    """Each reading's expected value."""
    errors: Array
    """That, less the model's value."""
    certainty: Array
    """How much each reading teaches, from 0 to the 1 of an exact one."""
    log_likelihoods: list[float]
    """At the start and after each round; with a prior, less its penalty."""
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return self.log_likelihoods[-1]


def fuzzy_em(
    features: Array,
    readings: ArrayLike,
    *,
    sigma: float | None = None,
    restricted: bool = False,
    weight_spread: float = np.inf,
    rounds: int = 500,
    accelerate: bool = True,
) -> Fit:
    """For features of the shape (n, k) and trapezoids of the shape (n, 4).

    `sigma` fixes the noise. Its likeliest value is too small, and even 0 if a curve fits inside all readings;
    `restricted` fixes it at an estimate that allows for what the weights take up.
    `weight_spread` is the standard deviation of a normal prior on each weight.
    """
    problem = _Problem(features, checked(readings), sigma, weight_spread)
    point, converged = problem.start(), False
    if restricted and sigma is None:
        point = problem.with_restricted_sigma(point)
    history = [point.score]
    while len(history) <= rounds and not converged:
        point = problem.improved(point, STEP_SHARES if accelerate else ())
        history.append(point.score)
        converged = history[-1] - history[-2] < SMALLEST_GAIN * len(features)
    weights = problem.to_weights @ point.position
    return Fit(weights, point.sigma, point.seen.mean, point.errors, point.certainty, history, converged)


class _Point(NamedTuple):
    position: Array
    """The weights, in an orthonormal basis of the features."""
    sigma: float
    seen: Expectation
    errors: Array
    score: float

    @property
    def certainty(self) -> Array:
        return np.clip(1 - self.seen.variance / self.sigma**2, 0.0, 1.0)


class _Problem:
    def __init__(self, features: Array, trapezoids: Array, sigma: float | None, weight_spread: float) -> None:
        left, sizes, right = np.linalg.svd(features, full_matrices=False)
        kept = sizes > RANK_CUTOFF * sizes.max(initial=0.0)
        self.basis, self.to_weights = left[:, kept], right[kept].T / sizes[kept]
        self.precisions = (sizes[kept] * weight_spread) ** -2.0
        self.trapezoids, self.known_sigma = trapezoids, sigma
        self.cores = cores(trapezoids)
        if np.isnan(self.cores).all():
            raise InputError("no reading has a bound, so there is nothing to fit.")
        self.spread = float(np.nanstd(self.cores)) or 1.0

    def start(self) -> _Point:
        """Least squares on the cores."""
        told = ~np.isnan(self.cores)
        basis, values = self.basis[told], self.cores[told]
        position = np.linalg.lstsq(basis, values, rcond=RANK_CUTOFF)[0]
        variance = np.mean((values - basis @ position) ** 2 + blur(self.trapezoids[told]))
        return self._at(position, self._sigma(max(variance, (FIRST_SIGMA * self.spread) ** 2)))

    def with_restricted_sigma(self, point: _Point) -> _Point:
        """sigma^2 = sum of squared errors / (sum of certainties - the weights that these determine)."""
        for _ in range(RESTRICTED_ROUNDS):
            before = self.known_sigma = point.sigma
            point = self.improved(point, STEP_SHARES)
            taught, curvature = self._curvatures(point)
            freedom = point.certainty.sum() - np.trace(np.linalg.solve(curvature, taught))
            wanted = np.sqrt(point.errors @ point.errors / max(freedom, 1e-9))
            self.known_sigma = max(float(np.clip(wanted, before / 2, 2 * before)), LAST_SIGMA * self.spread)
            point = self._at(point.position, self.known_sigma)
            if abs(point.sigma / before - 1) < 1e-3:
                break
        return point

    def improved(self, point: _Point, step_shares: tuple[float, ...]) -> _Point:
        position, sigma, sure_gain = self._em_step(point)
        newton_position, newton_sigma = self._newton_step(point) if step_shares else (position, sigma)
        for share in step_shares:
            trial = self._at(
                position + share * (newton_position - position), sigma * (newton_sigma / sigma) ** share
            )
            if trial.score >= point.score + sure_gain:
                return trial
        trial = self._at(position, sigma)
        return trial if trial.score >= point.score else point  # only rounding can make it fall

    def _em_step(self, point: _Point) -> tuple[Array, float, float]:
        """The M-step, and by how much it raises Q. The likelihood rises by no less."""
        seen, n = point.seen, len(self.basis)
        position = self.basis.T @ seen.mean / (1 + point.sigma**2 * self.precisions)
        before, after = (
            float(np.sum(seen.variance + errors**2))
            for errors in (point.errors, seen.mean - self.basis @ position)
        )
        sigma = self._sigma(after / n)
        gain = n * np.log(point.sigma / sigma) + (before / point.sigma**2 - after / sigma**2) / 2
        return position, sigma, gain + self._penalty(point.position) - self._penalty(position)

    def _newton_step(self, point: _Point) -> tuple[Array, float]:
        """EM's step with each reading counted by its certainty, in the weights and in sigma alike."""
        certainty, ridge = point.certainty, point.sigma**2 * self.precisions
        move = np.linalg.solve(
            self._curvatures(point)[1], self.basis.T @ point.errors - ridge * point.position
        )
        left = point.errors - certainty * (self.basis @ move)
        variance = max(left @ left / max(certainty.sum(), 1e-9), point.sigma**2 / 100)
        return point.position + move, self._sigma(variance)

    def _curvatures(self, point: _Point) -> tuple[Array, Array]:
        """Of the log likelihood times -sigma^2: without the prior, and with it."""
        taught = (self.basis.T * point.certainty) @ self.basis
        return taught, taught + np.diag(point.sigma**2 * self.precisions + 1e-9)

    def _at(self, position: Array, sigma: float) -> _Point:
        predictions = self.basis @ position
        seen = expectation(self.trapezoids, predictions, sigma)
        score = float(seen.log_probability.sum()) - self._penalty(position)
        return _Point(position, sigma, seen, seen.mean - predictions, score)

    def _sigma(self, variance: float) -> float:
        return self.known_sigma or max(float(np.sqrt(variance)), LAST_SIGMA * self.spread)

    def _penalty(self, position: Array) -> float:
        return float(self.precisions @ position**2) / 2
