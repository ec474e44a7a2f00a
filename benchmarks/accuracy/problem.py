"""What a method is given and how it is scored. It needs only NumPy, so that any interpreter can import it."""

import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Log(NamedTuple):
    u: Array
    y: Array

    def rows(self, first: int, end: int | None = None) -> "Log":
        return Log(self.u[first:end], self.y[first:end])


FreeRun = Callable[[Array, Array], Array]
"""From a whole log's inputs and the readings of its warm-up, the outputs after the warm-up."""


class Training(NamedTuple):
    logs: Sequence[Log]
    dt: float
    warm_up: int

    def split(self) -> tuple[list[Log], list[Log]]:
        """For a rival's choices: three quarters of each log to fit, and the rest to validate."""
        ends = [(log, len(log.y) * 3 // 4) for log in self.logs]
        return [log.rows(0, end) for log, end in ends], [log.rows(end) for log, end in ends]


class Calibration(NamedTuple):
    ratio: float
    """The error on fresh data over the printed one, for the worst output."""
    cautioned: bool
    """The verdict gave a reason to doubt its figure."""


class Model(NamedTuple):
    free_run: FreeRun
    size: str
    calibration: Callable[[Sequence[Log]], Calibration] | None = None


class Problem(NamedTuple):
    name: str
    training: Training
    tests: Sequence[Log]
    unit: str | None = None
    """Of the RMSE. With None, it is over each output's standard deviation, as a mean over the outputs."""
    scale: float = 1.0
    """From the log's unit to that one."""
    target: float | None = None
    simulated: bool = False


class Result(NamedTuple):
    error: float
    seconds: float
    size: str
    """Or why there is no model."""
    calibration: Calibration | None = None


class Declined(Exception):
    """The method has no model for this problem."""


def rms_errors(free_run: FreeRun, logs: Sequence[Log], warm_up: int) -> Array:
    """For each output, over all the logs together. Infinite for a model that diverges."""
    with np.errstate(all="ignore"):
        errors = np.vstack([free_run(u, y[:warm_up]) - y[warm_up:] for u, y in logs])
        return np.nan_to_num(np.sqrt(np.mean(errors**2, axis=0)), nan=np.inf, posinf=np.inf)


def relative_error(free_run: FreeRun, logs: Sequence[Log], warm_up: int) -> float:
    spread = np.vstack([log.y for log in logs]).std(axis=0)
    return float(np.mean(rms_errors(free_run, logs, warm_up) / spread))


def solve(problem: Problem, method: str, seed: int) -> Result:
    """`method` names a module of `methods`."""
    fit, warm_up = import_module(f"{__package__}.methods.{method}").fit, problem.training.warm_up
    started = time.perf_counter()
    try:
        model = fit(problem.training, seed)
    except Declined as reason:
        return Result(np.inf, time.perf_counter() - started, str(reason))
    seconds = time.perf_counter() - started
    if problem.unit is None:
        error = relative_error(model.free_run, problem.tests, warm_up)
    else:
        error = problem.scale * float(rms_errors(model.free_run, problem.tests, warm_up).mean())
    calibration = model.calibration(problem.tests) if problem.simulated and model.calibration else None
    return Result(error, seconds, model.size, calibration)
