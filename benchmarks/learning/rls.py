"""The linear rival: an ARX model with an offset, learned by recursive least squares with forgetting.

It starts from the training log, and is told the dead time. All runs and forgetting factors go at once.
"""

from collections.abc import Sequence

import numpy as np

from .scenarios import Run, training
from .scoring import Score, score_forecasts
from .simulation import Array

ORDERS = (1, 2, 4, 8)
MEMORIES = np.array([1, 3, 10, 30, 100, np.inf])
"""In settling times."""


def rls_scores(runs: Sequence[Run]) -> list[Score]:
    """For equally long runs of one plant. Each figure is the best that any order and memory gave."""
    with np.errstate(all="ignore"):  # Some candidates are unstable, and lose.
        scores = [_scores(runs, order) for order in ORDERS]
    return [Score(*best) for best in np.min(scores, axis=(0, 2))]


def _scores(runs: Sequence[Run], order: int) -> list[list[Score]]:
    """By run and memory."""
    plant = runs[0].plant
    phi, y = (np.stack(part, axis=1) for part in zip(*(_regression(run, order) for run in runs), strict=True))
    theta = _estimates(phi, y, *_regression(training(plant), order), plant.settling)
    forecasts = _forecasts(theta, phi, order) * plant.ranges + plant.setpoint
    return [
        [score_forecasts(forecasts[:, i, j], run) for j in range(len(MEMORIES))] for i, run in enumerate(runs)
    ]


def _regression(run: Run, order: int) -> tuple[Array, Array]:
    """Scaled regressors, with the past outputs first and the newest of them foremost, and their targets."""
    plant = run.plant
    u, y = run.u / plant.full_drive, (run.y - plant.setpoint) / plant.ranges
    rows, lags = np.arange(len(y)), range(1, order + 1)
    past_y = [y[np.maximum(rows - lag, 0)] for lag in lags]
    past_u = [u[np.maximum(rows - lag - plant.dead_time, 0)] for lag in lags]
    return np.hstack([*past_y, *past_u, np.ones((len(y), 1))]), y


def _estimates(phi: Array, y: Array, log_phi: Array, log_y: Array, horizon: int) -> Array:
    """The parameters before each forecast, by forecast, run, memory, regressor and output."""
    memory = MEMORIES[:, None, None] * horizon
    forgetting = 1 - 1 / memory
    batch = (phi.shape[1], len(MEMORIES), 1, 1)
    theta = np.tile(np.linalg.lstsq(log_phi, log_y)[0], batch)
    P = np.tile(np.linalg.inv(log_phi.T @ log_phi), batch) * np.maximum(len(log_y) / memory, 1)
    P = (P + P.mT) / 2  # Forgetting would amplify the asymmetry that rounding left.
    estimates = []
    for k, (row, target) in enumerate(zip(phi[:, :, None, None], y[:, :, None, None], strict=True)):
        if k % horizon == 0:
            estimates.append(theta)
        direction = P @ row.mT
        variance = forgetting + row @ direction
        theta = theta + direction / variance * (target - row @ theta)
        P = (P - direction * direction.mT / variance) / forgetting
    return np.array(estimates)


def _forecasts(theta: Array, phi: Array, order: int) -> Array:
    """By row, run, memory and output."""
    n_outputs = theta.shape[-1]
    n_past = order * n_outputs
    blocks = phi.reshape(len(theta), -1, phi.shape[1], 1, 1, phi.shape[2])
    past = np.repeat(blocks[:, 0, ..., :n_past], len(MEMORIES), axis=2)
    steps = []
    for row in blocks.swapaxes(0, 1):
        steps.append(past @ theta[..., :n_past, :] + row[..., n_past:] @ theta[..., n_past:, :])
        past = np.concatenate([steps[-1], past[..., :-n_outputs]], axis=-1)
    return np.stack(steps, axis=1).reshape(*phi.shape[:2], len(MEMORIES), n_outputs)
