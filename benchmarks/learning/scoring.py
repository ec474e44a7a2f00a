"""Errors of forecasts over one settling time, against the truth, as fractions of the outputs' ranges."""

from typing import NamedTuple

import numpy as np

from elmgen import Design, Identifier

from .scenarios import Run
from .simulation import Array

SETTLED = 0.3
"""The last part of a run."""


class Score(NamedTuple):
    from_start: float
    settled: float


def rms(errors: Array) -> float:
    """Infinite for a model that has diverged, so that it cannot pass a bound."""
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(np.square(errors)))) if np.isfinite(errors).all() else np.inf


def step_inputs(design: Design, u: Array) -> Array:
    """A log's inputs as `Identifier` takes them."""
    return np.concatenate([u[: design.input_lag], u[: len(u) - design.input_lag]])


def frozen(design: Design) -> Identifier:
    model = Identifier(design)
    model.set_learning(False)
    return model


def adapted(design: Design, u: Array, y: Array) -> Identifier:
    model = Identifier(design)
    model.run(step_inputs(design, u), y)
    return model


def score_forecasts(forecasts: Array, run: Run) -> Score:
    errors = (forecasts - run.truth) / run.plant.ranges
    return Score(rms(errors[run.start :]), rms(errors[-round(SETTLED * len(errors)) :]))


def score(model: Identifier, run: Run) -> Score:
    """Steps the model through the run. Each forecast is made from the past alone."""
    return score_forecasts(model.free_runs(step_inputs(model.design, run.u), run.y, run.plant.settling), run)


def examine(model: Identifier, run: Run) -> float:
    """The error of what the model knows, on a run that does not follow from its last. Learning stays off."""
    model.set_learning(False)
    model.reset_history()
    return score(model, run).from_start
