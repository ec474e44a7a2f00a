"""What a model's run through typical data says of it: its time scale, excitation and sensitivities."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from elmgen.arrays import Array
from elmgen.model.condition import ConditionedModel
from elmgen.model.discrete import rounded
from elmgen.model.features import features, regressor, slots
from elmgen.model.history import History, Motion
from elmgen.model.jacobians import sample_slopes, term_slopes
from elmgen.model.parts import Condition, Excitation
from elmgen.model.requirements import MAX_WINDOW
from elmgen.model.safeguards import POWER_WINDOWS

if TYPE_CHECKING:
    from elmgen.model.design import Design

SHORTEST_WINDOW = 4
EXCITATION_WINDOW = 2.0
"""In time constants, with the dead time."""
LEAST_POWER = 0.02
"""Of the data's mean power. It is that of moves a seventh as large."""
USABLE_SHARE = 0.6
"""An excitation test must pass this share of the rows that a test of the motion alone does."""
FRICTION_WIDTH = 0.1
"""Of the motion's range: where friction has turned round."""
REVERSING_SHARE = 0.1


def low_passed(rows: Array, window: float) -> Array:
    """mean += (row - mean) / window down the first axis, from rest."""
    size = 1 << (2 * len(rows)).bit_length()
    response = np.fft.rfft((1 - 1 / window) ** np.arange(len(rows)) / window, size)
    return np.asarray(
        np.fft.irfft((np.fft.rfft(rows, size, axis=0).T * response).T, size, axis=0)[: len(rows)]
    )


def window_near(samples: float) -> int:
    return int(2 ** np.round(np.log2(np.clip(samples, SHORTEST_WINDOW, MAX_WINDOW))))


