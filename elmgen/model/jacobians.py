"""The model made linear around a point."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.model.features import gaussians, slots
from elmgen.model.parts import GaussianLayer, Layer
from elmgen.model.scaling import Scaling

if TYPE_CHECKING:
    from elmgen.model.design import Design


class Jacobians(NamedTuple):
    """ds_next = the sum over ages of a[age] ds[age] + b[age] du[age], for the outputs and hidden states s."""

    a: Array
    """Shape (output_depth, states, states). Age 0 is the last reading."""
    b: Array
    """Shape (input_depth, states, inputs). Age 0 is the input of the next step."""


def term_slopes(design: Design, weights: Array, x: Array) -> Array:
    """d (weights' phi) / d x, indexed [term, state]. If x has a row a sample, so has the result."""
    units = np.swapaxes(_unit_slopes(design.hidden, x), -1, -2)
    return np.asarray(units @ weights[: design.n_hidden] + weights[design.n_hidden : -1])


def sample_slopes(design: Design, by_term: Array) -> Jacobians:
    """Passes each term's slopes on to the past samples that it is made of."""
    a = np.zeros((design.output_depth, design.n_states, design.n_states))
    b = np.zeros((design.input_depth, design.n_states, len(design.inputs)))
    for (is_input, age, column, gain), slopes in zip(slots(design), by_term, strict=True):
        by_sample = b if is_input else a
        by_sample[age, :, column] += (gain or 1) * slopes
        if gain:
            by_sample[age + 1, :, column] -= gain * slopes
    return Jacobians(a, b)


def in_units(design: Design, scaled: Jacobians) -> Jacobians:
    u_size, y_size = Scaling(design.inputs).half_range, Scaling(design.states).half_range
    return Jacobians(scaled.a * y_size[:, None] / y_size, scaled.b * y_size[:, None] / u_size)


def sigmoid_slope(activation: Array) -> Array:
    return np.asarray(1.5 * np.maximum(1 - activation**2, 0))


def _unit_slopes(hidden: Layer, x: Array) -> Array:
    """d unit / d x, with a row a unit."""
    if isinstance(hidden, GaussianLayer):
        offsets = x[..., None, :] - hidden.centers
        return np.asarray(-gaussians(hidden, x)[..., None] * offsets * hidden.weights**2)
    return np.asarray(sigmoid_slope(x @ hidden.weights.T + hidden.biases)[..., None] * hidden.weights)
