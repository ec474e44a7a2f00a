"""The integer reference's model: from past counts to the next."""

from elmgen.model.fixed.arithmetic import FAR, LARGEST, ONE, clamped, dot, rounded, wrapped
from elmgen.model.fixed.scales import Channel, Scales

History = list[list[int]]
"""Indexed [age][column], newest first."""


def features(scales: Scales, inputs: History, outputs: History) -> tuple[list[int], bool]:
    """phi, and whether a difference saturated."""
    x = []
    for slot, gain in zip(scales.slots, scales.difference_gains, strict=True):
        past = inputs if slot.is_input else outputs
        term = past[slot.age][slot.column]
        if gain:
            term = rounded(wrapped(term - past[slot.age + 1][slot.column]) * gain.mantissa, gain.shift)
        x.append(term)
    if saturated := max(map(abs, x)) > LARGEST:
        x = [clamped(term, LARGEST) for term in x]
    weights, biases, shift = scales.layer
    units = [sigmoid((bias + dot(row, x)) >> shift) for row, bias in zip(weights, biases, strict=True)]
    return [*units, *x, ONE], saturated


def sigmoid(activation: int) -> int:
    """The smoothstep c (3 - c^2) / 2, from Q15 to Q13."""
    c = clamped(activation, LARGEST)
    return c * (3 * ONE - (c * c >> 17)) + 32768 >> 16


def modelled_change(scales: Scales, weights: list[int], phi: list[int]) -> int:
    """One output's weights' phi in the wide format, a run of features at a time."""
    change = 0
    for run in scales.runs:
        total = sum([(weights[j] >> 16) * phi[j] for j in run])
        if scales.weights.fine:
            total += sum((weights[j] >> 8 & 255) * phi[j] for j in run) >> 8
        change += rounded(total, scales.change_shift)
    return change


def confined(count: int, channel: Channel) -> int:
    return wrapped(count) if channel.wraps else max(-FAR - 1, min(count, FAR))


def advanced(last: int, change: int, channel: Channel) -> int:
    """An output after a wide change. The change's lowest byte, signed, is what rounding leaves."""
    step = rounded(change, 8)
    return confined(last + (clamped(step, LARGEST) if channel.wraps else step), channel)
