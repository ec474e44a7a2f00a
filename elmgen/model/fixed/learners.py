"""The integer reference's laws: how an innovation moves the weights."""

from abc import ABC, abstractmethod

import numpy as np

from elmgen.arrays import Array
from elmgen.model.fixed.arithmetic import (
    GAIN_BITS,
    LARGEST,
    ONE,
    WEIGHT_BITS,
    clamped,
    dot,
    half,
    reciprocal,
    rescaled,
    rounded,
    saturated_weight,
    wrapped,
)
from elmgen.model.fixed.gains import HIDDEN_GAIN_BITS, NO_MEMORY, ConstantGain, GradientGain
from elmgen.model.fixed.network import modelled_change
from elmgen.model.fixed.scales import Scales

DITHER_STRIDE = 40503
"""2^16 over the golden ratio: its multiples spread evenly."""
LARGEST_STEP, LARGEST_MOVE = 2**14 - 1, 2**29
"""Of a hidden state's weights, so that no sum overflows."""


class Law(ABC):
    """Both have one observer: with its error e, the predicted change is weights' phi - a e.

    To learn, they take an innovation and an adaptation gain in Q14 for each output.
    """

    def __init__(self, scales: Scales, weights: Array) -> None:
        self.scales = scales
        self.weights = weights
        self._dither = 0
        self.restart()

    @property
    def weights(self) -> Array:
        return self.scales.weights.decoded(np.array(self.columns).T)

    @weights.setter
    def weights(self, weights: Array) -> None:
        self.columns: list[list[int]] = self.scales.weights.encoded(weights).T.tolist()

    def restart(self) -> None:
        self.observer_error = [0] * len(self.scales.outputs)
        self._zeta = [0] * len(self.scales.reaches)

    def predict(self, phi: list[int]) -> list[int]:
        """The wide changes."""
        scales, self._h = self.scales, phi
        if scales.filters:
            leak = scales.leaks[0]
            self._zeta = [z + leak * (value - (z >> 15)) for z, value in zip(self._zeta, phi, strict=True)]
            self._h = [z >> 15 for z in self._zeta]
        changes = [modelled_change(scales, w, phi) for w in self.columns]
        for o in range(len(scales.outputs)):
            changes[o] -= self.decayed(o)
        return changes

    def observed(self, values: list[int], rounding: int, most: int) -> list[int]:
        """L times a value for each output."""
        rows = self.scales.hidden_gain
        return [clamped(dot(row, values) + rounding >> HIDDEN_GAIN_BITS, most) for row in rows]

    def decayed(self, o: int) -> int:
        """a e"""
        error, leak = self.observer_error[o], self.scales.leaks[o]
        return 0 if leak == NO_MEMORY else error - (wrapped(rounded(error, 8)) * leak >> 7)

    def learn(self, errors: list[int], gains: list[int]) -> None:
        self._dither = (self._dither + DITHER_STRIDE) % 2**16
        self._update(errors, gains)

    def learn_load(self, errors: list[int], gains: list[int]) -> None:
        mantissas, shift = self.scales.load_gain
        moves = [
            rescaled(error * (mantissa * gain >> GAIN_BITS) + half(max(shift, 0)), shift)
            for error, gain, mantissa in zip(errors, gains, mantissas, strict=True)
        ]
        moves += self.observed(moves, half(HIDDEN_GAIN_BITS), LARGEST_MOVE)
        for column, move in zip(self.columns, moves, strict=True):
            column[-1] = saturated_weight(column[-1] + move)

    @abstractmethod
    def _update(self, errors: list[int], gains: list[int]) -> None: ...

    def _step(self, error: int, gain: int, size: int) -> int:
        exact = rescaled(error * (size * gain >> GAIN_BITS), self.scales.gain.step_shift)
        return exact + self._dither >> 16

    def _move(self, direction: list[int], steps: list[int]) -> None:
        most, shift = 1 << WEIGHT_BITS, self.scales.gain.spare_bits
        dither = self._dither % (1 << shift)
        steps = steps + self.observed(steps, self._dither * DITHER_STRIDE % 2**16, LARGEST_STEP)
        for column, step in zip(self.columns, steps, strict=True):
            column[:] = [w + (d * step + dither >> shift) for w, d in zip(column, direction, strict=True)]
            if min(column) < -most or max(column) >= most:
                column[:] = map(saturated_weight, column)


class GradientLaw(Law):
    """step = error / (1/G + |phi|^2);  weights += phi step';  e -= |phi|^2 step"""

    def _update(self, errors: list[int], gains: list[int]) -> None:
        gain = self.scales.gain
        assert isinstance(gain, GradientGain)
        energy = ONE * ONE >> 16
        energy += sum((value >> 8) * ((value >> 8) + 1) for value in self._h[:-1])
        sizes = [reciprocal(inverse + (energy >> gain.divisor_shift)) for inverse in gain.inverse_gains]
        steps = list(map(self._step, errors, gains, sizes))
        self._move(self._h, steps)
        for o, step in enumerate(steps):
            self.observer_error[o] -= rescaled((energy >> gain.energy_shift) * step, gain.effect_shift)


class ConstantGainLaw(Law):
    """f = S'h;  weights += S f error' / (1 + |f|^2);  e -= error |f|^2 / (1 + |f|^2)"""

    def _update(self, errors: list[int], gains: list[int]) -> None:
        gain = self.scales.gain
        assert isinstance(gain, ConstantGain)
        if not any(errors):
            return
        f = [rounded(dot(column, self._h), gain.white_shift) for column in zip(*gain.root, strict=True)]
        if min(f) < -LARGEST - 1 or max(f) > LARGEST:
            return
        leverage = sum([value * value + 128 >> 8 for value in f])
        share = reciprocal(128 + (leverage >> 7))
        f = [value * share + 1024 >> 11 for value in f]
        rounding = self._dither * DITHER_STRIDE % (1 << gain.direction_shift)
        direction = [dot(row, f) + rounding >> gain.direction_shift for row in gain.root]
        self._move(direction, list(map(self._step, errors, gains, [gain.step_size] * len(errors))))
        for o, error in enumerate(errors):
            self.observer_error[o] -= ((leverage * share >> 15) * gains[o] >> GAIN_BITS) * error >> 6


def integer_law(scales: Scales, weights: Array) -> Law:
    return (GradientLaw if isinstance(scales.gain, GradientGain) else ConstantGainLaw)(scales, weights)
