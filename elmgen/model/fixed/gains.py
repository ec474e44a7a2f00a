"""The learners' constants as integers.

Each learner adds direction * step to the stored weights. A step is `step size * innovation`, shifted to
Q16 and then rounded at random, so that steps far below 1 still add up to what they should.
"""

import math
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.covariance import square_root
from elmgen.model.design import Design
from elmgen.model.discrete import is_diagonal
from elmgen.model.fixed import ranges
from elmgen.model.fixed.arithmetic import LARGEST, ONE, SIGNAL_BITS, WIDE_BITS, factor
from elmgen.model.learners import Lyapunov
from elmgen.model.learners.least_squares import LeastSquares

ENERGY_BITS = 10
"""|phi|^2 is summed from the features' top bytes."""
WHITE_BITS = 11
"""Of the whitened features f = S'h."""
NO_MEMORY = 1 << 15
HIDDEN_GAIN_BITS = 16
LARGEST_HIDDEN_GAIN = 1024


class GradientGain(NamedTuple):
    """step size = reciprocal(inverse_gain + energy / 2^divisor_shift)"""

    inverse_gains: list[int]
    divisor_shift: int
    step_shift: int
    largest_energy: int
    energy_shift: int
    """Brings the energy into 16 bits."""
    effect_shift: int
    """From that times a step, to the observer's format."""
    spare_bits: int = 0


class ConstantGain(NamedTuple):
    """The design's P = S S' stays as it is."""

    root: list[list[int]]
    """S, upper triangular."""
    white_shift: int
    direction_shift: int
    step_size: int
    step_shift: int
    spare_bits: int = 0


class LoadGain(NamedTuple):
    """From an innovation to the move of the constant feature's weight."""

    mantissas: list[int]
    shift: int


def law_of(design: Design) -> Lyapunov | LeastSquares:
    law = design.learner.in_format("fixed")
    assert isinstance(law, Lyapunov | LeastSquares)
    return law


def leaks(design: Design) -> list[int]:
    """1 - a for each output's observer, in Q15."""
    law = law_of(design)
    if isinstance(law, LeastSquares) and law.alpha is None:
        return [NO_MEMORY] * len(design.outputs)
    return [min(max(round((1 - a) * 2**15), 1), LARGEST) for a in np.diag(law.decay(design)).tolist()]


def hidden_gain(design: Design, zooms: Array) -> list[list[int]]:
    """L, from the outputs' counts to the hidden states'."""
    gain = law_of(design).hidden_gain_of(design) / zooms
    if np.abs(gain).max(initial=0) > LARGEST_HIDDEN_GAIN:
        raise InputError(f"16 bits cannot carry a hidden_gain of {np.abs(gain).max():.3g}. Use float32.")
    return [[round(entry * 2**HIDDEN_GAIN_BITS) for entry in row] for row in gain.tolist()]


def widest_step(design: Design) -> float:
    """The range of weights at which the step for an innovation of 1 just fits."""
    if isinstance(law := law_of(design), Lyapunov):
        return 8 / (1 / float(_gains(design, law).max()) + 1)
    return 4 * float(np.linalg.norm(square_root(law.covariance), axis=1).max())


def gain_of(design: Design, reaches: list[int], weight_bits: int) -> GradientGain | ConstantGain:
    if isinstance(law := law_of(design), Lyapunov):
        return _gradient_gain(_gains(design, law), reaches, weight_bits)
    if not design.weights.any():
        raise InputError(
            f"in fixed point, `{design.learner_name}` keeps the trained model's P, and a cold design has "
            "none. Use `--learner lyapunov`, or `--number float32`."
        )
    root = ranges.shrinkages(design)[:, None] * square_root(law.covariance) * math.sqrt(law.constant_share)
    share = leaks(design)[0] / 2**15 if law.filters_features else 1.0
    return _constant_gain(root / share, share, reaches, weight_bits)


def load_gain(design: Design, weight_bits: int) -> LoadGain:
    gains = law_of(design).load_gain(design) * 2.0 ** (weight_bits + 16 - SIGNAL_BITS)
    shift = min(factor(gains.max() + 1e-9).shift, 30)
    return LoadGain([min(round(gain * 2.0**shift), LARGEST) for gain in gains.tolist()], shift)


def refined(gain: GradientGain | ConstantGain, innovation: float) -> GradientGain | ConstantGain:
    """Given the usual innovation in counts. Where its step is below 1, random rounding would shake the
    weights more than the sensor's noise does. Such steps get spare bits, which each product then drops."""
    spare = 0 if innovation >= 2.0 ** (gain.step_shift + 2) else min(max(gain.step_shift + 3, 0), 8)
    if isinstance(gain, GradientGain):
        gain = gain._replace(effect_shift=gain.effect_shift + spare)
    return gain._replace(step_shift=gain.step_shift - spare, spare_bits=spare)


def _gains(design: Design, law: Lyapunov) -> Array:
    if not is_diagonal(law.A):
        raise InputError("fixed point needs a diagonal A. Give --A its diagonal, or use `--number float32`.")
    return np.diag(law.discrete(design.dt).gain)


def _gradient_gain(gains: Array, reaches: list[int], weight_bits: int) -> GradientGain:
    largest_energy = sum(32 * reach * (32 * reach + 1) for reach in reaches)
    # The constant feature makes the energy at least 1, and so each divisor at least 128.
    bits = 7 - math.floor(math.log2(1 / gains.max() + 1))
    divisor_shift = min(ENERGY_BITS - bits, largest_energy.bit_length())
    least = 128 - (1 << ENERGY_BITS >> divisor_shift)
    energy_shift = max(largest_energy.bit_length() - 15, 0)
    step_bits = weight_bits + 16 - SIGNAL_BITS
    return GradientGain(
        inverse_gains=[min(max(round(2.0**bits / gain - 0.5), least), 2**22) for gain in gains.tolist()],
        divisor_shift=divisor_shift,
        step_shift=_usable(SIGNAL_BITS + 22 - bits - step_bits - 16),
        largest_energy=largest_energy,
        energy_shift=energy_shift,
        effect_shift=ENERGY_BITS - energy_shift + step_bits - WIDE_BITS,
    )


def _constant_gain(root: Array, share: float, reaches: list[int], weight_bits: int) -> ConstantGain:
    """`root` acts on the filtered features times `share`, which are as large as the features."""
    # As many bits as leave each entry within 16 bits, and both products within 32.
    sizes = np.abs(root)
    widest = max(
        sizes.max() * 2**15, (reaches @ sizes).max() * ONE, np.linalg.norm(root, axis=1).max() * 2**15
    )
    bits = min(math.floor(math.log2(2**30 / widest * 0.99)), 26)
    if bits < 0:
        raise InputError(f"16 bits cannot carry a P with entries up to {sizes.max() ** 2:.3g}. Use float32.")
    entries = np.rint(root * 2.0**bits)
    # |f| / (1 + |f|^2) is at most 1/2, in Q15 and but for rounding.
    longest = np.linalg.norm(entries, axis=1).max() * 17_500
    direction_shift = max(int(longest).bit_length() - 15, 0)
    size = factor(share * 2.0 ** (direction_shift - bits - 15 - SIGNAL_BITS + weight_bits + 16 + 16))
    return ConstantGain(
        root=entries.astype(int).tolist(),
        white_shift=bits + SIGNAL_BITS - WHITE_BITS,
        direction_shift=direction_shift,
        step_size=size.mantissa,
        step_shift=_usable(size.shift),
    )


def _usable(shift: int) -> int:
    """Past these, every step would saturate, or be nothing."""
    return min(max(shift, -29), 31)
