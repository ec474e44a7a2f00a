"""The reference, stepped beside another implementation of the same design."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, Flags
from elmgen.model.design import Design
from elmgen.model.learners import Lyapunov
from elmgen.model.reference import Reference
from elmgen.model.safeguards import Witness
from elmgen.model.scaling import ABSURD, Scaling
from elmgen.model.status import Status
from elmgen.model.trapezoids import cores


class Tolerance(NamedTuple):
    prediction: float
    """As a share of the output's half range, or of the largest recent signal where that is larger."""
    weight: float
    """As a share of the largest weight."""


EXACT = Tolerance(0.0, 0.0)


def learning_tolerance(design: Design) -> Tolerance:
    """How far rounding can take a long run apart. Least squares amplifies it more than a gradient does."""
    if design.number == "fixed":
        return EXACT
    if design.number == "float64":
        return Tolerance(1e-9, 1e-7)
    return Tolerance(1e-4, 1e-3) if isinstance(design.learner, Lyapunov) else Tolerance(2e-3, 2e-2)


class Agreement:
    def __init__(self, design: Design, tolerance: Tolerance | None = None) -> None:
        self.design = design
        self.tolerance = tolerance or learning_tolerance(design)
        self.reference = Reference(design)
        self.steps = 0
        self.mismatch: str | None = None
        """A sentence about the first disagreement."""
        self.worst_prediction = self.worst_weight = 0.0
        self.last_predictions = np.empty((0, len(design.outputs)))
        self._inputs, self._outputs = Scaling(design.inputs), Scaling(design.outputs)
        self._recent_sizes = np.ones(design.depth + 1)

    def reset_history(self) -> None:
        self.reference.reset_history()

    def set_learning(self, on: bool) -> None:
        self.reference.set_learning(on)

    def check(self, u: Array, y: Array, predictions: Array, flags: Flags) -> None:
        """Compare a block of steps, given the samples that the other side took and what it answered.

        For `step_fuzzy`, y has a last axis of four corners.
        """
        u, readings = self._as_sent(u), self._as_sent(y)
        step: Callable[[Array, Array, Witness], tuple[Array, Status]] = self.reference.step
        y = readings
        if readings.ndim == 3 and isinstance(self.reference, Reference):
            y, step = cores(readings), self.reference.step_fuzzy
        margin = self.tolerance.prediction
        expected, expected_flags = np.empty_like(y), np.empty(len(y), np.uint16)
        witnesses = {flag: Witness(Status(flag), margin) for flag in set(flags.tolist())}
        for k, flag in enumerate(flags.tolist()):
            expected[k], expected_flags[k] = step(u[k], readings[k], witnesses[flag])

        distances = self._distances(predictions, expected) / self._sizes(u, y, expected)[:, None]
        wrong_flags = np.flatnonzero(flags != expected_flags)
        agreed = wrong_flags[0] + 1 if len(wrong_flags) else len(y)
        self._judge(distances[:agreed], predictions, expected, "prediction", "step", self.steps)
        if len(wrong_flags):
            k = wrong_flags[0]
            self._fail(
                f"at step {self.steps + k}, the flags are {_named(flags[k])} in C "
                f"and {_named(expected_flags[k])} in the reference"
            )
        self.last_predictions = expected
        self.steps += len(y)

    def check_forecast(self, u: Array, forecast: Array) -> None:
        expected = self.reference.forecast(self._as_sent(u))
        size = max(self._recent_sizes.max(), np.abs(self._outputs.scale(expected)).max())
        # Each step ahead feeds on the rounding of those before it.
        growth = np.arange(1, len(u) + 1)[:, None] ** 2
        self._judge(
            self._distances(forecast, expected) / (size * growth), forecast, expected, "forecast", "lead", 1
        )

    def check_weights(self, weights: Array) -> None:
        expected = self.reference.law.weights
        weights = weights.reshape(expected.shape)
        distances = np.nan_to_num(np.abs(weights - expected), nan=np.inf) / (np.abs(expected).max() or 1.0)
        self.worst_weight = max(self.worst_weight, float(distances.max()))
        for row, column in np.argwhere(distances > self.tolerance.weight)[:1]:
            self._fail(
                f"after {self.steps} steps, weights[{row}][{column}] is {weights[row, column]:.9g} in C "
                f"and {expected[row, column]:.9g} in the reference"
            )

    def _judge(self, distances: Array, got: Array, expected: Array, what: str, axis: str, first: int) -> None:
        self.worst_prediction = max(self.worst_prediction, float(distances.max(initial=0.0)))
        for k, column in np.argwhere(distances > self.tolerance.prediction)[:1]:
            self._fail(
                f"at {axis} {first + k}, the {what} of {self.design.outputs[column].name} is "
                f"{got[k, column]:.9g} in C and {expected[k, column]:.9g} in the reference"
            )

    def _distances(self, got: Array, expected: Array) -> Array:
        """Scaled, and less the last bit, which an output in engineering units cannot carry."""
        last_bit = np.finfo(self.design.real).eps * np.abs(expected) * (self.design.number != "fixed")
        gap = np.nan_to_num(np.abs(got - expected), nan=np.inf, posinf=np.inf)
        return np.asarray(np.maximum(gap - last_bit, 0.0) / self._outputs.half_range)

    def _sizes(self, u: Array, y: Array, expected: Array) -> Array:
        """For each step, the largest scaled value in its history: rounding grows with it."""
        sane = np.hstack([self._inputs.scale(u), self._outputs.scale(y), self._outputs.scale(expected)])
        sizes = np.where(np.abs(sane) <= ABSURD, np.abs(sane), 1.0).max(axis=1, initial=1.0)
        window = len(self._recent_sizes)
        sizes = np.concatenate([self._recent_sizes, sizes])
        self._recent_sizes = sizes[-window:]
        return np.asarray(np.lib.stride_tricks.sliding_window_view(sizes, window).max(axis=1)[1:])

    def _as_sent(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return values.astype(self.design.real).astype(float)

    def _fail(self, sentence: str) -> None:
        self.mismatch = self.mismatch or sentence


def _named(flags: int) -> str:
    return "|".join(str(flag.name) for flag in Status(int(flags))) or "0"