class Trajectory:
    """Arrays have a row a sample."""

    def __init__(self, design: Design, past: History) -> None:
        """`past` has an axis of consecutive samples. The design need have no condition yet."""
        self._past, self._motion = past, Motion(design)(past.outputs)
        x = regressor(slots(design), past.inputs, past.outputs)
        self.phi, self._by_term = features(design.hidden, x), term_slopes(design, design.weights, x)
        # The median, since a mean would be that of the few rows where dry friction turns round.
        self._usual_slopes = sample_slopes(design, np.median(self._by_term, axis=0))
        self.design = design
        self.time_constant = float(rounded(max(min(self._slowest_pole(), self._correlation_time()), 0.5)))
        self.design = design.replace(condition=self._condition())

    @cached_property
    def excitation(self) -> Excitation:
        """With the inputs as they are, if that shows their power, since any PID then opposes the motion.
        Otherwise after their dead time, or not at all."""
        design, n_inputs = self.design, len(self.design.inputs)
        dead_times = [
            min((s.age for s in slots(design) if s.is_input and s.column == i), default=0)
            for i in range(n_inputs)
        ]
        window = window_near(EXCITATION_WINDOW * (self.time_constant + max(dead_times, default=0)))
        motion = self._high_passed(self._motion, window)

        def tested(power: Array, coupling: Array | None, ages: list[int]) -> tuple[Excitation, float]:
            threshold = float(rounded(max(LEAST_POWER * power.mean(), 1e-12)))
            share = np.mean(low_passed(power, POWER_WINDOWS * window) > threshold)
            return Excitation(window, threshold, coupling, tuple(ages) if any(ages) else ()), float(share)

        by_motion, most = tested(np.vecdot(motion, motion), None, [])
        pushes = self._usual_slopes.b.sum(axis=0) * Motion(design).gain[:, None]
        for ages in ([0] * n_inputs, dead_times) if n_inputs else ():
            drive = self._high_passed(self._past.inputs[ages, range(n_inputs)].T, window)
            # The data say which outputs follow an input best, but only the model says which way it pushes.
            fitted = np.linalg.lstsq(drive, motion, rcond=1e-3)[0].T
            coupling = np.copysign(np.abs(fitted), pushes) * (pushes != 0)
            coupling = rounded(coupling / (np.abs(coupling).max() + 1e-30))
            test, share = tested(np.vecdot(motion, drive @ coupling.T), coupling, ages)
            if share >= USABLE_SHARE * most:
                return test
        return by_motion

    @cached_property
    def slow_features(self) -> Array:
        return self.smoothed(self.phi, self.time_constant)

    @cached_property
    def by_condition(self) -> Array:
        """d next / d condition, indexed [row, output, parameter], over the plant's time constant."""
        model, design = ConditionedModel(self.design), self.design
        point = model.at(self._past, design.weights, np.zeros(design.n_conditions))
        return self.smoothed(model.by_condition(self._past, point, self._by_term), self.time_constant)

    @cached_property
    def projection(self) -> Array:
        """From a change of the weights, to the change of condition that moves the outputs most like it."""
        sizes = np.mean(self.by_condition**2, axis=(0, 2)) + 1e-30
        gram = np.einsum("koc,kod,o->cd", self.by_condition, self.by_condition, 1 / sizes)
        cross = np.einsum("kj,koc,o->joc", self.slow_features, self.by_condition, 1 / sizes)
        ridge = np.diag(1e-4 * np.diag(gram) + 1e-9 * np.trace(gram) + 1e-30)
        return rounded(np.linalg.solve(gram + ridge, cross.reshape(-1, len(gram)).T).T, 5)

    @staticmethod
    def smoothed(rows: Array, window: float) -> Array:
        return np.asarray(rows[0] + low_passed(rows - rows[0], max(window, 1.0)))

    def _high_passed(self, rows: Array, window: int) -> Array:
        return np.asarray(rows[1:] - self.smoothed(rows, window)[:-1])

    def _slowest_pole(self) -> float:
        """In samples, and not that of an output which only integrates."""
        a = self._usual_slopes.a
        companion = np.eye(len(a) * len(a[0]), k=-len(a[0]))
        companion[: len(a[0])] = np.hstack([a[0] + np.eye(len(a[0])), *a[1:]])
        poles = sorted(np.linalg.eigvals(companion), key=lambda pole: abs(pole - 1))
        radius = max(np.abs(poles[sum(self.design.integrating) :]), default=0.0)
        return -1 / float(np.log(max(radius, 1e-9))) if radius < 1 else np.inf

    def _correlation_time(self) -> float:
        """No motion forgets faster than its plant does, unless it is driven to."""
        motion = self._motion - self._motion.mean(axis=0)
        size = 1 << (2 * len(motion)).bit_length()
        sums = np.fft.irfft(np.abs(np.fft.rfft(motion, size, axis=0)) ** 2, axis=0)[1 : len(motion)]
        return float(1 + np.argmax(sums <= sums[0] / np.e, axis=0).max())

    def _condition(self) -> Condition:
        a = self._usual_slopes.a
        own = np.diagonal(a, axis1=1, axis2=2)
        carry = own.copy()
        for o in np.flatnonzero(np.logical_and(self.design.integrating, own.any(axis=0))):
            carry[1, o] += np.cumsum(own[:, o]).sum() - 1  # a position carries on its whole speed
        carry[0] = 0.0

        inputs, moves = self._past.inputs[0].T, self._motion / (self._motion.std(axis=0) + 1e-30)
        together = (inputs - inputs.mean(axis=0)).T @ moves
        partners = np.abs(together).argmax(axis=1)
        motion = self._motion[:, partners]
        width = FRICTION_WIDTH * np.ptp(motion, axis=0) / 2 + 1e-30
        reverses = (
            np.minimum(np.mean(motion > width, axis=0), np.mean(motion < -width, axis=0)) > REVERSING_SHARE
        )
        slopes = reverses * np.sign(together[range(len(partners)), partners]) / width
        return Condition(
            self.time_constant, tuple(partners.tolist()), rounded(slopes) + 0.0, rounded(carry, 4)
        )
