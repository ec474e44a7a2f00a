"""What a learner may know of the data when it chooses its settings."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.model.batch import ridge_solution
from elmgen.model.covariance import from_root, isotropic, square_root
from elmgen.model.discrete import rounded
from elmgen.model.history import History
from elmgen.model.learners.base import WITHIN_TWO_SIGMA, Learner, ResidualTest
from elmgen.model.learners.least_squares import OsElm
from elmgen.model.parts import Covariance
from elmgen.model.trajectory import Trajectory, low_passed, window_near

if TYPE_CHECKING:
    from elmgen.model.design import Design

SIGMAS, OVER_THE_PEAK = 4.0, 1.05
"""The residual test's threshold: in RMS values of its statistic, and over the largest in the data."""
RIDGE = 0.1
"""Keeps small the changes of weights that the data hardly see, which can make a model unstable."""
LEVEL_SHIFT = 0.1
"""The weights can also move an output's level by about this, which the inputs may be too weak to do."""
LEAST_EFFECT = 0.01
"""Of a state's usual step, for one that the condition does not act on."""
MOST_ROWS = 4000
OBSERVER_RATIOS = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
WORTH_SPEED = 1.1


class Pinned(NamedTuple):
    """The user's choices."""

    A: Array | None = None
    gain: float | None = None
    forgetting: float | None = None
    cold: bool = False
    static: bool = False

    @property
    def keeps_gain(self) -> bool:
        """The paper's laws, with an adaptation gain that is always the same."""
        return self.cold or self.gain is not None or self.forgetting is not None


class Forecasts(NamedTuple):
    """Indexed [start, lead, output], scaled. NaN where there is no reading."""

    errors: Array
    sigmas: Array


class Training(Trajectory, ABC):
    def __init__(self, design: Design, past: History, noise: Array, rows: int, pinned: Pinned) -> None:
        """`noise` is each sensor's, and `rows` how many the model was fitted to."""
        super().__init__(design, past)
        self.noise, self.rows, self.pinned = noise, rows, pinned
        self.window = window_near(self.time_constant)
        """Of the residual test."""
        self.inverse_gram_root = cache(self._inverse_gram_root)

    @abstractmethod
    def innovations(self, learner: Learner, key: Hashable) -> Array:
        """Of the trained model behind this learner, with learning off. Equal keys stand for equal results."""

    @abstractmethod
    def forecast_error(self, learner: Learner, key: Hashable) -> float:
        """Likewise, over a settling time."""

    @abstractmethod
    def forecasts(self, learner: Learner, changed: bool = False) -> Forecasts:
        """Against the readings, while it learns the plant as it is, or after each kind of change."""

    @cached_property
    def hidden_gain(self) -> Array | None:
        """Of the fastest observer from whose hidden states the model forecasts nearly as well as any."""
        if not self.design.hidden_states:
            return None
        plain = OsElm(forgetting=1.0, covariance=isotropic(self.design.n_features, 1e-12))
        observers = {r: plain.replace(hidden_gain=self.observer_gain(r)) for r in OBSERVER_RATIOS}
        errors = {r: self.forecast_error(observer, ("observer", r)) for r, observer in observers.items()}
        good = (ratio for ratio in observers if errors[ratio] <= WORTH_SPEED * min(errors.values()))
        return observers[max(good)].hidden_gain

    @cached_property
    def observed_projection(self) -> Array:
        return self.projection if self.hidden_gain is None else self.projection_behind(self.hidden_gain)

    def residual_means(self, innovations: Array) -> Array:
        """The residual test's statistic. It moves on only with a reading."""
        means = np.zeros_like(innovations)
        for mean, column in zip(means.T, innovations.T, strict=True):
            if len(readings := column[~np.isnan(column)]):
                mean[:] = np.resize(low_passed(readings, self.window), len(mean))
        return means

    def residual_test(self, innovations: Array) -> ResidualTest:
        means = np.abs(self.residual_means(innovations))
        threshold = np.maximum(SIGMAS * np.sqrt(np.mean(means**2, axis=0)), OVER_THE_PEAK * means.max(axis=0))
        return ResidualTest(self.window, rounded(np.where(threshold > 0, np.maximum(threshold, 1e-6), 1.0)))

    @staticmethod
    def sigma_of(errors: Array) -> Array:
        """For each output, the standard deviation of the normal errors that have as many within two."""
        columns = np.abs(errors).reshape(-1, errors.shape[-1]).T
        known = (column[~np.isnan(column)] for column in columns)
        return np.array(
            [np.quantile(column, WITHIN_TWO_SIGMA) / 2 if len(column) else 1.0 for column in known]
        )

    def weight_spread(self, spread: Array, share: float, overlap: float) -> Covariance:
        """P of all the weights, state by state, whose effect is this share of that of the condition's
        `spread`. Where they would act like the condition, it is `overlap` times as large."""
        phi, effects = _thinned(self.slow_features), _thinned(self.by_condition) * spread
        relaxation = np.abs(np.diag(self._usual_slopes.a.sum(axis=0)))
        least = np.maximum(LEVEL_SHIFT * relaxation, LEAST_EFFECT * self.steps) + 1e-12
        sizes = np.maximum(np.sqrt(np.sum(effects**2, axis=(0, 2))), least)
        stacked = np.kron(np.eye(len(sizes)), phi)
        basis, values, _ = np.linalg.svd(
            np.vstack(list((effects / sizes[:, None]).swapaxes(0, 1))), full_matrices=False
        )
        alike = basis[:, values > 1e-3 * values[0]].T @ stacked / np.sqrt(overlap)
        rows = np.vstack([np.linalg.qr(stacked, mode="r"), alike])
        root = square_root(ridge_solution(rows, rows[:, :0], RIDGE).covariance)
        found = from_root(np.repeat(sizes, len(phi.T))[:, None] * root * np.sqrt(share))
        return Covariance(rounded(found.unit_upper, 6), rounded(found.diagonal))

    def _inverse_gram_root(self, window: float, ridge: float) -> Array:
        """S with S S' = inv(mean of zeta zeta' + ridge I), for the features zeta smoothed over a window."""
        zeta = _thinned(self.smoothed(self.phi, window))
        return square_root(ridge_solution(zeta, zeta[:, :0], ridge).covariance)


def _thinned(rows: Array) -> Array:
    """Few enough to factor, and scaled so that their sums of products are means."""
    kept = rows[:: len(rows) // MOST_ROWS + 1]
    return np.asarray(kept / np.sqrt(len(kept)))
