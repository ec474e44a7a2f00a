"""Every constant of a design as an integer, with the scales that its ranges allow."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import InputError
from elmgen.model.checks import FLOATING_ONLY
from elmgen.model.design import Design
from elmgen.model.features import Slot, slots
from elmgen.model.fixed import gains, ranges, thresholds
from elmgen.model.fixed.arithmetic import (
    LARGEST,
    ONE,
    SIGNAL_BITS,
    WEIGHT_BITS,
    WIDE_BITS,
    Factor,
    factor,
    half,
)
from elmgen.model.learners.least_squares import LeastSquares
from elmgen.model.parts import Precision, SigmoidLayer, Signal

HEADROOM = 4
"""By how much the largest trained weight may grow."""
COLD_RANGE = 4.0
TOP_BITS = WEIGHT_BITS - 16
"""A prediction multiplies by the top half of each weight."""
FINEST_WEIGHT_BITS = 22
USUAL_NOISE = 0.01
USUAL_GAIN = 1 / 8
"""Of an adaptation gain that anneals."""
LONGEST_RUN = 15
"""The sum of a run's largest features. Its products then add up within 32 bits."""


class Channel(NamedTuple):
    """count = (value - center) counts_per_unit"""

    center: float
    counts_per_unit: float
    zoom: float = 1.0
    wraps: bool = False
    """Only its changes matter, as with a position. Its count wraps around, and is `zoom` times finer."""


class Layer(NamedTuple):
    weights: list[list[int]]
    biases: list[int]
    shift: int
    """From an activation to Q15."""


class Demands(NamedTuple):
    """What the weights' format must allow for. Each array has a scaled value for each output."""

    widest_step: float
    spike: Array | None = None
    noise: Array | None = None
    """What the mean innovation reaches while the model is right."""
    memory: float = 20.0
    """The plant's, in samples."""


@dataclass(frozen=True)
class WeightFormat:
    bits: int
    """After the point, in the top half."""
    fine: bool
    """A prediction takes in a further byte of each weight."""
    zooms: Array
    """By how much each weight is larger than the design's."""

    @property
    def offset(self) -> int:
        """Makes the part that a prediction reads the nearest to the weight."""
        return half(8 if self.fine else 16)

    def encoded(self, weights: Array) -> Array:
        stored = np.rint(weights * self.zooms * 2.0 ** (self.bits + 16)) + self.offset
        return np.asarray(np.clip(stored, -(2**WEIGHT_BITS), 2**WEIGHT_BITS - 1), np.int32)

    def decoded(self, stored: Array) -> Array:
        return np.asarray((stored - float(self.offset)) / self.zooms / 2.0 ** (self.bits + 16))


class Scales:
    def __init__(self, design: Design) -> None:
        if not isinstance(design.hidden, SigmoidLayer) or design.sensors or design.static:
            raise InputError(FLOATING_ONLY)
        law, zooms, demands = gains.law_of(design), ranges.zooms(design), _demands(design)
        self.shrinkages = ranges.shrinkages(design)
        of_terms = self.shrinkages[design.n_hidden : -1]
        of_weights = np.outer(self.shrinkages, ranges.state_zooms(design))
        self.inputs = [_channel(signal) for signal in design.inputs]
        self.outputs = list(map(_channel, design.outputs, zooms.tolist(), design.integrating))
        self.states = self.outputs + list(map(_channel, design.states[len(design.outputs) :]))
        self.slots = slots(design)
        self.difference_gains = list(map(self._difference_gain, self.slots, of_terms.tolist()))
        self.reaches = ranges.reaches(design)
        self.runs = _runs(self.reaches)
        self.layer = _layer(
            SigmoidLayer(design.hidden.weights * of_terms, design.hidden.biases),
            self.reaches[design.n_hidden : -1],
        )

        origin = design.unedited_origin
        chosen = (origin and origin.precision) or precision(design, of_weights, demands)
        self.weights, bits = WeightFormat(chosen.bits, chosen.fine, of_weights), chosen.bits
        self.change_shift = bits + SIGNAL_BITS - WIDE_BITS
        self.leaks = gains.leaks(design)
        self.filters = isinstance(law, LeastSquares) and law.filters_features
        self.gain, self.load_gain = gains.gain_of(design, self.reaches, bits), gains.load_gain(design, bits)
        usual = min(thresholds.counts((USUAL_NOISE if demands.noise is None else demands.noise) * zooms, 3))
        self.gain = gains.refined(self.gain, usual * (USUAL_GAIN if law.residual_test else 1.0))
        self.dead_zone = thresholds.counts(law.dead_zone_of(design) * zooms, 0)
        self.hidden_gain = gains.hidden_gain(design, zooms)
        self.smoothing = round(law.smoothing * 2**14)
        self.guards = thresholds.guards(design, zooms)
        self.residual_test = thresholds.residual_test(law, zooms)
        self.settling = law.settling(design) if law.residual_test else 0
        self.readout = thresholds.readout(law, of_weights, bits)

    def _difference_gain(self, slot: Slot, shrinkage: float) -> Factor | None:
        if slot.difference_gain is None:
            return None
        gain = factor(slot.difference_gain / (shrinkage if slot.is_input else self.states[slot.column].zoom))
        if not 0 <= gain.shift <= 30:
            raise InputError(too_wide(f"a difference with the gain {slot.difference_gain:g}"))
        return gain


