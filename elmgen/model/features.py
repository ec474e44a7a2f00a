"""From past samples to the regressor, and from the regressor to the features."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.model.parts import GaussianLayer, Layer

if TYPE_CHECKING:
    from elmgen.model.design import Design


class Slot(NamedTuple):
    """Where a term finds its newer sample in the history; age 0 is the newest."""

    is_input: bool
    age: int
    column: int
    difference_gain: float | None


def slots(design: Design) -> list[Slot]:
    places = {signal.name: (True, design.input_lag, i) for i, signal in enumerate(design.inputs)}
    places |= {signal.name: (False, 1, i) for i, signal in enumerate(design.states)}
    found = []
    for term in design.regressor:
        is_input, newest_lag, column = places[term.signal]
        found.append(Slot(is_input, term.lag - newest_lag, column, term.difference_gain))
    return found


def dead_times(design: Design) -> list[int]:
    """For each input, the age of its newest sample in the regressor."""
    of_inputs = [slot for slot in slots(design) if slot.is_input]
    return [min((s.age for s in of_inputs if s.column == i), default=0) for i in range(len(design.inputs))]


def regressor(slots: list[Slot], inputs: Array, outputs: Array) -> Array:
    """From histories indexed [age, column]. Any further axis is samples, and comes first in the result."""
    terms = []
    for is_input, age, column, gain in slots:
        past = inputs if is_input else outputs
        newer = past[age, column]
        terms.append(newer if gain is None else gain * (newer - past[age + 1, column]))
    return np.array(terms).T


def sigmoid(activation: Array) -> Array:
    """The smoothstep: a cubic that rises from -1 to 1 and is flat beyond. It needs no exp or division."""
    clamped = np.minimum(np.maximum(activation, -1.0), 1.0)
    return clamped * (1.5 - 0.5 * clamped * clamped)


def gaussians(hidden: GaussianLayer, x: Array) -> Array:
    squares = np.zeros((*x.shape[:-1], len(hidden.centers)))
    for i in range(x.shape[-1]):
        squares += ((x[..., i, None] - hidden.centers[:, i]) * hidden.weights[:, i]) ** 2
    return np.exp(-squares / 2)


def units(hidden: Layer, x: Array) -> Array:
    if isinstance(hidden, GaussianLayer):
        return gaussians(hidden, x)
    return sigmoid(x @ hidden.weights.T + hidden.biases)


def features(hidden: Layer, x: Array) -> Array:
    """phi = (the hidden units, x, 1), for one regressor or for a row of them each."""
    return np.concatenate([units(hidden, x), x, np.ones((*x.shape[:-1], 1))], axis=-1)