def too_wide(what: str) -> str:
    return f"16 bits cannot carry {what}. Use `--number float32`."


def _channel(signal: Signal, zoom: float = 1.0, wraps: bool = False) -> Channel:
    return Channel(signal.center, ONE * zoom / signal.half_range, zoom, wraps)


def _runs(reaches: list[int]) -> list[range]:
    starts = [0]
    for j in range(len(reaches)):
        if sum(reaches[starts[-1] : j + 1]) > LONGEST_RUN:
            starts.append(j)
    return list(map(range, starts, [*starts[1:], len(reaches)]))


def _layer(hidden: SigmoidLayer, reach: list[int]) -> Layer:
    """With as many bits as leave every weight within 16 bits, and every sum within 32."""
    for bits in range(15, 1, -1):
        weights, shift = np.rint(hidden.weights * 2.0**bits), bits + SIGNAL_BITS - 15
        biases = np.rint(hidden.biases * 2.0**bits * ONE) + half(shift)
        sums = np.abs(weights) @ reach * ONE + np.abs(biases)
        if np.abs(weights).max(initial=0) <= LARGEST and sums.max(initial=0) < 2**31:
            return Layer(weights.astype(int).tolist(), biases.astype(int).tolist(), shift)
    largest = max(np.abs(hidden.weights).max(), np.abs(hidden.biases).max())
    raise InputError(too_wide(f"a hidden layer with weights up to {largest:.3g}"))


def _demands(design: Design) -> Demands:
    if (guards := design.guards) is None:
        return Demands(gains.widest_step(design))
    test = gains.law_of(design).residual_test
    memory = design.condition.time_constant if design.condition else guards.excitation.window
    return Demands(
        gains.widest_step(design), guards.spike, test.threshold if test else guards.stuck_error, memory
    )


def precision(design: Design, weight_zooms: Array, demands: Demands) -> Precision:
    """Saved states depend on this rule, those of version 1 designs too."""
    zooms = ranges.zooms(design)
    largest, innovation, noise = float(np.abs(design.weights * weight_zooms).max()), 0.5, USUAL_NOISE
    if demands.spike is not None and demands.noise is not None:
        innovation = min(float((np.minimum(demands.spike, 30 * demands.noise) * zooms).max()), innovation)
        noise = float((demands.noise * zooms).min())
    span = max(HEADROOM * largest or COLD_RANGE, demands.widest_step * innovation)
    fewest = WIDE_BITS - SIGNAL_BITS + (2 * len(_runs(ranges.reaches(design))) - 1).bit_length()
    if largest > 2.0 ** (TOP_BITS - fewest - 1):
        raise InputError(too_wide(f"output weights up to {largest:.3g}"))
    bits = max(min(TOP_BITS - math.ceil(math.log2(span)), FINEST_WEIGHT_BITS), fewest)
    # A weight's rounding does not average out: it adds up for as long as the plant remembers.
    drift = 0.15 * math.sqrt(design.n_features) * 2.0**-bits * demands.memory
    return Precision(bits, largest > 0 and drift > noise / 8)
